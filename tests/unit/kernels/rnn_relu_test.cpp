#include <cmath>
#include <cstring>

#include "kernels/rnn_relu/reference.h"
#include "kernels/rnn_relu/workload.h"
#include "workload_fixture.h"

namespace gpubench::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr auto kDtypes = std::to_array<const char*>({"fp32", "fp16", "bf16"});

Params shape(int steps, int batch, int inputs, int hidden) {
  return {{"seq_len", steps}, {"batch", batch}, {"input_size", inputs}, {"hidden_size", hidden}};
}

std::vector<fs::path> pytorch_files() {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(data_path("rnn-vectors"))) {
    if (entry.path().extension() == ".safetensors") files.push_back(entry.path());
  }
  EXPECT_GE(files.size(), 7);
  return files;
}

class RnnRelu : public OnEachDevice {};

TEST_P(RnnRelu, IsRightAtAwkwardShapes) {
  // Around the GPU's tiles of 16, and the CPU's panels of 32 units and blocks of 4 rows.
  for (const Params& size : {shape(1, 1, 1, 1), shape(3, 5, 17, 15), shape(2, 17, 3, 33),
                             shape(2, 4, 32, 32), shape(3, 2, 35, 67), shape(40, 1, 2, 5)}) {
    for (const char* dtype : kDtypes) {
      Counters counters = verify(rnn::workload(), with(size, {{"dtype", dtype}}));
      EXPECT_EQ(counters["recomputed_outputs"],
                size.real("seq_len") * size.real("batch") * size.real("hidden_size"));
    }
  }
}

TEST_P(RnnRelu, IsRightWithEveryCombinationOfOptions) {
  for (unsigned options = 0; options < 32; ++options) {
    const auto chosen = [&](unsigned bit) { return ((options >> bit) & 1U) != 0; };
    const int hidden = device->info().runs_simt ? 7 : 37;
    verify(rnn::workload(), with(shape(3, 2, chosen(0) ? hidden : 5, hidden),
                                 {{"skip_input", chosen(0)},
                                  {"bidirectional", chosen(1)},
                                  {"bias", chosen(2)},
                                  {"batch_first", chosen(3)},
                                  {"num_layers", chosen(4) ? 2 : 1},
                                  {"dtype", kDtypes.at(options % kDtypes.size())}}));
  }
}

TEST_P(RnnRelu, AgreesWithPyTorch) {
  // FlagGems' tolerances for a kernel that is called directly, but tighter for fp32.
  const std::map<std::string, std::pair<double, double>> absolute_and_relative{
      {"fp32", {1e-5, 1.3e-6}}, {"fp16", {5e-3, 1e-3}}, {"bf16", {3e-2, 0.016}}};
  for (const fs::path& file : pytorch_files()) {
    const double largest = std::ranges::max(Safetensors(file).floats("output"));
    for (const auto& [dtype, tolerance] : absolute_and_relative) {
      SCOPED_TRACE(file.filename().string() + " in " + dtype);
      const Counters counters =
          verify(rnn::workload(), {{"data", file.string()}, {"dtype", dtype}});
      EXPECT_LE(counters.at("max_error_from_expected"),
                tolerance.first + (tolerance.second * largest));
    }
  }
}

// Verification allows a whole unit in the last place, so it would let truncation pass.
TEST_P(RnnRelu, RoundsItsStateToNearest) {
  for (const Dtype dtype : {Dtype::fp16, Dtype::bf16}) {
    const auto step = static_cast<float>(epsilon_of(dtype));
    const FloatTensor exact{{1, 2, 1}, {1 + (0.75F * step), 1 + (0.25F * step)}};
    TempFolder folder;
    const fs::path file =
        folder.write("rnn.safetensors", safetensors_bytes({{"input", {{1, 2, 1}, {0.75, 0.25}}},
                                                           {"h0", {{1, 2, 1}, {1, 1}}},
                                                           {"weight_ih_l0", {{1, 1}, {step}}},
                                                           {"weight_hh_l0", {{1, 1}, {1}}},
                                                           {"output", exact},
                                                           {"h_n", exact}},
                                                          {}));
    Counters counters =
        verify(rnn::workload(), {{"data", file.string()}, {"dtype", std::string(name_of(dtype))}});
    EXPECT_EQ(counters["max_error_from_expected"], step / 4) << name_of(dtype);
  }
}

TEST_P(RnnRelu, AnOutputThatWasNotWrittenIsCaught) {
  for (const char* dtype : kDtypes) {
    EXPECT_THAT(
        complaint_without_a_launch(rnn::workload(), with(shape(2, 2, 3, 5), {{"dtype", dtype}})),
        HasSubstr("unwritten"));
  }
}

GPUBENCH_TEST_ON_EACH_DEVICE(RnnRelu);

