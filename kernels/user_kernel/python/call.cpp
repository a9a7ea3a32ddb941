#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <set>

#include "core/files.h"
#include "core/heartbeat.h"
#include "core/json/reader.h"
#include "core/stopwatch.h"
#include "kernels/user_kernel/callable.h"
#include "kernels/user_kernel/python/arguments.h"
#include "kernels/user_kernel/python/files.h"
#include "kernels/user_kernel/python/returned.h"
#include "kernels/user_kernel/variable_use.h"

namespace gpubench::user_kernel {
namespace python {
namespace {

// The first compiles and tunes. Tracing compilers, and graphs made from a warm run, take a second.
constexpr int kSlowCalls = 2;

void add_variables(JsonWriter& json, const Binding& binding) {
  json.object("variables");
  for (const auto& [name, value] : binding.params) {
    // A function's own `dtype` would expect the framework's type, and the arrays tell it that.
    if (name != "dtype" && std::ranges::count(binding.recipe.variables, name) != 0)
      json.add_literal(name, literal_of(value));
  }
  json.end().array("tuned");
  for (const auto& [name, value] : binding.recipe.first_candidate) json.add({}, name);
  json.end();
}

std::vector<std::string> names_of(const std::vector<Operand*>& operands) {
  std::vector<std::string> names;
  names.reserve(operands.size());
  for (const Operand* operand : operands) names.push_back(operand->slot().argument->name);
  return names;
}

// Imports the framework and the module.
Object import_function(const Binding& binding, const Signature& signature) {
  const Routine& routine = binding.routine;
  std::set<Dtype> dtypes;
  for (const Operand* operand : binding.operands) {
    if (operand->slot().is_buffer()) dtypes.insert(storage_of(operand->slot().type));
  }
  JsonWriter json;
  add_target(json.object(), routine);
  json.add("entry", routine.entries())
      .add("setup", routine.setup)
      .add("arrays", routine.arrays)
      .add("files", binding.files.modules)
      .add("is_reference", binding.is_reference())
      .add("backend", binding.device.info().backend)
      .add("index", binding.device.info().index)
      .add("stream", reinterpret_cast<std::uintptr_t>(binding.stream.native_handle()))
      .add("dtypes", dtypes)
      .add("returned", names_of(signature.returned))
      .add("outputs", names_of(signature.outputs));
  add_variables(json, binding);
  const LongStep step;
  return Object::host().call("Function", json.end().text());
}

Staging read_needs(const Object& function, std::uint64_t& identity) {
  const JsonReader needs(function.call("needs").text(), JsonRules::strict);
  Staging staging;
  needs.top().read_member("is_on_copies", staging.is_on_copies);
  needs.top().read_member("lacking", staging.lacking);
  needs.top().read_member("identity", identity);
  return staging;
}

// Each replay writes to the arrays that the last captured call returned.
class PythonGraph final : public Graph {
 public:
  PythonGraph(std::unique_ptr<Graph> graph, Object allocations, Object& latest)
      : allocations_(std::move(allocations)),
        result_(latest),
        graph_(std::move(graph)),
        latest_(latest) {}

  void launch() override {
    graph_->launch();
    latest_ = result_;
  }

 private:
  Object allocations_;
  Object result_;
  std::unique_ptr<Graph> graph_;
  Object& latest_;
};

class PythonCall final : public Callable {
 public:
  explicit PythonCall(const Binding& binding)
      : recipe_(binding.recipe),
        files_(binding.files),
        operands_(binding.operands),
        stream_(binding.stream),
        is_reference_(binding.is_reference()),
        signature_(binding),
        function_(import_function(binding, signature_)),
        arguments_(binding, signature_, function_, read_needs(function_, identity)) {
    const LongStep step;
    const Object args = arguments_.tuple();
    callable_ = function_.call("set_up", {&args});
    active() = this;
    first_call_seconds = since_start_.seconds();
    if (!is_reference_) unchecked_calls = kSlowCalls;
  }
  PythonCall(const PythonCall&) = delete;
  PythonCall& operator=(const PythonCall&) = delete;
  ~PythonCall() override {
    if (active() == this) active() = nullptr;
  }

  void prepare() override {
    if (std::exchange(active(), this) != this) function_.call("activate");
    result_ = {};
    arguments_.prepare();
  }

