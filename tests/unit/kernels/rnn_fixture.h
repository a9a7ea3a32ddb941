#pragma once

#include "kernels/builtin.h"
#include "workload_fixture.h"

namespace gpubench::test {

inline constexpr auto kDtypes = std::to_array<const char*>({"fp32", "fp16", "bf16", "tf32"});

inline Params shape(int steps, int batch, int inputs, int hidden) {
  return {{"seq_len", steps}, {"batch", batch}, {"input_size", inputs}, {"hidden_size", hidden}};
}

inline std::vector<std::filesystem::path> pytorch_files() {
  std::vector<std::filesystem::path> files;
  for (const std::filesystem::directory_entry& entry :
       std::filesystem::directory_iterator(data_path("rnn-vectors"))) {
    if (entry.path().extension() == ".safetensors") files.push_back(entry.path());
  }
  EXPECT_GE(files.size(), 7);
  return files;
}

}  // namespace gpubench::test