TEST(RnnReference, MatchesARecurrenceWorkedOutOnPaper) {
  // Forward:  relu(2 + 0.5 * 4 + 1) = 5, relu(-8 + 2.5 + 1) = 0, relu(6 + 0 + 1) = 7.
  // Backward: relu(3 + 2 * 1) = 5, relu(-4 + 10) = 6, relu(1 + 12) = 13.
  const rnn::Problem problem{
      .size = {.steps = 3, .batch = 1, .inputs = 1, .hidden = 1, .layers = 1, .directions = 2},
      .input = {1, -4, 3},
      .h0 = {4, 1},
      .cells = {{{2}, {0.5}, {0.25}, {0.75}}, {{1}, {2}, {0}, {0}}}};
  const rnn::Outputs outputs = rnn::plain_forward(problem);
  EXPECT_THAT(outputs.layers.back(), ElementsAre(5, 13, 0, 6, 7, 5));
  EXPECT_THAT(outputs.h_n, ElementsAre(7, 13));
}

rnn::Problem generated(const Params& written) {
  return rnn::Problem::generate(
      rnn::Dimensions::from(resolved(rnn::workload(), written, cpu_info())));
}

TEST(RnnReference, GeneratedDataKeepsALongSequenceAliveAndWithinFp16) {
  const std::vector<float> last = rnn::plain_forward(generated(shape(700, 2, 32, 32))).h_n;
  EXPECT_THAT(std::ranges::count(last, 0.0F), testing::AllOf(testing::Gt(16), testing::Lt(48)));
  EXPECT_LT(std::ranges::max(last), 100);
}

TEST(RnnCheck, FindsAnyOneWrongValue) {
  const rnn::Problem problem =
      generated(with(shape(3, 2, 4, 5), {{"num_layers", 2}, {"bidirectional", true}}));
  rnn::Outputs outputs = rnn::plain_forward(problem);
  EXPECT_EQ(rnn::check_steps(problem, outputs, Dtype::fp32), 2 * 3 * 2 * 10);
  for (std::vector<float>* values :
       {&outputs.layers.front(), &outputs.layers.back(), &outputs.h_n}) {
    for (float& value : *values) {
      const float right = value;
      for (const float wrong : {right + 1e-4F, NAN, INFINITY}) {
        value = wrong;
        EXPECT_THROW(rnn::check_steps(problem, outputs, Dtype::fp32), CaseFailure);
      }
      value = right;
    }
  }
}

TEST(RnnCheck, DoesNotAcceptALessPreciseTypeThanWasAskedFor) {
  const rnn::Problem problem = generated(shape(1, 4, 32, 32));
  for (const auto& [used, claimed] :
       {std::pair(Dtype::fp16, Dtype::fp32), std::pair(Dtype::bf16, Dtype::fp16)}) {
    rnn::Outputs outputs = rnn::plain_forward(problem);
    outputs.h_n = outputs.layers[0] = decode(encode(outputs.h_n, used), used);
    EXPECT_NO_THROW(rnn::check_steps(problem, outputs, used));
    EXPECT_THROW(rnn::check_steps(problem, outputs, claimed), CaseFailure);
  }
}

TEST(RnnCheck, OverItsBudgetStillVisitsEveryRowAndEveryUnit) {
  constexpr int kRows = 8;
  constexpr int kUnits = 6;
  const rnn::Problem problem = generated(shape(1, kRows, 3, kUnits));
  const rnn::Outputs right = rnn::plain_forward(problem);
  EXPECT_EQ(rnn::check_steps(problem, right, Dtype::fp32, 1), kRows);
  const auto expect_caught = [&](int first, int stride, int count, float error) {
    rnn::Outputs outputs = right;
    for (int i = 0; i < count; ++i) outputs.h_n[first + (i * stride)] += error;
    outputs.layers[0] = outputs.h_n;
    EXPECT_THROW(rnn::check_steps(problem, outputs, Dtype::fp32, 1), CaseFailure) << first;
  };
  for (int row = 0; row < kRows; ++row) expect_caught(row * kUnits, 1, kUnits, 1);
  for (int unit = 0; unit < kUnits; ++unit) expect_caught(unit, kUnits, kRows, 1);
  for (int place = 0; place < kRows * kUnits; ++place) expect_caught(place, 1, 1, NAN);
}

TEST(RnnCheck, SaysWhereTheDevicesOutputIsWrong) {
  ExposedTrial trial(rnn::workload(), with(shape(3, 2, 4, 5), {{"threads", 1}}));
  trial->verify();
  const float wrong = 77;
  const std::size_t place = (((1 * 2) + 1) * 5) + 3;
  std::memcpy(&trial.buffer_of(sizeof(float) * 3 * 2 * 5)[place * sizeof(float)], &wrong,
              sizeof(wrong));
  EXPECT_THAT(trial.complaint(), HasSubstr("layer 0, step 1, sequence 1, unit 3 is 77"));
}

