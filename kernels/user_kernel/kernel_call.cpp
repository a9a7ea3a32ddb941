#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <deque>

#include "kernels/user_kernel/build.h"
#include "kernels/user_kernel/callable.h"
#include "kernels/user_kernel/images.h"
#include "kernels/user_kernel/module_variables.h"
#include "kernels/user_kernel/toolchain.h"

namespace gpubench::user_kernel {
namespace {

[[noreturn]] void refuse(const std::string& why) { throw CaseFailure(Failure::bad_launch, why); }

// One launch of a sequence.
class KernelLaunch {
 public:
  KernelLaunch(const Launch& launch, const KernelSymbol& symbol,
               const std::function<std::unique_ptr<ModuleKernel>()>& find, const Binding& binding)
      : entry_(launch.entry),
        symbol_(symbol.name),
        shape_(shape_of(launch, binding.params, binding.device.info())) {
    for (const Subtree tree : binding.recipe.passed_to(launch))
      addresses_.push_back(values_.emplace_back(tree, binding).bytes().data());
    if (symbol.argument_sizes) check_signature(*symbol.argument_sizes);
    kernel_ = find();
    const KernelFacts facts = kernel_->facts();
    if (facts.argument_sizes) check_signature(*facts.argument_sizes);
    has_known_signature = symbol.argument_sizes || facts.argument_sizes;
    check_shape(facts, binding.device.info());
    resources = symbol.spills;
    if (facts.registers) resources["registers"] = *facts.registers;
    if (facts.local_bytes) resources["local_bytes"] = *facts.local_bytes;
    if (facts.static_shared_bytes) {
      resources["shared_bytes"] =
          *facts.static_shared_bytes + static_cast<double>(shape_.shared_bytes);
    }
    if (const std::optional<double> occupancy = kernel_->configure(shape_))
      resources["occupancy"] = *occupancy;
  }

  void launch(Stream& stream) {
    for (PackedValue& value : values_) value.update_addresses();
    kernel_->launch(stream, shape_, addresses_.data());
  }

  [[nodiscard]] std::string describe() const {
    std::string text =
        fmt::format(" {} {} {} {} {} {}", symbol_, shape_.grid, shape_.block, shape_.shared_bytes,
                    shape_.cluster.value_or(std::array{0U, 0U, 0U}), shape_.cooperative);
    for (const PackedValue& value : values_) text += "," + value.describe();
    return text;
  }

  Counters resources;
  bool has_known_signature = false;

 private:
  void check_signature(const std::vector<std::size_t>& sizes) const {
    if (sizes.size() != values_.size()) {
      refuse(fmt::format("{} takes {} (of {} bytes), but 'args' lists {}", entry_,
                         counted(sizes.size(), "argument"), sizes, values_.size()));
    }
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (sizes[i] == values_[i].size()) continue;
      refuse(fmt::format("{}: argument {} of {} has a size of {} bytes, but {}",
                         values_[i].parameter().where, i + 1, entry_, sizes[i],
                         values_[i].describe_size()));
    }
  }

  void check_shape(const KernelFacts& facts, const DeviceInfo& info) const {
    if (facts.most_block_threads && shape_.block_threads() > *facts.most_block_threads) {
      refuse(fmt::format("a block of {} threads is too large: {} can have at most {} on {}",
                         shape_.block_threads(), entry_, *facts.most_block_threads, info.name));
    }
    const std::int64_t shared =
        std::int64_t{shape_.shared_bytes} + facts.static_shared_bytes.value_or(0);
    if (info.shared_bytes > 0 && shared > info.shared_bytes) {
      refuse(fmt::format("{} needs {} bytes of shared memory, and a block of {} can have {}",
                         entry_, shared, info.name, info.shared_bytes));
    }
    const auto divides = [](std::uint32_t part, std::uint32_t whole) { return whole % part == 0; };
    if (shape_.cluster && !std::ranges::equal(*shape_.cluster, shape_.grid, divides)) {
      refuse(fmt::format("the grid {} of {} is not made of whole clusters of {}", shape_.grid,
                         entry_, *shape_.cluster));
    }
  }

  std::string entry_;
  std::string symbol_;
  std::unique_ptr<ModuleKernel> kernel_;
  GridShape shape_;
  std::deque<PackedValue> values_;
  std::vector<void*> addresses_;
};

// Its launches share one module, and so its variables.
class KernelCall final : public Callable {
 public:
  explicit KernelCall(const Binding& binding) : stream_(binding.stream), device_(binding.device) {
    const Routine& routine = binding.routine;
    const std::vector<KernelSymbol> symbols =
        routine.kind == CodeKind::source ? load_source(binding) : load_image(binding);
    for (std::size_t i = 0; i < symbols.size(); ++i) {
      const Launch& launch = routine.launches[i];
      const auto kernel = [&] { return find(symbols[i], launch, routine); };
      add_resources(launches_.emplace_back(launch, symbols[i], kernel, binding).resources);
    }
    if (!std::ranges::all_of(launches_, &KernelLaunch::has_known_signature)) {
      warnings.push_back({"unknown_signature",
                          "neither this image nor this driver tells the kernel's signature, so "
                          "'args' was not compared with it"});
    }
    variables_ = std::make_unique<ModuleVariables>(*module_, binding);
  }
  KernelCall(const KernelCall&) = delete;
  KernelCall& operator=(const KernelCall&) = delete;
  ~KernelCall() override { stream_.drain(); }

