// What Slurm, Flux, Cray PALS and mpirun tell each process that they start.
#pragma once

#include <optional>
#include <string>

#include "core/process.h"

namespace gpubench {

struct Rank {
  int number = 0;
  std::optional<int> total;
  int on_host = 0;
  std::optional<int> ranks_on_host;
  bool one_per_host = false;
  bool has_own_gpus = false;  // The launcher may hide the other ranks' GPUs from it.
  std::string launch;         // The same for the ranks on a host that were started together.
};

// Absent in a process that no launcher started, such as a batch script. Throws InputError.
std::optional<Rank> find_rank();
// For a child that must not take itself for a rank.
void forget_rank(Environment& variables);

// By CUDA_VISIBLE_DEVICES or its kin.
bool are_gpus_masked();
// As for --device. Throws CouldNotTell if the host has too few GPUs for its ranks. A mask does not
// show whether other ranks have the same one, so follow this with claim_gpu.
std::string gpu_for(const Rank& rank, std::size_t visible_gpus);

}  // namespace gpubench
