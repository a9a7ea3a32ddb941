#include "core/json/reader.h"

#include <fmt/format.h>
#include <simdjson.h>

#include <bit>
#include <cmath>

#include "core/json/syntax.h"
#include "core/json/writer.h"
#include "core/text.h"

namespace gpubench {
namespace {

using simdjson::dom::element;
using simdjson::dom::element_type;

element element_of(const auto& handle) { return std::bit_cast<element>(handle); }

}  // namespace

struct JsonValue::Tree {
  JsonRules rules = JsonRules::strict;
  simdjson::dom::parser parser;
  Handle root{};
  std::string path;  // Of the root, in its file.
};

JsonReader::JsonReader(std::string text, JsonRules rules, std::string long_list)
    : text_(std::move(text)),
      rules_(rules),
      long_list_(std::move(long_list)),
      top_(std::make_unique<JsonValue::Tree>()) {
  if (!long_list_.empty()) items_ = items_of_list(text_, long_list_);
  if (items_.empty()) {
    parse(text_, *top_);
    return;
  }
  const std::size_t start = items_.front().data() - text_.data();
  const std::size_t end = items_.back().data() + items_.back().size() - text_.data();
  parse(text_.substr(0, start) + text_.substr(end), *top_);
}

JsonReader::~JsonReader() = default;

JsonValue JsonReader::top() const& { return {top_->root, top_.get()}; }

void JsonReader::for_each_item(const std::function<void(const JsonValue&)>& visit) const {
  for (const JsonValue& item : top().at(long_list_).items()) visit(item);
  JsonValue::Tree tree;
  for (std::size_t index = 0; index < items_.size(); ++index) {
    tree.path = fmt::format(".{}[{}]", long_list_, index);
    visit(parse(items_[index], tree));
  }
}

JsonValue JsonReader::parse(std::string_view piece, JsonValue::Tree& tree) const {
  const bool tolerant = rules_ == JsonRules::tolerant;
  element root;
  simdjson::error_code error = simdjson::SUCCESS;
  if (tree.parser.max_depth() != kDeepestJson)
    error = tree.parser.allocate(piece.size(), kDeepestJson);
  if (error == simdjson::SUCCESS) error = tree.parser.parse(piece.data(), piece.size()).get(root);
  if (error != simdjson::SUCCESS && tolerant) {
    const std::string mended = null_non_finite(piece);
    error = tree.parser.parse(mended).get(root);
  }
  if (error != simdjson::SUCCESS) {
    throw InputError(
        syntax_problem(tolerant ? null_non_finite(text_) : text_)
            .value_or(fmt::format("its JSON cannot be read: {}", simdjson::error_message(error))));
  }
  tree.rules = rules_;
  tree.root = std::bit_cast<JsonValue::Handle>(root);
  return {tree.root, &tree};
}

JsonValue::Kind JsonValue::kind() const {
  switch (element_of(handle_).type()) {
    case element_type::BOOL:
      return Kind::flag;
    case element_type::INT64:
      return Kind::integer;
    case element_type::UINT64:
    case element_type::DOUBLE:
      return Kind::real;
    case element_type::STRING:
      return Kind::text;
    case element_type::ARRAY:
      return Kind::list;
    case element_type::OBJECT:
      return Kind::object;
    default:
      return Kind::null;
  }
}

bool JsonValue::flag() const {
  bool value = false;
  if (element_of(handle_).get(value) != simdjson::SUCCESS) refuse_kind("true or false");
  return value;
}

double JsonValue::number() const {
  double value = 0;
  if (element_of(handle_).get(value) != simdjson::SUCCESS) refuse_kind("a finite number");
  return value;
}

double JsonValue::number(double least, double most) const {
  const double value = number();
  if (value < least || value > most) refuse_kind(fmt::format("from {} to {}", least, most));
  return value;
}

std::int64_t JsonValue::integer(std::int64_t least, std::int64_t most) const {
  std::int64_t value = 0;
  if (element_of(handle_).get(value) != simdjson::SUCCESS) {
    // Programs that have one type of number may write 5 as 5.0.
    const double real = number();
    if (real != std::floor(real) || std::abs(real) >= 0x1p63) refuse_kind("a whole number");
    value = static_cast<std::int64_t>(real);
  }
  if (value < least || value > most) refuse_kind(fmt::format("from {} to {}", least, most));
  return value;
}

std::uint64_t JsonValue::unsigned_integer() const {
  std::uint64_t value = 0;
  return element_of(handle_).get(value) == simdjson::SUCCESS ? value : integer(0, INT64_MAX);
}

std::string_view JsonValue::text() const {
  std::string_view value;
  if (element_of(handle_).get(value) != simdjson::SUCCESS) refuse_kind("text");
  return value;
}

std::size_t JsonValue::choice(std::span<const std::string_view> valid) const {
  const auto found = std::ranges::find(valid, text());
  if (found == valid.end()) refuse("has an " + unknown_name("value", text(), valid));
  return found - valid.begin();
}

std::vector<JsonValue> JsonValue::items() const {
  simdjson::dom::array list;
  if (element_of(handle_).get(list) != simdjson::SUCCESS) refuse_kind("a list");
  std::vector<JsonValue> items;
  items.reserve(list.size());
  for (const element item : list) items.push_back({std::bit_cast<Handle>(item), tree_});
  return items;
}

std::vector<std::pair<std::string_view, JsonValue>> JsonValue::members() const {
  simdjson::dom::object object;
  if (element_of(handle_).get(object) != simdjson::SUCCESS) refuse_kind("an object");
  std::vector<std::pair<std::string_view, JsonValue>> members;
  members.reserve(object.size());
  for (const auto member : object) {
    members.emplace_back(member.key, JsonValue(std::bit_cast<Handle>(member.value), tree_));
  }
  return members;
}

std::optional<JsonValue> JsonValue::find(std::string_view key) const {
  element member;
  const simdjson::error_code error = element_of(handle_).at_key(key).get(member);
  if (error == simdjson::INCORRECT_TYPE) refuse_kind("an object");
  if (error != simdjson::SUCCESS || member.is_null()) return std::nullopt;
  return JsonValue(std::bit_cast<Handle>(member), tree_);
}

bool JsonValue::is_strict() const { return tree_->rules == JsonRules::strict; }

std::optional<JsonValue> JsonValue::find_field(std::string_view key, bool required,
                                               Handle& next) const {
  using Iterator = simdjson::dom::object::iterator;
  simdjson::dom::object object;
  if (element_of(handle_).get(object) != simdjson::SUCCESS) refuse_kind("an object");
  // Members are nearly always in the order of their description, which spares a search.
  Iterator member = next == Handle{} ? object.begin() : std::bit_cast<Iterator>(next);
  if (member == object.end() || !member.key_equals(key)) {
    member = object.begin();
    while (member != object.end() && !member.key_equals(key)) ++member;
  }
  if (member != object.end()) {
    const element value = member.value();
    next = std::bit_cast<Handle>(++member);
    if (is_strict() || !value.is_null()) return JsonValue(std::bit_cast<Handle>(value), tree_);
  }
  if (required || is_strict()) refuse("lacks " + in_quotes(key));
  return std::nullopt;
}

JsonValue JsonValue::at(std::string_view key) const {
  const std::optional<JsonValue> member = find(key);
  if (!member) refuse("lacks " + in_quotes(key));
  return *member;
}

std::string JsonValue::text_at(std::string_view key) const {
  const std::optional<JsonValue> member = find(key);
  return std::string(member ? member->text() : "");
}

bool JsonValue::flag_at(std::string_view key) const {
  const std::optional<JsonValue> member = find(key);
  return member && member->flag();
}

std::vector<JsonValue> JsonValue::items_at(std::string_view key) const {
  const std::optional<JsonValue> member = find(key);
  return member ? member->items() : std::vector<JsonValue>();
}

// Searching once, for an error, is cheaper than having every value carry its path.
std::optional<std::string> JsonValue::path_to(const JsonValue& target) const {
  if (handle_ == target.handle_) return "";
  if (kind() == Kind::object) {
    for (const auto& [key, member] : members()) {
      if (const auto rest = member.path_to(target)) return "." + printable(key) + *rest;
    }
  } else if (kind() == Kind::list) {
    std::size_t index = 0;
    for (const JsonValue& item : items()) {
      if (const auto rest = item.path_to(target)) return fmt::format("[{}]{}", index, *rest);
      ++index;
    }
  }
  return std::nullopt;
}

void JsonValue::refuse(std::string_view complaint) const {
  std::string path = tree_->path + JsonValue(tree_->root, tree_).path_to(*this).value_or("");
  if (path.starts_with('.')) path.erase(0, 1);
  throw InputError(fmt::format("{} {}", path.empty() ? "it" : path, complaint));
}

void JsonValue::refuse_kind(std::string_view wanted) const {
  constexpr auto kKinds = names("null, NaN or infinite", "", "", "", "", "a list", "an object");
  std::string found(kKinds.at(static_cast<std::size_t>(kind())));
  if (kind() == Kind::text) found = "the text " + in_quotes(text());
  if (found.empty()) found = simdjson::minify(element_of(handle_));
  refuse(fmt::format("must be {}, but is {}", wanted, found));
}

void JsonForm<JsonValue>::write(JsonWriter& json, std::string_view key, const JsonValue& value) {
  if (value.kind() == JsonValue::Kind::object) {
    json.add(key, value.members());
  } else if (value.kind() == JsonValue::Kind::list) {
    json.add(key, value.items());
  } else if (value.kind() == JsonValue::Kind::text) {
    json.add(key, value.text());
  } else {
    json.add_literal(key, simdjson::minify(element_of(value.handle_)));
  }
}

}  // namespace gpubench
