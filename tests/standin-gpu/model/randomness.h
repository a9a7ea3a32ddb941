// The seeded noise of one process.
#pragma once

#include <random>

namespace standin {

class Randomness {
 public:
  // Takes a number from PROCESS_COUNTER, so a process that runs no work must not make one.
  Randomness();

  double DrawUniform();
  // The factor on the next duration: PROCESS_NOISE and NOISE together.
  double DrawNoise();

 private:
  std::mt19937_64 generator_;
  double process_factor_ = 1;
};

}  // namespace standin
