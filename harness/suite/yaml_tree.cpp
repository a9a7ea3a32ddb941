#include "suite/yaml_tree.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <bit>
#include <map>
#include <set>
#include <sstream>
#include <unordered_map>
#include <utility>

#include "core/enum_names.h"
#include "core/legible.h"
#include "suite/yaml_source.h"

namespace gpubench::yaml {
namespace {

// Long text counts as several nodes, since it is read again for each alias.
constexpr std::int64_t kBytesPerNode = 64;

std::string_view describe(Kind kind) {
  return names("nothing", "a single value", "a list", "a mapping of 'key: value'")
      .at(static_cast<std::size_t>(kind));
}

// yaml-cpp gives the escapes \_ and \N, which PyYAML writes, as single bytes of Latin-1.
std::string with_escapes_in_utf8(std::string_view value) {
  std::string text;
  int awaited = 0;  // Bytes of the current character.
  for (const char byte : value) {
    if (awaited == 0 && is_utf8_continuation(byte)) text += '\xc2';
    text += byte;
    awaited = std::max(awaited > 0 ? awaited : std::countl_one<unsigned char>(byte), 1) - 1;
  }
  return text;
}

}  // namespace

// yaml-cpp accepts some slips that YAML forbids. Those that would change a suite are refused here.
class Document::Builder : public YAML::EventHandler {
 public:
  using Mark = YAML::Mark;
  using Anchor = YAML::anchor_t;
  using Style = YAML::EmitterStyle::value;

  Builder(Document& document, const Source& source) : document_(document), source_(source) {}

  const Node* build() {
    check_brackets();
    try {
      parse(source_.text());
    } catch (const YAML::Exception& error) {
      const std::vector<std::string_view> anchors(anchor_names_.begin(), anchor_names_.end());
      source_.refuse(error, latest_, open_.empty() ? 1 : open_.back().node->line, anchors);
    }
    return root_ != nullptr ? root_ : &document_.nodes_.emplace_back(source_.node_at(0));
  }

  // Whatever ends a document early starts another, and a stray comma starts one for ever.
  void OnDocumentStart(const Mark& mark) override {
    const std::string_view before = source_.text().substr(0, source_.offset_of(mark));
    const bool needs_marker =
        documents_ > 0 || before.starts_with('%') || before.find("\n%") != std::string_view::npos;
    if (needs_marker && (mark.column != 0 || !source_.from(mark).starts_with("---"))) {
      source_.refuse(before.size(),
                     "this is outside the document; check the indentation, and any line with %");
    }
    anchored_.clear();
  }
  void OnDocumentEnd() override {}

  void OnAnchor(const Mark& mark, const std::string& name) override {
    // It would swallow the key in `&name: value`.
    if (name.find(':') != std::string::npos) {
      source_.refuse(source_.offset_of(mark), "an anchor's name cannot have a colon");
    }
    anchor_names_.insert(name);
  }

  void OnAlias(const Mark& mark, Anchor anchor) override {
    latest_ = source_.offset_of(mark);
    const Node place = source_.node_at(latest_);
    const auto found = anchored_.find(anchor);
    if (found == anchored_.end())
      document_.refuse(place, "an alias cannot be within its own anchor");
    account(place, found->second.size, found->second.height);
    attach(*found->second.node);
  }

  // The mark of a value that was left out is that of whatever follows it.
  void OnNull(const Mark& mark, Anchor anchor) override {
    std::size_t offset = source_.offset_of(mark);
    if (!open_.empty()) {
      const Open& parent = open_.back();
      const std::string_view text = source_.text();
      if (parent.key != nullptr && !parent.in_brackets) {
        if (offset == latest_) source_.refuse(offset, "expected a colon after this key");
        if (mark.line >= parent.key->line) offset = std::min(text.find(':', latest_) + 1, offset);
      } else if (parent.key == nullptr && source_.from(mark).starts_with(',')) {
        source_.refuse(offset, "there is nothing before this comma");
      } else if (parent.key == nullptr && parent.node->kind == Kind::mapping) {
        source_.refuse(offset, parent.in_brackets
                                   ? "expected 'key: value'; is a comma or } missing?"
                                   : "a key cannot be empty or null");
      } else if (!parent.in_brackets) {
        const std::size_t dash = text.find_last_of('-', offset - 1);
        if (source_.node_at(dash).line <= mark.line) offset = dash + 1;
      }
    }
    const std::string word = to_lower(source_.from(mark).substr(0, 4));
    start(offset, Kind::nothing, anchor).node->is_written_null =
        word == "null" || word.starts_with('~');
    finish();
  }

