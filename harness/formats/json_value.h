// Reading large JSON files. Only json_value.cpp sees simdjson, whose header is slow to compile.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace gpubench {

// A view of one value. Asking for what it is not throws an InputError that says where it is.
class JsonValue {
 public:
  enum class Kind : std::uint8_t { null, flag, integer, real, text, list, object };

  [[nodiscard]] Kind kind() const;
  [[nodiscard]] bool is_number() const { return kind() == Kind::integer || kind() == Kind::real; }

  [[nodiscard]] bool flag() const;
  [[nodiscard]] double number() const;
  [[nodiscard]] double number(double least, double most) const;
  [[nodiscard]] std::int64_t integer(std::int64_t least, std::int64_t most) const;
  [[nodiscard]] std::uint64_t unsigned_integer() const;
  [[nodiscard]] std::string_view text() const;
  // The index of the text among those.
  [[nodiscard]] std::size_t choice(std::span<const std::string_view> valid) const;
  [[nodiscard]] std::vector<JsonValue> items() const;
  [[nodiscard]] std::vector<std::pair<std::string_view, JsonValue>> members() const;

  // A member that is null counts as missing.
  [[nodiscard]] std::optional<JsonValue> find(std::string_view key) const;
  [[nodiscard]] JsonValue at(std::string_view key) const;
  // Empty, or false, if the member is missing.
  [[nodiscard]] std::string text_at(std::string_view key) const;
  [[nodiscard]] bool flag_at(std::string_view key) const;
  [[nodiscard]] std::vector<JsonValue> items_at(std::string_view key) const;

  // Throws "cases[3].rounds[0] " followed by the complaint.
  [[noreturn]] void refuse(std::string_view complaint) const;

 private:
  using Handle = std::array<std::uintptr_t, 2>;  // The bytes of simdjson's element.

  friend class JsonFile;
  struct Tree;

  JsonValue(Handle handle, const Tree* tree) : handle_(handle), tree_(tree) {}
  [[nodiscard]] std::optional<std::string> path_to(const JsonValue& target) const;
  [[noreturn]] void refuse_kind(std::string_view wanted) const;

  Handle handle_;
  const Tree* tree_;
};

// A tree takes several times the memory of its text, so the items of one long list at the top are
// parsed one at a time. The bare NaN and Infinity that some tools write are read as null.
class JsonFile {
 public:
  // Throws InputError.
  JsonFile(std::string bytes, std::string long_list);
  ~JsonFile();

  // In it, the long list may seem empty.
  [[nodiscard]] JsonValue top() const;
  // A view of an item ends with its visit. Throws InputError.
  void for_each_item(const std::function<void(const JsonValue&)>& visit) const;

 private:
  JsonValue parse(std::string_view piece, JsonValue::Tree& tree) const;

  std::string text_;
  std::string long_list_;
  std::vector<std::string_view> items_;
  std::unique_ptr<JsonValue::Tree> top_;
};

}  // namespace gpubench