  // A loop in Python would also free each result, and so get its memory again.
  void call() override {
    result_ = {};
    if (is_reference_ || slow_calls_ < kSlowCalls) {
      call_slowly();
    } else {
      result_ = callable_.called_with(arguments_.tuple());
    }
  }

  void fetch_outputs() override {
    if ((signature_.returned.empty() && !is_reference_) || !result_) return;
    const JsonReader layouts(function_.call("layouts_of", {&result_}).text(), JsonRules::strict);
    const auto arrays = layouts.top().as<std::vector<Returned>>();
    const std::vector<Operand*>& given =
        arrays.size() == signature_.returned.size() ? signature_.returned : signature_.outputs;
    for (std::size_t i = 0; i < arrays.size(); ++i) {
      if (!is_reference_) require_as_described(arrays[i], *given[i], operands_);
      copy_returned(arrays[i], *given[i], stream_);
    }
  }

  void forget_outputs() override {
    result_ = {};
    std::vector<std::size_t> sizes;
    sizes.reserve(signature_.returned.size());
    for (const Operand* operand : signature_.returned)
      sizes.push_back(operand->slot().without_padding().bytes());
    function_.call("release", to_json(sizes));
  }

  std::unique_ptr<Graph> capture(Stream& stream, const std::function<void()>& calls) override {
    const Object allocations = function_.call("keeping_allocations");
    allocations.call("__enter__");
    std::unique_ptr<Graph> graph = stream.capture(calls);
    const Object none = function_.call("constant", "null");
    allocations.call("__exit__", {&none, &none, &none});
    return std::make_unique<PythonGraph>(std::move(graph), allocations, result_);
  }

  [[nodiscard]] std::string describe() const override { return ""; }

 private:
  // Whose folders are on the module search path.
  static const PythonCall*& active() {
    static const PythonCall* call = nullptr;
    return call;
  }

  void call_slowly() {
    arguments_.load_copies();
    const Stopwatch clock;
    {
      const LongStep step;
      result_ = callable_.called_with(arguments_.tuple());
    }
    arguments_.store_copies();
    if (slow_calls_++ > 0) return;
    stream_.synchronize();
    first_call_seconds = first_call_seconds.value_or(0) + clock.seconds();
    take_account();
  }

  // After a call, which may import more.
  void take_account() {
    const JsonReader reader(function_.call("account").text(), JsonRules::strict);
    const JsonValue account = reader.top();
    PythonInfo& info = python.emplace();
    account.read_member("version", info.version);
    account.read_member("packages", info.packages);
    for (const auto& [name, path] : account.at("files").members()) {
      const std::string file(path.text());
      info.modules.emplace(name, file_hash(file));
      if (is_watched(file)) continue;
      info.unwatched_files.push_back(std::filesystem::absolute(file).string());
      if (has_code(warnings, "unwatched_include")) continue;
      warnings.push_back({"unwatched_include",
                          fmt::format("Python loaded '{}', which the kernel's hash does not cover; "
                                      "name it in a plain import statement",
                                      printable(file))});
    }
    if (!is_reference_ && !recipe_.is_variant)
      note_unused(account.at("passed").as<std::vector<std::string>>());
  }

  [[nodiscard]] bool is_watched(const std::string& file) const {
    return std::ranges::count(files_.modules, file) != 0 ||
           std::ranges::any_of(files_.modules,
                               [&](const std::string& each) { return is_same_file(each, file); });
  }

  void note_unused(const std::vector<std::string>& passed) {
    std::vector<std::string> unused = unmentioned_variables(recipe_);
    std::erase_if(unused, [&](const auto& name) { return std::ranges::count(passed, name) != 0; });
    if (unused.empty()) return;
    warnings.push_back({"unused_variable",
                        fmt::format("nothing uses {}; a function gets a variable only if it has a "
                                    "keyword parameter of that name",
                                    fmt::join(unused, ", "))});
  }

  Stopwatch since_start_;
  const KernelRecipe& recipe_;
  const CodeFiles& files_;
  std::vector<Operand*> operands_;
  Stream& stream_;
  bool is_reference_;
  Signature signature_;
  Object function_;
  Arguments arguments_;
  Object callable_;
  Object result_;
  int slow_calls_ = 0;
};

}  // namespace
}  // namespace python

std::unique_ptr<Callable> bind_python(const Binding& binding) {
  return std::make_unique<python::PythonCall>(binding);
}

}  // namespace gpubench::user_kernel