  void OnScalar(const Mark& mark, const std::string& tag, Anchor anchor,
                const std::string& value) override {
    const bool quoted = tag == "!";
    const bool null =
        !quoted && (value.empty() || (value.size() == 4 && to_lower(value) == "null"));
    Node& node = *start(source_.offset_of(mark), null ? Kind::nothing : Kind::scalar, anchor).node;
    node.text = quoted && all_utf8_ ? with_escapes_in_utf8(value) : value;
    if (!is_utf8(node.text)) document_.refuse(node, "this is not UTF-8; save the file as UTF-8");
    account(node, std::ssize(value) / kBytesPerNode, -1);
    finish();
  }

  void OnSequenceStart(const Mark& mark, const std::string& /*tag*/, Anchor anchor,
                       Style style) override {
    start(source_.offset_of(mark), Kind::list, anchor).in_brackets = style == Style::Flow;
  }
  void OnSequenceEnd() override { finish(); }

  void OnMapStart(const Mark& mark, const std::string& /*tag*/, Anchor anchor,
                  Style style) override {
    start(source_.offset_of(mark), Kind::mapping, anchor).in_brackets = style == Style::Flow;
  }
  void OnMapEnd() override {
    if (open_.back().keys.contains("<<")) merge(open_.back());
    finish();
  }

 private:
  struct Anchored {
    const Node* node;
    std::int64_t size;
    int height;
  };

  // A node whose end has not come yet.
  struct Open {
    Node* node;
    Anchor anchor;
    std::int64_t size_before;
    int deepest;
    bool in_brackets = false;
    const Node* key = nullptr;  // Awaits its value.
    std::unordered_map<std::string_view, const Node*> keys;
  };

  void parse(std::string_view text) {
    // The first mark stops yaml-cpp from guessing at an encoding. Without the last, it takes the
    // end of the text for the end of a quotation.
    std::istringstream stream(
        fmt::format("\ufeff{}{}...\n", text, text.ends_with('\n') ? "" : "\n"));
    YAML::Parser parser(stream);
    while (parser.HandleNextDocument(*this)) ++documents_;
  }

  // yaml-cpp reads to the end of brackets before it reports what is in them, which takes 200 bytes
  // of memory for each of the text's. So the limits must not wait for it.
  void check_brackets() {
    constexpr int kSuspectDepth = 1000;
    const std::string_view text = source_.text();
    std::int64_t items = 0;
    int depth = 0;
    bool suspected = false;
    for (std::size_t i = 0; i < text.size(); ++i) {
      const bool opens = text[i] == '[' || text[i] == '{';
      if ((text[i] == ']' || text[i] == '}') && depth > 0) --depth;
      if ((opens || text[i] == ',') && ++items > kMostNodes) refuse_size(source_.node_at(i));
      if (!opens || ++depth < kSuspectDepth || std::exchange(suspected, true)) continue;
      try {
        Builder(document_, source_).parse(text.substr(0, i));
      } catch (const YAML::Exception&) {
        continue;  // The brackets were in comments or quotations, or the whole has this error too.
      }
    }
  }

  [[noreturn]] void refuse_size(const Node& place) const {
    document_.refuse(place, fmt::format("with its aliases expanded, the suite is over the limit "
                                        "of {} keys and values",
                                        kMostNodes));
  }

  // `height` is counted from a child of the innermost open node.
  void account(const Node& place, std::int64_t size, int height) {
    const int depth = static_cast<int>(open_.size()) + height;
    if (depth > kDeepestNesting) {
      document_.refuse(place,
                       fmt::format("nesting is deeper than the limit of {}", kDeepestNesting));
    }
    if (!open_.empty()) open_.back().deepest = std::max(open_.back().deepest, depth);
    size_ += size;
    if (size_ > kMostNodes) refuse_size(place);
  }

  Open& start(std::size_t offset, Kind kind, Anchor anchor) {
    latest_ = offset;
    Node& node = document_.nodes_.emplace_back(source_.node_at(offset));
    node.kind = kind;
    account(node, 1, 0);
    return open_.emplace_back(Open{&node, anchor, size_ - 1, static_cast<int>(open_.size())});
  }

  void finish() {
    const Open done = std::move(open_.back());
    open_.pop_back();
    const int height = done.deepest - static_cast<int>(open_.size());
    if (done.anchor != YAML::NullAnchor) {
      anchored_[done.anchor] = {done.node, size_ - done.size_before, height};
    }
    account(*done.node, 0, height);
    attach(*done.node);
  }

