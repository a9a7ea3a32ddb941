// YAML as a tree that remembers where everything was written. Anchors and merge keys are resolved,
// keys are in lower case, and scalars stay text: their parameter decides what they mean.
#pragma once

#include <cstdint>
#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "core/errors.h"

namespace gpubench::yaml {

inline constexpr int kDeepestNesting = 64;
inline constexpr std::int64_t kMostNodes = 4'000'000;  // With every alias expanded.

enum class Kind : std::uint8_t { nothing, scalar, list, mapping };

struct Node;

struct Entry {
  const Node* key;  // Null in a list.
  const Node* value;
};

struct Node {
  Kind kind = Kind::nothing;
  bool is_written_null = false;  // As `null` or `~`, and not just left out.
  int line = 0;
  int column = 0;
  std::string text;
  std::vector<Entry> entries;
  const Node* original = nullptr;  // Of a key that had capitals.

  [[nodiscard]] const std::string& spelling() const {
    return original != nullptr ? original->text : text;
  }
  [[nodiscard]] const Node* find(std::string_view key) const;
  // A key with nothing after it, as when its lines are commented out, counts as absent.
  [[nodiscard]] const Node* given(std::string_view key) const;
};

// Every member throws InputError with the place of the fault.
class Document {
 public:
  // `origin` is a file if its line is 1, or else a flag whose value is `text`.
  Document(std::string_view text, Location origin);
  Document(const Document&) = delete;
  Document& operator=(const Document&) = delete;

  [[nodiscard]] const Node& root() const { return *root_; }
  [[nodiscard]] Location where(const Node& node) const;
  [[noreturn]] void refuse(const Node& node, const std::string& message) const;

  // `what` names the node in the error.
  void expect(const Node& node, Kind kind, std::string_view what) const;
  // Like Node::given, for a key whose loss would let more pass: only `null` counts as absent.
  [[nodiscard]] const Node* unless_null(const Node& owner, std::string_view key) const;
  void expect_keys(const Node& node, std::span<const std::string_view> keys,
                   std::string_view what) const;
  // The result of `parse` on a scalar's text.
  template <typename Parse>
  auto read(const Node& node, std::string_view what, const Parse& parse) const {
    expect(node, Kind::scalar, what);
    try {
      return parse(node.text);
    } catch (const InputError& error) {
      refuse(node, error.what());
    }
  }

 private:
  class Builder;

  Location origin_;
  std::deque<Node> nodes_;
  const Node* root_ = nullptr;
};

}  // namespace gpubench::yaml
