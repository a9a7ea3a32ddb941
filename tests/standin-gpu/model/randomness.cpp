#include "model/randomness.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <numbers>

#include "common/error.h"
#include "model/settings.h"

namespace standin {
namespace {

// The file holds the last number taken, in decimal. An empty or missing one gives 1.
uint64_t TakeNumber(const std::string& path) {
  const int file = open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  std::array<char, 32> last{};
  if (file >= 0 && flock(file, LOCK_EX) == 0 && read(file, last.data(), last.size() - 1) >= 0) {
    const uint64_t number = std::strtoull(last.data(), nullptr, 10) + 1;
    const std::string text = std::to_string(number) + '\n';
    if (pwrite(file, text.data(), text.size(), 0) == ssize_t(text.size()) && close(file) == 0) {
      return number;
    }
  }
  Report("cannot update STANDIN_GPU_PROCESS_COUNTER file " + path);
  std::_Exit(2);
}

std::mt19937_64 Mixed(uint64_t seed, uint64_t number) {
  std::seed_seq words{seed, seed >> 32, number, number >> 32};
  return std::mt19937_64(words);
}

double Uniform(std::mt19937_64& generator) { return (generator() >> 11) * 0x1p-53; }

// Written out, because std::normal_distribution differs between standard libraries.
double LogNormal(std::mt19937_64& generator, double spread) {
  if (spread == 0) return 1;
  const double radius = std::sqrt(-2 * std::log(1 - Uniform(generator)));
  return std::exp(spread * radius * std::cos(2 * std::numbers::pi * Uniform(generator)));
}

}  // namespace

Randomness::Randomness() : generator_(GetSettings().seed) {
  const Settings& settings = GetSettings();
  if (settings.process_counter_path.empty()) {
    std::mt19937_64 by_pid = Mixed(settings.seed, getpid());
    process_factor_ = LogNormal(by_pid, settings.process_noise);
  } else {
    generator_ = Mixed(settings.seed, TakeNumber(settings.process_counter_path));
    process_factor_ = LogNormal(generator_, settings.process_noise);
  }
}

double Randomness::DrawUniform() { return Uniform(generator_); }

double Randomness::DrawNoise() {
  return process_factor_ * LogNormal(generator_, GetSettings().noise);
}

}  // namespace standin
