// Every kernel of ours, on each device that can run it.
#include "kernels/rnn_relu/simt_layouts.h"
#include "rnn_fixture.h"

namespace gpubench::test {
namespace {

using testing::HasSubstr;

class RnnRelu : public OnEachDevice {
 protected:
  // `written` with each implementation, dtype and kind of product that can run it here.
  std::vector<Params> ways(const Params& written, std::span<const char* const> dtypes = kDtypes) {
    std::vector<Params> all;
    for (const char* dtype : dtypes) {
      for (const char* impl : {"stepwise", "persistent_block", "persistent_grid", "packed"}) {
        for (const std::string_view products : kEnumNames<rnn_relu::Products>) {
          const Params params = with(
              written, {{"dtype", dtype}, {"impl", impl}, {"products", std::string(products)}});
          const DeviceInfo& info = device->info();
          if (!rnn_relu::workload()
                   .needs(resolved(rnn_relu::workload(), params, info), info)
                   .obstacle)
            all.push_back(params);
        }
      }
    }
    return all;
  }
};

TEST_P(RnnRelu, IsRightAtAwkwardShapes) {
  // Around each kernel's tiles, bands and widths.
  for (const Params& size :
       {shape(1, 1, 1, 1), shape(3, 5, 17, 15), shape(2, 17, 8, 33), shape(2, 4, 32, 32),
        shape(2, 11, 72, 67), shape(2, 2, 40, 130), shape(70, 1, 8, 5)}) {
    const std::vector<Params> all = ways(with(size, {{"has_h0", true}}));
    EXPECT_GE(all.size(), 3);
    for (const Params& params : all) {
      EXPECT_EQ(verify(rnn_relu::workload(), params)["recomputed_outputs"],
                size.real("seq_len") * size.real("batch") * size.real("hidden_size"));
    }
  }
}

TEST_P(RnnRelu, IsRightInTheWidestBlocks) {
  const DeviceInfo& info = device->info();
  for (const Params& way : ways({{"hidden_size", 129}})) {
    // SYCL takes seconds to compile each, and the plain kernel's dtypes differ only in their loads.
    if (!way.is("impl", "persistent_block") ||
        (way.is("products", "fma") && !way.is("dtype", "fp32")))
      continue;
    const int widest = rnn_relu::widest_in_block(way.choice<rnn_relu::Products>("products"),
                                                 way.choice<Dtype>("dtype"), info);
    const bool skips = way.is("dtype", "bf16");
    verify(rnn_relu::workload(), with(with(way, shape(2, 2, skips ? widest : 8, widest)),
                                      {{"has_h0", true}, {"skip_input", skips}}));
  }
}

// Twelve rounds take every group of a burst, and start another.
TEST_P(RnnRelu, IsRightOverManyRoundsOnMatrixCores) {
  const int hidden = device->info().warp_size == 64 ? (11 * 128) + 8 : (11 * 256) + 8;
  const Params written =
      with(shape(1, 1, hidden, hidden), {{"skip_input", true}, {"has_h0", true}});
  for (const Params& params : ways(written, std::span(kDtypes).subspan(1, 1))) {
    if (params.is("products", "tensor_cores")) verify(rnn_relu::workload(), params);
  }
}

// The input is loaded several steps at a time, by another thread if the projection is fused.
TEST_P(RnnRelu, IsRightAtEveryLengthAroundTheStepsThatAreLoadedAhead) {
  for (const int steps : {3, 4, 5, 7, 8, 9, 16, 17}) {
    for (const int inputs : {5, 33}) {
      const Params written = with(shape(steps, 2, inputs, 9), {{"bidirectional", true}});
      for (const Params& params : ways(written, std::span(kDtypes).first(2))) {
        if (params.is("impl", "persistent_block")) verify(rnn_relu::workload(), params);
      }
    }
  }
}

TEST_P(RnnRelu, IsRightWithEveryCombinationOfOptions) {
  for (unsigned options = 0; options < 32; ++options) {
    const auto chosen = [&](unsigned bit) { return ((options >> bit) & 1U) != 0; };
    const int hidden = device->info().runs_simt ? 12 : 37;
    const Params written =
        with(shape(3, 2, chosen(0) ? hidden : 8, hidden), {{"skip_input", chosen(0)},
                                                           {"bidirectional", chosen(1)},
                                                           {"bias", chosen(2)},
                                                           {"batch_first", chosen(3)},
                                                           {"num_layers", chosen(4) ? 2 : 1},
                                                           {"has_h0", options % 5 != 0}});
    for (const Params& params : ways(written, std::span(kDtypes).subspan(options % 3, 1))) {
      verify(rnn_relu::workload(), params);
    }
  }
}

TEST_P(RnnRelu, AgreesWithPyTorch) {
  // FlagGems' tolerances for a kernel that is called directly, but tighter for fp32.
  const std::map<std::string, std::pair<double, double>> absolute_and_relative{
      {"fp32", {1e-5, 1.3e-6}},
      {"fp16", {5e-3, 1e-3}},
      {"tf32", {5e-3, 1e-3}},
      {"bf16", {3e-2, 0.016}}};
  for (const std::filesystem::path& file : pytorch_files()) {
    const double largest = std::ranges::max(Safetensors(file).floats("output"));
    for (const Params& params : ways({{"data", file.string()}})) {
      const auto [absolute, relative] = absolute_and_relative.at(params.text("dtype"));
      // The order of a sum depends on how many rows a thread has.
      for (const int threads : thread_counts()) {
        Counters counters =
            prepare(rnn_relu::workload(), with(params, {{"threads", threads}}))->verify();
        EXPECT_LE(counters["max_error_from_expected"], absolute + (relative * largest))
            << describe(params);
      }
    }
  }
}

// Verification allows a whole unit in the last place, so it would let truncation pass.
TEST_P(RnnRelu, RoundsItsStateToNearest) {
  for (const char* dtype : {"fp16", "bf16"}) {
    const auto step = static_cast<float>(epsilon_of(parse_enum<Dtype>(dtype, "dtype")));
    const FloatTensor exact{{1, 2, 1}, {1 + (0.75F * step), 1 + (0.25F * step)}};
    TempFolder folder;
    const std::filesystem::path file =
        folder.write("rnn.safetensors", safetensors_bytes({{"input", {{1, 2, 1}, {0.75, 0.25}}},
                                                           {"h0", {{1, 2, 1}, {1, 1}}},
                                                           {"weight_ih_l0", {{1, 1}, {step}}},
                                                           {"weight_hh_l0", {{1, 1}, {1}}},
                                                           {"output", exact},
                                                           {"h_n", exact}},
                                                          {}));
    for (const Params& params : ways({{"data", file.string()}}, {&dtype, 1})) {
      EXPECT_EQ(verify(rnn_relu::workload(), params)["max_error_from_expected"], step / 4)
          << describe(params);
    }
  }
}

TEST_P(RnnRelu, LosesASubnormalWeightOnlyWhereTheMatrixCoresDo) {
  const FloatTensor exact{{1, 1, 1}, {0x1p-5}};
  TempFolder folder;
  const std::filesystem::path file =
      folder.write("rnn.safetensors", safetensors_bytes({{"input", {{1, 1, 1}, {0x1p10}}},
                                                         {"weight_ih_l0", {{1, 1}, {0x1p-15}}},
                                                         {"weight_hh_l0", {{1, 1}, {0}}},
                                                         {"output", exact},
                                                         {"h_n", exact}},
                                                        {}));
  for (const Params& params : ways({{"data", file.string()}}, std::span(kDtypes).subspan(1, 1))) {
    const bool may_flush = device->info().arch == "gfx90a" && params.is("products", "tensor_cores");
    EXPECT_LE(verify(rnn_relu::workload(), params)["max_error_from_expected"],
              may_flush ? 0x1p-5 : 0)
        << describe(params);
  }
}

TEST_P(RnnRelu, NeitherAnOverflowNorTinyValuesHideAnError) {
  TempFolder folder;
  const auto params = [&](float input, float weight, float answer, const char* dtype) -> Params {
    const FloatTensor stated{{1, 1, 1}, {answer}};
    const std::string bytes = safetensors_bytes({{"input", {{1, 1, 1}, {input}}},
                                                 {"weight_ih_l0", {{1, 1}, {weight}}},
                                                 {"weight_hh_l0", {{1, 1}, {0}}},
                                                 {"output", stated},
                                                 {"h_n", stated}},
                                                {});
    return {{"data", folder.write(std::string(dtype) + ".safetensors", bytes).string()},
            {"dtype", dtype}};
  };
  const auto complaint = [&](Failure kind, const Params& written) {
    return failure_from(kind, [&] { prepare(rnn_relu::workload(), written)->verify(); });
  };
  EXPECT_THAT(complaint(Failure::declined, params(1e5F, -1, 0, "fp16")),
              HasSubstr("too large for fp16"));
  EXPECT_THAT(complaint(Failure::wrong_result, params(1e-9F, 1, 0, "fp32")),
              HasSubstr("file expects 0"));
}

TEST_P(RnnRelu, AnOutputThatWasNotWrittenIsCaught) {
  for (const Params& params : ways(shape(2, 2, 3, 5))) {
    EXPECT_THAT(complaint_without_a_launch(rnn_relu::workload(), params), HasSubstr("unwritten"));
  }
}

GPUBENCH_TEST_ON_EACH_DEVICE(RnnRelu);

class RnnPacked : public OnEachDevice {};

// Too large for a core's cache, so the threads share each step. The rows need two projections.
TEST_P(RnnPacked, IsRightWhenThreadsShareTheUnits) {
  for (const char* dtype : {"fp32", "bf16"}) {
    verify(rnn_relu::workload(),
           with(shape(15, 19, 3, 520), {{"dtype", dtype}, {"has_h0", true}, {"impl", "packed"}}));
  }
}

TEST_P(RnnPacked, SaysHowManyOfItsThreadsItUsed) {
  const auto used = [&](const Params& size) {
    const Params params = with(size, {{"impl", "packed"}, {"threads", 2}});
    return prepare(rnn_relu::workload(), params)->verify()["threads_used"];
  };
  EXPECT_EQ(used(shape(16, 4, 32, 32)), 1);
  EXPECT_EQ(used(shape(32, 8, 64, 64)), 2);
}

INSTANTIATE_TEST_SUITE_P(Cpu, RnnPacked,
                         testing::Values(hwy::SupportedAndGeneratedTargets().front()),
                         OnEachDevice::name);

TEST(RnnGrid, HoldsDeepBenchsWeightsOnAnH100AndReadsTheStateOnce) {
  const DeviceInfo h100{
      .warp_size = 32, .processors = 132, .shared_bytes = 227 << 10U, .has_grid_barrier = true};
  for (const std::int64_t hidden : {1760, 2048, 2560}) {
    for (const std::int64_t batch : {16, 32, 64, 128}) {
      for (const auto& [products, dtype] :
           {std::pair(rnn_relu::Products::fma, Dtype::fp32),
            std::pair(rnn_relu::Products::tensor_cores, Dtype::fp16)}) {
        const auto [layout, weights, launch, bytes] =
            rnn_relu::plan_grid({.batch = batch, .hidden = hidden, .directions = 1}, products,
                                dtype, h100)
                .value_or(rnn_relu::GridPlan{});
        EXPECT_GE(layout.held_rounds * 256, hidden);
        EXPECT_LE(weights.rows, dtype == Dtype::fp32 ? rnn_relu::fma_units_at_once(4)
                                                     : rnn_relu::kMatrixUnitsAtOnce);
        EXPECT_THAT(launch.blocks, testing::AllOf(testing::Ge(100), testing::Le(132)));
        EXPECT_LE(launch.shared_bytes, h100.shared_bytes);
      }
    }
  }
}

}  // namespace
}  // namespace gpubench::test