TEST(RnnWork, FollowsThePublishedFormulas) {
  const auto work = [](const Params& written) {
    return rnn::workload().needs(resolved(rnn::workload(), written, cpu_info()), cpu_info()).work;
  };
  const Work plain = work(with(shape(16, 4, 32, 32), {{"dtype", "fp16"}}));
  EXPECT_EQ(plain.flop_count, 2 * 16 * 4 * 32 * (32 + 32));
  EXPECT_EQ(plain.read_bytes, 2 * ((16 * 4 * 32) + (2 * 32 * 32) + (2 * 32)));
  EXPECT_EQ(plain.written_bytes, 2 * ((16 * 4 * 32) + (4 * 32)));
  // DeepBench: 2 T B H^2 + T B H.
  EXPECT_EQ(work(with(shape(50, 16, 1760, 1760), {{"skip_input", true}})).flop_count,
            (2.0 * 50 * 16 * 1760 * 1760) + (50 * 16 * 1760));
  EXPECT_EQ(work(with(shape(3, 2, 7, 5), {{"num_layers", 2}, {"bidirectional", true}})).flop_count,
            2 * 3 * 2 * 2 * 5 * ((7 + 5) + (10 + 5)));
}

// One of PyTorch's files, to be changed and saved again.
class RnnDataFile : public testing::Test {
 protected:
  RnnDataFile() {
    const Safetensors file(data_path("rnn-vectors/h33_l2_bidir_batchfirst.safetensors"));
    for (const auto& [name, tensor] : file.tensors())
      tensors[name] = {tensor.shape, file.floats(name)};
    metadata = file.metadata();
  }

  Params plan(const Params& written = {}) {
    const fs::path path = folder_.write("rnn.safetensors", safetensors_bytes(tensors, metadata));
    return resolved(rnn::workload(), with(written, {{"data", path.string()}, {"threads", 1}}),
                    cpu_info());
  }
  std::string refusal(const Params& written = {}) {
    return error_from<ParamError>([&] { plan(written); });
  }
  static void verify(const Params& params) {
    const std::unique_ptr<Device> cpu = open_device(cpu_info());
    const std::shared_ptr<Stream> stream = cpu->make_stream();
    rnn::workload().prepare(params, *cpu, *stream)->verify();
  }

  std::map<std::string, FloatTensor> tensors;
  std::map<std::string, std::string> metadata;

 private:
  TempFolder folder_;
};

TEST_F(RnnDataFile, TheTensorsAloneGiveTheShapes) {
  const std::map<std::string, std::string> stated = std::exchange(metadata, {});
  const Params params = plan();
  for (const char* name : {"seq_len", "batch", "input_size", "hidden_size", "num_layers",
                           "bidirectional", "bias", "batch_first", "has_h0"}) {
    EXPECT_EQ(to_text(*params.find(name)), stated.at(name)) << name;
  }
  EXPECT_NO_THROW(verify(params));
}

TEST_F(RnnDataFile, TheSuiteMayRepeatAShapeButNotContradictIt) {
  EXPECT_EQ(plan({{"hidden_size", 33}}), plan());
  EXPECT_EQ(refusal({{"hidden_size", 32}}), "hidden_size is 32 here, but 33 in the data file");
  EXPECT_THAT(refusal({{"batch_first", false}}), HasSubstr("but true in the data file"));
}

TEST_F(RnnDataFile, TensorsThatDoNotFitTogetherAreRefused) {
  const std::map<std::string, FloatTensor> whole = tensors;
  tensors.erase("bias_hh_l1_reverse");
  EXPECT_THAT(refusal(), HasSubstr("no tensor 'bias_hh_l1_reverse'"));
  tensors = whole;
  std::ranges::reverse(tensors["weight_ih_l1"].shape);
  EXPECT_THAT(refusal(), HasSubstr("has shape [66, 33], but the others imply [33, 66]"));
  tensors = whole;
  tensors["weight_ih_l2"] = tensors["weight_ih_l1"];
  EXPECT_THAT(refusal(), HasSubstr("'weight_ih_l2' belongs to no complete layer"));
  tensors = whole;
  tensors["input"].shape.pop_back();
  EXPECT_THAT(refusal(), HasSubstr("needs 3 positive dimensions"));
  tensors = whole;
  tensors["output"].values[4] = NAN;
  EXPECT_THAT(refusal(), HasSubstr("element 4 of 'output' is nan"));
  tensors = whole;
  metadata["nonlinearity"] = "tanh";
  EXPECT_THAT(refusal(), HasSubstr("nonlinearity is 'tanh'"));
}

TEST_F(RnnDataFile, AWrongExpectationFailsEvenInBf16) {
  for (const std::string name : {"h_n", "output"}) {
    tensors[name].values.back() += 0.01F;
    EXPECT_THAT(failure_from(Failure::wrong_result, [&] { verify(plan({{"dtype", "bf16"}})); }),
                HasSubstr("of '" + name + "'"));
  }
}

TEST_F(RnnDataFile, AFileThatChangesAfterPlanningIsNotMeasured) {
  const Params planned = plan();
  tensors["input"].values[0] += 1;
  EXPECT_NE(plan().text("data_hash"), planned.text("data_hash"));
  EXPECT_THAT(failure_from(Failure::input_changed, [&] { verify(planned); }), HasSubstr("changed"));
  fs::remove(planned.text("data"));
  EXPECT_THAT(failure_from(Failure::input_changed, [&] { verify(planned); }),
              HasSubstr("No such file"));
}

}  // namespace
}  // namespace gpubench::test
