// Random values survive being written and read. The seeds are fixed.
#include <fmt/format.h>

#include <bit>
#include <cmath>
#include <random>

#include "formats/model_fields.h"
#include "formats/reading.h"
#include "workload/roles.h"

namespace gpubench::test {
namespace {

class RandomValues {
 public:
  explicit RandomValues(unsigned seed) : bits_(seed) {}

  template <typename T>
  T any() {
    T value{};
    if constexpr (HasFields<T>) {
      const auto fill = [this](const auto&... each) {
        ((each.value = this->any<std::remove_reference_t<decltype(each.value)>>()), ...);
      };
      kFields<T>(fill, value);
    } else if constexpr (IsOptional<T>) {
      if (any<bool>()) value = any<typename T::value_type>();
    } else if constexpr (NamedEnum<T>) {
      value = static_cast<T>(below(kEnumNames<T>.size()));
    } else if constexpr (std::same_as<T, bool>) {
      value = below(2) == 0;
    } else if constexpr (std::integral<T>) {
      value = static_cast<T>(bits_());
    } else if constexpr (std::same_as<T, double>) {
      value = finite();
    } else if constexpr (std::same_as<T, std::string>) {
      constexpr auto kPieces =
          names("a", "\"", "\\", "\n", "\x01", "],", "NaN", "\u00e9", "\U0001F600");
      while (below(4) != 0) value += kPieces.at(below(kPieces.size()));
    } else if constexpr (std::same_as<T, Code>) {
      value = Code::read(any<bool>() ? "from_a_later_release" : "mig");
    } else if constexpr (std::same_as<T, Params>) {
      for (const Value& each : {Value(any<bool>()), Value(any<std::int64_t>()),
                                Value(any<double>()), Value(any<std::string>())}) {
        value.set(any<std::string>(), each);
      }
    } else if constexpr (KeyedByText<T>) {
      while (any<bool>()) value[any<std::string>()] = any<typename T::mapped_type>();
    } else {
      while (any<bool>()) value.push_back(any<typename T::value_type>());
    }
    return value;
  }

  std::size_t below(std::size_t limit) { return bits_() % limit; }
  double positive() { return std::exp(std::uniform_real_distribution(-30.0, 0.0)(bits_)); }

 private:
  double finite() {
    const auto value = std::bit_cast<double>(bits_());
    return !std::isfinite(value) || below(4) == 0 ? -1.0 * static_cast<double>(below(3)) : value;
  }

  std::mt19937_64 bits_;
};

// Bit for bit, and without the writer.
template <typename T>
std::string exactly(const T& value) {
  std::string text;
  if constexpr (HasFields<T>) {
    const auto spell = [&](const auto&... each) { ((text += exactly(each.value) + ","), ...); };
    kFields<T>(spell, value);
  } else if constexpr (IsOptional<T>) {
    text = value ? exactly(*value) : "absent";
  } else if constexpr (std::same_as<T, double>) {
    text = fmt::format("{:a}", value);
  } else if constexpr (std::same_as<T, KernelTotals::value_type>) {
    text = value.first + exactly(value.second);
  } else if constexpr (std::ranges::range<T> && !std::same_as<T, std::string>) {
    for (const auto& item : value) text += exactly(item) + ";";
  } else {
    text = testing::PrintToString(value);
  }
  return text;
}

Results random_results(RandomValues& random) {
  Results results{.context = random.any<Context>(), .complete = random.any<bool>()};
  results.context.tool = results.context.date = "";
  results.context.shard.reset();
  results.plan.devices = {random.any<DeviceInfo>()};
  // With a random clock, reading might withhold the times as impossible.
  results.plan.devices[0].max_clock_hz = results.plan.devices[0].rated_clock_hz = 0;
  for (int index = 0; index < 3; ++index) {
    results.plan.cases.push_back(
        {.id = random.any<std::string>() + std::to_string(index),
         .benchmark = "b" + random.any<std::string>(),
         .entry = random.below(9),
         .requested = random.any<Params>(),
         .params = random.any<Params>(),
         .substitutions = random.any<std::vector<Substitution>>(),
         .measure = {.cache = random.any<CacheState>(), .max_time = random.positive()},
         .required = random.any<bool>(),
         .threshold = random.positive(),
         .tunable = random.any<std::vector<std::string>>(),
         .warnings = random.any<std::vector<Note>>(),
         .work = {.read_bytes = random.positive() * 1e-9,
                  .convention = random.any<ByteConvention>()}});
    auto round = random.any<Round>();
    round.samples = {random.positive(), random.positive()};
    round.throttled = {1};
    if (round.turns) round.turns = {round.turns->id, round.samples, random.positive()};
    for (auto* amount :
         {&round.host_seconds, &round.first_call_seconds, &round.clock_hz, &round.joules}) {
      if (*amount) *amount = random.positive();
    }
    for (auto& [name, time] : round.kernels) time = {random.positive(), random.positive()};
    round.method.launches_per_sample = 1;
    round.calibration.tick = random.positive();
    results.measurements.push_back({.rounds = {round}, .counters = {{"n", random.any<double>()}}});
  }
  attach_schemas(results.plan, builtin_workloads());
  return results;
}

void expect_same_case(const Case& read, const Case& written) {
  EXPECT_EQ(read.id, written.id);
  EXPECT_EQ(read.params, written.params);
  EXPECT_EQ(read.warnings, written.warnings);
  EXPECT_EQ(read.threshold, written.threshold);
  EXPECT_EQ(read.measure.max_time, written.measure.max_time);
  EXPECT_EQ(read.work.counted_bytes(), written.work.counted_bytes());
}

TEST(RoundTrip, RandomResultsComeBackExactly) {
  for (unsigned seed = 0; seed < 100 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    RandomValues random(seed);
    const Results written = random_results(random);
    const Results read = results_of(json_of(written));
    ASSERT_EQ(json_of(read), json_of(written));
    EXPECT_EQ(exactly(read.context), exactly(written.context));
    EXPECT_EQ(exactly(read.plan.devices), exactly(written.plan.devices));
    for (std::size_t index = 0; index < written.plan.cases.size(); ++index) {
      expect_same_case(read.plan.cases[index], written.plan.cases[index]);
      EXPECT_EQ(exactly(read.measurements[index].rounds),
                exactly(written.measurements[index].rounds));
    }
  }
}

}  // namespace
}  // namespace gpubench::test
