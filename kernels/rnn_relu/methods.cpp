#include "kernels/rnn_relu/methods.h"

#include <fmt/format.h>

#include <algorithm>

#include "core/environment.h"
#include "kernels/common/vendor_calls.h"
#include "kernels/rnn_relu/cpu_kernel.h"
#include "kernels/rnn_relu/simt_layouts.h"

namespace gpubench::rnn_relu {
namespace {

Products fastest_products(Dtype dtype, const DeviceInfo& device) {
  if (std::ranges::count(device.tensor_core_dtypes, dtype) != 0) return Products::tensor_cores;
  return !device.runs_simt && dtype == Dtype::bf16 && has_bf16_dot() ? Products::bf16_dot
                                                                     : Products::fma;
}

// Empty if it can run.
std::string why_not_ours(const Method& method, const Dimensions& size, Dtype dtype,
                         const DeviceInfo& device) {
  const bool plain = method.impl == Impl::stepwise;
  if (!plain && device.runs_simt == (method.impl == Impl::packed)) {
    return fmt::format("{} is a kernel for {}", name_of(method.impl),
                       device.runs_simt ? "the CPU back end" : "GPUs");
  }
  if (method.products != Products::fma &&
      (plain || method.products != fastest_products(dtype, device))) {
    return fmt::format("{} has no {} for {} on {}", name_of(method.impl), name_of(method.products),
                       name_of(dtype), device.name);
  }
  if (dtype == Dtype::tf32 && method.products == Products::fma) {
    if (fastest_products(dtype, device) == Products::tensor_cores)
      return "tf32 runs only on tensor cores, in the persistent kernels and cuDNN";
    return fmt::format("tf32 needs tensor cores, and this build has no such kernel for {}",
                       device.arch);
  }
  if (method.impl == Impl::persistent_block &&
      !plan_block(size.hidden, method.products, dtype, device)) {
    return fmt::format("one block holds the weights of at most {} units",
                       widest_in_block(method.products, dtype, device));
  }
  if (method.impl == Impl::persistent_grid && !plan_grid(size, method.products, dtype, device)) {
    return fmt::format("{} cannot keep a cooperative grid resident", device.name);
  }
  return "";
}

std::optional<Note> obstacle_to_cudnn(Dtype dtype, const DeviceInfo& device) {
  if (device.backend != "cuda") return Note{"unsupported", "cuDNN runs only on the CUDA back end"};
  if (dtype == Dtype::tf32 && environment("NVIDIA_TF32_OVERRIDE") == "0") {
    return Note{"unsupported", "NVIDIA_TF32_OVERRIDE=0 keeps cuDNN from using tf32"};
  }
  return device.assumed ? std::nullopt : absence_of(VendorLibrary::cudnn, "no_cudnn", device);
}

std::optional<Note> obstacle_to_onednn(const Dimensions& size, const DeviceInfo& device) {
  if (device.runs_simt) return Note{"unsupported", "oneDNN is run only on the CPU back end"};
  if (size.skip_input) return Note{"unsupported", "oneDNN cannot skip the input's projection"};
  return absence_of(VendorLibrary::onednn, "no_onednn", device);
}

}  // namespace

Method Method::from(const Params& params) {
  Method method{.impl = params.choice<Impl>("impl")};
  if (params.has("products")) method.products = params.choice<Products>("products");
  if (params.has("cudnn_algo") && !params.is("cudnn_algo", kAuto)) {
    method.cudnn_algo = params.choice<CudnnAlgo>("cudnn_algo");
  }
  if (params.has("threads")) method.threads = static_cast<int>(params.integer("threads"));
  return method;
}

void resolve_method(Params& params, const DeviceInfo& device) {
  if (!params.is("impl", "cudnn")) params.erase("cudnn_algo");
  if (params.is("impl", "cudnn") || params.is("impl", "onednn")) {
    params.erase("products");
    return;
  }
  const auto dtype = params.choice<Dtype>("dtype");
  const auto method_with = [&](Impl impl) {
    if (!params.is("products", kAuto)) return Method{impl, params.choice<Products>("products")};
    return Method{impl, impl == Impl::stepwise ? Products::fma : fastest_products(dtype, device)};
  };
  const auto can_run = [&](Impl impl) {
    // The cheap tests first, since a plan may have a million cases.
    if (device.runs_simt == (impl == Impl::packed)) return false;
    return why_not_ours(method_with(impl), Dimensions::from(params), dtype, device).empty();
  };
  constexpr std::array kFastestFirst{Impl::packed, Impl::persistent_block, Impl::persistent_grid};
  const auto fastest = [&] {
    const auto* found = std::ranges::find_if(kFastestFirst, can_run);
    return found != kFastestFirst.end() ? *found : Impl::stepwise;
  };
  const Impl impl = params.is("impl", kAuto) ? fastest() : params.choice<Impl>("impl");
  params.set("products", std::string(name_of(method_with(impl).products)));
  params.set("impl", std::string(name_of(impl)));
}

std::optional<Note> obstacle_to(const Method& method, const Dimensions& size, Dtype dtype,
                                const DeviceInfo& device) {
  if (method.impl == Impl::cudnn) return obstacle_to_cudnn(dtype, device);
  if (method.impl == Impl::onednn) return obstacle_to_onednn(size, device);
  std::string why = why_not_ours(method, size, dtype, device);
  if (why.empty()) return std::nullopt;
  return Note{"unsupported", std::move(why)};
}

}  // namespace gpubench::rnn_relu