  void attach(const Node& node) {
    if (open_.empty()) {
      if (node.kind == Kind::nothing) return;
      if (std::exchange(root_, &node) == nullptr) return;
      document_.refuse(node, "a second YAML document starts here; a file holds one suite");
    }
    Open& parent = open_.back();
    if (parent.node->kind == Kind::list || parent.key != nullptr) {
      parent.node->entries.push_back({std::exchange(parent.key, nullptr), &node});
      return;
    }
    parent.key = as_key(node);
    if (const auto [first, fresh] = parent.keys.emplace(parent.key->text, parent.key); !fresh) {
      document_.refuse(node, fmt::format("duplicate key {}; it is first given on line {}",
                                         in_quotes(parent.key->text), first->second->line));
    }
  }

  const Node* as_key(const Node& node) {
    document_.expect(node, Kind::scalar, "a key");
    const std::string lower = to_lower(node.text);
    if (lower == node.text) return &node;
    Node& copy = document_.nodes_.emplace_back(node);
    copy.text = lower;
    copy.original = &node;
    return &copy;
  }

  // What is written beats what is merged, and an earlier merge beats a later one.
  void merge(Open& mapping) const {
    std::vector<Entry>& entries = mapping.node->entries;
    const auto take = [&](const Node& source) {
      document_.expect(source, Kind::mapping, "what '<<' merges");
      for (const Entry& entry : source.entries) {
        if (mapping.keys.emplace(entry.key->text, entry.key).second) entries.push_back(entry);
      }
    };
    for (const Entry& entry : std::exchange(entries, {})) {
      if (entry.key->text != "<<") {
        entries.push_back(entry);
      } else if (entry.value->kind == Kind::list) {
        for (const Entry& item : entry.value->entries) take(*item.value);
      } else {
        take(*entry.value);
      }
    }
  }

  Document& document_;
  const Source& source_;
  bool all_utf8_ = is_utf8(source_.text());
  const Node* root_ = nullptr;
  std::vector<Open> open_;
  std::map<Anchor, Anchored> anchored_;
  std::set<std::string> anchor_names_;
  std::size_t latest_ = 0;  // The offset of the latest node.
  std::int64_t size_ = 0;
  int documents_ = 0;
};

const Node* Node::find(std::string_view key) const {
  const auto found = std::ranges::find_if(
      entries, [&](const Entry& entry) { return entry.key != nullptr && entry.key->text == key; });
  return found == entries.end() ? nullptr : found->value;
}

const Node* Node::given(std::string_view key) const {
  const Node* node = find(key);
  return node != nullptr && node->kind != Kind::nothing ? node : nullptr;
}

Document::Document(std::string_view text, Location origin) : origin_(std::move(origin)) {
  root_ = Builder(*this, Source(*this, text)).build();
}

Location Document::where(const Node& node) const {
  return origin_.line == 0 ? origin_ : Location{origin_.source, node.line, node.column};
}

void Document::refuse(const Node& node, const std::string& message) const {
  throw InputError(where(node), message);
}

void Document::expect(const Node& node, Kind kind, std::string_view what) const {
  if (node.kind == kind) return;
  refuse(node, fmt::format("{} must be {}, but is {}", what, describe(kind),
                           node.kind == Kind::scalar ? in_quotes(node.text) : describe(node.kind)));
}

const Node* Document::unless_null(const Node& owner, std::string_view key) const {
  const Node* node = owner.find(key);
  if (node != nullptr && node->kind == Kind::nothing && !node->is_written_null) {
    refuse(*node, fmt::format("'{0}' has nothing after it; is the file cut short? To have none, "
                              "remove the key or write '{0}: null'",
                              key));
  }
  return owner.given(key);
}

void Document::expect_keys(const Node& node, std::span<const std::string_view> keys,
                           std::string_view what) const {
  expect(node, Kind::mapping, what);
  for (const Entry& entry : node.entries) {
    if (std::ranges::find(keys, entry.key->text) != keys.end() ||
        std::ranges::find(keys, entry.key->text, to_lower) != keys.end()) {
      continue;
    }
    // What is left of `{value: min(n, 4)}`, which YAML cuts at the comma.
    if (entry.key->text.find(')') != std::string::npos && entry.value->kind == Kind::nothing) {
      refuse(*entry.key, "within { }, put a formula that has a comma in quotes");
    }
    const bool glued = entry.key->text.find(':') != std::string::npos;
    refuse(*entry.key, fmt::format("in {}: {}{}", what, unknown_name("key", entry.key->text, keys),
                                   glued ? "; a colon needs a space after it" : ""));
  }
}

}  // namespace gpubench::yaml