  void call() override {
    for (KernelLaunch& each : launches_) each.launch(stream_);
  }
  void prepare() override { variables_->set(); }
  void fetch_outputs() override { variables_->fetch(); }

  [[nodiscard]] std::string describe() const override {
    std::string text = code_hash_;
    for (const KernelLaunch& each : launches_) text += each.describe();
    return text + variables_->describe();
  }

 private:
  std::vector<KernelSymbol> load(const std::string& code, const std::vector<std::string>& entries) {
    module_ = device_.load_module(code);
    code_hash_ = hash_of_code(code);
    kernels_ = kernels_in(code);
    std::vector<KernelSymbol> symbols;
    for (const std::string& entry : entries) {
      const KernelSymbol* found = find_kernel(kernels_, entry);
      symbols.push_back(found != nullptr ? *found : KernelSymbol{entry});
    }
    return symbols;
  }

  std::vector<KernelSymbol> load_image(const Binding& binding) {
    const std::string& image = binding.files.content;
    std::vector<std::string> entries(binding.routine.launches.size());
    std::ranges::transform(binding.routine.launches, entries.begin(), &Launch::entry);
    const DeviceInfo& info = device_.info();
    const auto parts_for = toolchain_of(info).parts_for;
    if (parts_for == nullptr) return load(image, entries);
    std::string refusal = "the image has no code for " + info.arch;
    for (const std::string& code : parts_for(image, info.arch)) {
      try {
        return load(code, entries);
      } catch (const CaseFailure& failure) {
        refusal = failure.what();
      }
    }
    throw CaseFailure(Failure::declined, refusal);
  }

  std::vector<KernelSymbol> load_source(const Binding& binding) {
    const auto [compiled, unwatched] =
        build(binding.recipe, binding.routine, binding.files, binding.params, device_.info());
    compiler = compiled.compiler;
    if (unwatched) warnings.push_back({"unwatched_include", *unwatched});
    if (compiled.ptx.empty()) return load(compiled.machine_code, compiled.symbols);
    resources["from_ptx"] = 0;
    if (auto symbols = try_cubin(compiled)) return *std::move(symbols);
    // The driver compiles it afresh, so ptxas's account of spills no longer holds.
    resources["from_ptx"] = 1;
    return load(compiled.ptx, compiled.symbols);
  }

  std::optional<std::vector<KernelSymbol>> try_cubin(const Compiled& compiled) try {
    if (compiled.machine_code.empty()) return std::nullopt;
    std::vector<KernelSymbol> symbols = load(compiled.machine_code, compiled.symbols);
    const std::vector<KernelSymbol> in_ptx = kernels_in(compiled.ptx);
    for (KernelSymbol& symbol : symbols) {
      if (!module_->find(symbol.name)) return std::nullopt;
      if (const KernelSymbol* twin = find_kernel(in_ptx, symbol.name)) symbol = *twin;
      symbol.spills = spills_in(compiled.log, symbol.name);
    }
    return symbols;
  } catch (const CaseFailure& failure) {
    if (failure.kind() == Failure::out_of_memory) throw;
    return std::nullopt;
  }

  std::unique_ptr<ModuleKernel> find(const KernelSymbol& symbol, const Launch& launch,
                                     const Routine& routine) {
    constexpr std::size_t kMostNamed = 12;
    if (std::unique_ptr<ModuleKernel> kernel = module_->find(symbol.name)) return kernel;
    std::vector<std::string> others(std::min(kernels_.size(), kMostNamed));
    std::ranges::transform(std::span(kernels_).first(others.size()), others.begin(),
                           &KernelSymbol::name);
    refuse(fmt::format(
        "'{}' has no kernel {}{}{}", routine.path, in_quotes(launch.entry),
        others.empty() ? "; a fatbin or a compressed bundle needs the mangled symbol" : "; it has ",
        fmt::join(others, ", ")));
  }

  // A sequence has the worst of each.
  void add_resources(const Counters& more) {
    for (const auto& [name, value] : more) {
      double& worst = resources.try_emplace(name, value).first->second;
      worst = name == "occupancy" ? std::min(worst, value) : std::max(worst, value);
    }
  }

  Stream& stream_;
  Device& device_;
  std::unique_ptr<Module> module_;
  std::string code_hash_;
  std::vector<KernelSymbol> kernels_;  // As far as the code tells.
  std::deque<KernelLaunch> launches_;
  std::unique_ptr<ModuleVariables> variables_;
};

}  // namespace

std::unique_ptr<Callable> bind_kernel(const Binding& binding) {
  return std::make_unique<KernelCall>(binding);
}

}  // namespace gpubench::user_kernel
