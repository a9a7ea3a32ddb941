#include <cmath>
#include <cstring>

#include "kernels/rnn_relu/reference.h"
#include "rnn_fixture.h"

namespace gpubench::test {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;

TEST(RnnReference, MatchesARecurrenceWorkedOutOnPaper) {
  // Forward:  relu(2 + 0.5 * 4 + 1) = 5, relu(-8 + 2.5 + 1) = 0, relu(6 + 0 + 1) = 7.
  // Backward: relu(3 + 2 * 1) = 5, relu(-4 + 10) = 6, relu(1 + 12) = 13.
  const rnn_relu::Problem problem{
      .size = {.steps = 3, .batch = 1, .inputs = 1, .hidden = 1, .layers = 1, .directions = 2},
      .input = {1, -4, 3},
      .h0 = {4, 1},
      .cells = {{{2}, {0.5}, {0.25}, {0.75}}, {{1}, {2}, {0}, {0}}}};
  const rnn_relu::Outputs outputs = rnn_relu::plain_forward(problem);
  EXPECT_THAT(outputs.layers.back(), ElementsAre(5, 13, 0, 6, 7, 5));
  EXPECT_THAT(outputs.h_n, ElementsAre(7, 13));
}

rnn_relu::Problem generated(const Params& written) {
  return rnn_relu::generate_problem(
      rnn_relu::Dimensions::from(resolved(rnn_relu::workload(), written, cpu_info())), false);
}

TEST(RnnReference, GeneratedDataStaysAliveAndWithinFp16HoweverLongOrDeep) {
  for (const int hidden : {1, 2, 3, 4, 5, 8, 16, 17, 32}) {
    for (const Params& size :
         {shape(2000, 1, 1, hidden), with(shape(40, 1, 3, hidden), {{"num_layers", 40}})}) {
      for (const bool bias : {false, true}) {
        const Params params = with(size, {{"bias", bias}});
        const std::vector<float> output = rnn_relu::plain_forward(generated(params)).layers.back();
        const std::span later = std::span(output).last(output.size() / 2);
        EXPECT_GT(10 * std::ranges::count_if(later, [](float value) { return value > 1e-3; }),
                  later.size())
            << describe(params);
        EXPECT_LT(std::ranges::max(output), 100) << describe(params);
      }
    }
  }
}

TEST(RnnCheck, CatchesADroppedBiasAndAStaleStepInBf16WithAnyLeeway) {
  constexpr int kHidden = 512;
  rnn_relu::Problem problem = generated(shape(3, 1, kHidden, kHidden));
  problem.round_to(Dtype::bf16);
  const rnn_relu::Leeway widest{.rounds_partial_sums = true};
  const rnn_relu::Outputs right = rnn_relu::plain_forward(problem);
  EXPECT_NO_THROW(rnn_relu::check_steps(problem, right, Dtype::bf16));

  rnn_relu::Problem without = problem;
  std::ranges::fill(without.cells[0].recurrent_bias, 0);
  EXPECT_THROW(
      rnn_relu::check_steps(problem, rnn_relu::plain_forward(without), Dtype::bf16, widest),
      CaseFailure);

  // The last step starts from the first one's state.
  rnn_relu::Problem skipping = problem;
  skipping.size.steps = 2;
  skipping.input.erase(skipping.input.begin() + kHidden, skipping.input.end() - kHidden);
  rnn_relu::Outputs stale = right;
  stale.h_n = rnn_relu::plain_forward(skipping).h_n;
  std::ranges::copy(stale.h_n, stale.layers[0].end() - kHidden);
  EXPECT_THROW(rnn_relu::check_steps(problem, stale, Dtype::bf16, widest), CaseFailure);
}

TEST(RnnCheck, FindsAnyOneWrongValue) {
  const rnn_relu::Problem problem =
      generated(with(shape(3, 2, 4, 5), {{"num_layers", 2}, {"bidirectional", true}}));
  rnn_relu::Outputs outputs = rnn_relu::plain_forward(problem);
  EXPECT_EQ(rnn_relu::check_steps(problem, outputs, Dtype::fp32), 2 * 3 * 2 * 10);
  for (std::vector<float>* values :
       {&outputs.layers.front(), &outputs.layers.back(), &outputs.h_n}) {
    for (float& value : *values) {
      const float right = value;
      for (const float wrong : {right + 1e-4F, NAN, INFINITY}) {
        value = wrong;
        EXPECT_THROW(rnn_relu::check_steps(problem, outputs, Dtype::fp32), CaseFailure);
      }
      value = right;
    }
  }
}

TEST(RnnCheck, DoesNotAcceptALessPreciseTypeThanWasAskedFor) {
  const rnn_relu::Problem problem = generated(shape(1, 4, 32, 32));
  for (const auto& [used, claimed] :
       {std::pair(Dtype::fp16, Dtype::fp32), std::pair(Dtype::tf32, Dtype::fp32),
        std::pair(Dtype::bf16, Dtype::fp16)}) {
    rnn_relu::Outputs outputs = rnn_relu::plain_forward(problem);
    outputs.h_n = outputs.layers[0] = decode(encode(outputs.h_n, used), used);
    EXPECT_NO_THROW(rnn_relu::check_steps(problem, outputs, used));
    EXPECT_THROW(rnn_relu::check_steps(problem, outputs, claimed), CaseFailure);
  }
}

TEST(RnnCheck, OverItsBudgetStillVisitsEveryRowAndEveryUnit) {
  constexpr int kRows = 8;
  constexpr int kUnits = 6;
  const rnn_relu::Problem problem = generated(shape(1, kRows, 3, kUnits));
  const rnn_relu::Outputs right = rnn_relu::plain_forward(problem);
  EXPECT_EQ(rnn_relu::check_steps(problem, right, Dtype::fp32, {}, 1), kRows);
  const auto expect_caught = [&](int first, int stride, int count, float error) {
    rnn_relu::Outputs outputs = right;
    for (int i = 0; i < count; ++i) outputs.h_n[first + (i * stride)] += error;
    outputs.layers[0] = outputs.h_n;
    EXPECT_THROW(rnn_relu::check_steps(problem, outputs, Dtype::fp32, {}, 1), CaseFailure) << first;
  };
  for (int row = 0; row < kRows; ++row) expect_caught(row * kUnits, 1, kUnits, 1);
  for (int unit = 0; unit < kUnits; ++unit) expect_caught(unit, kUnits, kRows, 1);
  for (int place = 0; place < kRows * kUnits; ++place) expect_caught(place, 1, 1, NAN);
}

TEST(RnnCheck, SaysWhereTheDevicesOutputIsWrong) {
  ExposedTrial trial(rnn_relu::workload(), with(shape(3, 2, 4, 5), {{"threads", 1}}));
  trial->verify();
  const float wrong = 77;
  const std::size_t place = (((1 * 2) + 1) * 5) + 3;
  std::memcpy(&trial.buffer_of(sizeof(float) * 3 * 2 * 5)[place * sizeof(float)], &wrong,
              sizeof(wrong));
  EXPECT_THAT(trial.complaint(), HasSubstr("layer 0, step 1, sequence 1, unit 3 is 77"));
}

TEST(RnnWork, FollowsThePublishedFormulas) {
  const auto work = [](const Params& written) {
    return rnn_relu::workload()
        .needs(resolved(rnn_relu::workload(), written, cpu_info()), cpu_info())
        .work;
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
    return resolved(rnn_relu::workload(), with(written, {{"data", path.string()}, {"threads", 1}}),
                    cpu_info());
  }
  std::string refusal(const Params& written = {}) {
    return error_from<ParamError>([&] { plan(written); });
  }
  static void verify(const Params& params) {
    const std::unique_ptr<Device> cpu = open_device(cpu_info());
    const std::shared_ptr<Stream> stream = cpu->make_stream();
    rnn_relu::workload().prepare(params, *cpu, *stream)->verify();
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
  tensors["input"].shape.push_back(1);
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
