#include "kernels/user_kernel/elf_file.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "core/descriptor.h"
#include "core/errors.h"
#include "core/text.h"

namespace gpubench::user_kernel {
namespace {

constexpr std::array<std::string_view, 2> kOrigins{"$ORIGIN", "${ORIGIN}"};
// The largest page of x86-64 and AArch64, so that a new segment shares none with the others.
constexpr std::size_t kPage = 1U << 16U;

std::size_t to_page(std::size_t size) { return (size + kPage - 1) / kPage * kPage; }

template <typename T>
void write(std::string& bytes, std::size_t offset, const T& value) {
  std::memcpy(&bytes[offset], &value, sizeof(value));
}

bool is_run_path(const ElfW(Dyn) & entry) {
  return entry.d_tag == DT_RPATH || entry.d_tag == DT_RUNPATH;
}

}  // namespace

template <typename T>
T ElfFile::read(std::size_t offset) const {
  if (offset > size_ || sizeof(T) > size_ - offset) refuse();
  T value{};
  std::memcpy(&value, mapping_.get() + offset, sizeof(T));
  return value;
}

template <typename T>
std::vector<ElfFile::Placed<T>> ElfFile::read_table(std::size_t offset, std::size_t count) const {
  std::vector<Placed<T>> table;
  for (; count > 0; --count, offset += sizeof(T)) table.push_back({offset, read<T>(offset)});
  return table;
}

ElfFile::ElfFile(std::filesystem::path path) : path_(std::move(path)) {
  const Descriptor file(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  struct stat about{};
  const auto cannot_read = [&] {
    return InputError(fmt::format("cannot read '{}': {}", printable(path_.string()), errno_text()));
  };
  if (!file.valid() || fstat(file.get(), &about) != 0) throw cannot_read();
  if (S_ISDIR(about.st_mode)) {
    errno = EISDIR;
    throw cannot_read();
  }
  size_ = static_cast<std::size_t>(about.st_size);
  if (size_ == 0) return;
  void* const start = mmap(nullptr, size_, PROT_READ, MAP_PRIVATE, file.get(), 0);
  if (start == MAP_FAILED) throw cannot_read();
  mapping_ = {static_cast<const char*>(start),
              [start, size = size_](const char* /*start*/) { munmap(start, size); }};

  if (size_ < sizeof(header_) || !bytes().starts_with(ELFMAG) || bytes()[EI_CLASS] != ELFCLASS64)
    return;
  header_ = read<ElfW(Ehdr)>(0);
  segments_ = read_table<ElfW(Phdr)>(header_.e_phoff, header_.e_phnum);
  for (const auto& [offset, segment] : segments_) {
    if (segment.p_offset > size_ || segment.p_filesz > size_ - segment.p_offset) refuse();
    if (segment.p_type == PT_DYNAMIC)
      dynamic_ = read_table<ElfW(Dyn)>(segment.p_offset, segment.p_filesz / sizeof(ElfW(Dyn)));
  }
  dynamic_.erase(
      std::ranges::find(dynamic_, DT_NULL, [](const auto& entry) { return entry.value.d_tag; }),
      dynamic_.end());
  if (!dynamic_.empty())
    strings_ = bytes().substr(offset_of(dynamic_value(DT_STRTAB)), dynamic_value(DT_STRSZ));
}

void ElfFile::refuse() const {
  throw InputError(
      fmt::format("'{}' is a damaged or truncated shared object", printable(path_.string())));
}

std::size_t ElfFile::offset_of(std::size_t address) const {
  for (const auto& [offset, segment] : segments_) {
    if (segment.p_type == PT_LOAD && address >= segment.p_vaddr &&
        address - segment.p_vaddr < segment.p_filesz)
      return segment.p_offset + (address - segment.p_vaddr);
  }
  refuse();
}

std::size_t ElfFile::dynamic_value(ElfW(Sxword) tag) const {
  for (const auto& [offset, entry] : dynamic_) {
    if (entry.d_tag == tag) return entry.d_un.d_val;
  }
  return 0;
}

std::string_view ElfFile::string_at(std::size_t index) const {
  const std::size_t end = strings_.find('\0', index);
  if (end == std::string_view::npos) refuse();
  return strings_.substr(index, end - index);
}

std::string ElfFile::with_origin(std::string_view text) const {
  const std::string folder = std::filesystem::absolute(path_).parent_path().string();
  std::string filled(text);
  for (const std::string_view mark : kOrigins) {
    for (std::size_t at = filled.find(mark); at != std::string::npos;
         at = filled.find(mark, at + folder.size())) {
      filled.replace(at, mark.size(), folder);
    }
  }
  return filled;
}

std::vector<std::string> ElfFile::needed() const {
  std::vector<std::string> names;
  for (const auto& [offset, entry] : dynamic_) {
    if (entry.d_tag == DT_NEEDED) names.push_back(with_origin(string_at(entry.d_un.d_val)));
  }
  return names;
}

std::vector<std::filesystem::path> ElfFile::own_folders() const {
  std::vector<std::filesystem::path> folders{path_.parent_path()};
  for (const auto& [offset, entry] : dynamic_) {
    if (!is_run_path(entry)) continue;
    for (const std::string& folder : split(string_at(entry.d_un.d_val), ':')) {
      if (std::string filled = with_origin(folder); filled != folder)
        folders.emplace_back(std::move(filled));
    }
  }
  return folders;
}

std::vector<ElfFile::Placed<ElfW(Sym)>> ElfFile::symbol_table() const {
  for (const auto& [offset, section] : read_table<ElfW(Shdr)>(header_.e_shoff, header_.e_shnum)) {
    if (section.sh_type == SHT_DYNSYM)
      return read_table<ElfW(Sym)>(section.sh_offset, section.sh_size / sizeof(ElfW(Sym)));
  }
  return {};
}

std::vector<ElfSymbol> ElfFile::symbols() const {
  std::vector<ElfSymbol> visible;
  for (const auto& [offset, symbol] : symbol_table()) {
    const int binding = ELF64_ST_BIND(symbol.st_info);
    // Names of versions are absolute, and linkers' marks, such as _end, have no type.
    const bool defined = symbol.st_shndx != SHN_UNDEF;
    if (binding == STB_LOCAL || symbol.st_shndx == SHN_ABS ||
        (defined && ELF64_ST_TYPE(symbol.st_info) == STT_NOTYPE))
      continue;
    visible.push_back({string_at(symbol.st_name), defined, binding});
  }
  return visible;
}

std::string ElfFile::copy_as(const std::string& soname,
                             const std::map<std::string, std::string>& renamed) const {
  if (dynamic_.empty()) refuse();
  std::string copy(bytes());
  std::string strings(strings_);
  const auto add = [&](const std::string& text) {
    const std::size_t index = strings.size();
    strings.append(text).push_back('\0');
    return index;
  };
  const auto add_needed = [&](std::size_t index) {
    const std::string name = with_origin(string_at(index));
    const auto found = renamed.find(name);
    return add(found != renamed.end() ? found->second : name);
  };
  for (auto [offset, entry] : dynamic_) {
    auto& index = entry.d_un.d_val;
    if (entry.d_tag == DT_SONAME) index = add(soname);
    if (entry.d_tag == DT_NEEDED) index = add_needed(index);
    if (is_run_path(entry)) index = add(with_origin(string_at(index)));
    write(copy, offset, entry);
  }
  // A symbol's version names the library that must have it.
  std::size_t address = dynamic_value(DT_VERNEED);
  for (bool more = address != 0; more;) {
    auto need = read<ElfW(Verneed)>(offset_of(address));
    need.vn_file = static_cast<ElfW(Word)>(add_needed(need.vn_file));
    write(copy, offset_of(address), need);
    address += need.vn_next;
    more = need.vn_next != 0;
  }
  for (auto [offset, symbol] : symbol_table()) {
    if (ELF64_ST_BIND(symbol.st_info) != STB_GNU_UNIQUE) continue;
    symbol.st_info = ELF64_ST_INFO(STB_WEAK, ELF64_ST_TYPE(symbol.st_info));
    write(copy, offset, symbol);
  }
  append_segment(copy, strings);
  return copy;
}

// Neither the table of strings nor that of segments can grow where it is, so both go in a new one.
void ElfFile::append_segment(std::string& copy, const std::string& strings) const {
  std::size_t end_in_memory = 0;
  for (const auto& [offset, segment] : segments_)
    end_in_memory = std::max<std::size_t>(end_in_memory, segment.p_vaddr + segment.p_memsz);
  const std::size_t table_bytes = (segments_.size() + 1) * sizeof(ElfW(Phdr));
  const ElfW(Phdr) added{.p_type = PT_LOAD,
                         .p_flags = PF_R,
                         .p_offset = to_page(copy.size()),
                         .p_vaddr = to_page(end_in_memory),
                         .p_paddr = to_page(end_in_memory),
                         .p_filesz = table_bytes + strings.size(),
                         .p_memsz = table_bytes + strings.size(),
                         .p_align = static_cast<std::size_t>(getpagesize())};
  copy.resize(added.p_offset + table_bytes);
  copy += strings;

  std::size_t place = added.p_offset;
  for (auto [offset, segment] : segments_) {
    if (segment.p_type == PT_PHDR) {
      segment = added;
      segment.p_type = PT_PHDR;
      segment.p_filesz = segment.p_memsz = table_bytes;
    }
    write(copy, place, segment);
    place += sizeof(segment);
  }
  write(copy, place, added);

  ElfW(Ehdr) header = header_;
  header.e_phoff = added.p_offset;
  ++header.e_phnum;
  write(copy, 0, header);
  for (auto [offset, entry] : dynamic_) {
    if (entry.d_tag != DT_STRTAB && entry.d_tag != DT_STRSZ) continue;
    entry.d_un.d_val = entry.d_tag == DT_STRTAB ? added.p_vaddr + table_bytes : strings.size();
    write(copy, offset, entry);
  }
}

}  // namespace gpubench::user_kernel
