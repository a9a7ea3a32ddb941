// A shared object as the dynamic loader sees it. Nothing here runs its code.
#pragma once

#include <link.h>

#include <filesystem>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace gpubench::user_kernel {

struct ElfSymbol {
  std::string_view name;
  bool defined = false;
  int binding = STB_GLOBAL;
};

// Everything here throws InputError. A file that is no shared object of this machine's word size
// needs nothing and has no symbols; the loader will say what is wrong with it.
class ElfFile {
 public:
  explicit ElfFile(std::filesystem::path path);

  [[nodiscard]] std::string_view bytes() const { return {mapping_.get(), size_}; }
  // These two have $ORIGIN filled in.
  [[nodiscard]] std::vector<std::string> needed() const;
  // Its own folder, and those of its run path that start with $ORIGIN.
  [[nodiscard]] std::vector<std::filesystem::path> own_folders() const;
  // Those that other objects can see. Their names last as long as this does.
  [[nodiscard]] std::vector<ElfSymbol> symbols() const;

  // The same code, to be loaded from elsewhere beside another of its name. It is called `soname`,
  // needs other libraries in place of those that `renamed` lists, and has no GNU unique symbols.
  [[nodiscard]] std::string copy_as(const std::string& soname,
                                    const std::map<std::string, std::string>& renamed) const;

 private:
  template <typename T>
  struct Placed {
    std::size_t offset = 0;
    T value{};
  };

  [[noreturn]] void refuse() const;
  template <typename T>
  [[nodiscard]] T read(std::size_t offset) const;
  template <typename T>
  [[nodiscard]] std::vector<Placed<T>> read_table(std::size_t offset, std::size_t count) const;
  [[nodiscard]] std::size_t offset_of(std::size_t address) const;
  [[nodiscard]] std::size_t dynamic_value(ElfW(Sxword) tag) const;
  [[nodiscard]] std::string_view string_at(std::size_t index) const;
  [[nodiscard]] std::string with_origin(std::string_view text) const;
  [[nodiscard]] std::vector<Placed<ElfW(Sym)>> symbol_table() const;
  void append_segment(std::string& copy, const std::string& strings) const;

  std::filesystem::path path_;
  std::size_t size_ = 0;
  std::shared_ptr<const char> mapping_;
  ElfW(Ehdr) header_ {};
  std::vector<Placed<ElfW(Phdr)>> segments_;
  std::vector<Placed<ElfW(Dyn)>> dynamic_;
  std::string_view strings_;
};

}  // namespace gpubench::user_kernel
