#include "run/launcher.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <utility>

#include "core/enum_names.h"
#include "core/environment.h"
#include "core/files.h"
#include "device/visibility_masks.h"

namespace gpubench {
namespace {

// The names of its variables. One that it lacks is empty.
struct Launcher {
  const char* on_host = "";
  const char* number = "";
  const char* total = "";
  const char* ranks_on_host = "";
  std::array<const char*, 2> launch{"", ""};
};

constexpr Launcher kOpenMpi{.on_host = "OMPI_COMM_WORLD_LOCAL_RANK",
                            .number = "OMPI_COMM_WORLD_RANK",
                            .total = "OMPI_COMM_WORLD_SIZE",
                            .ranks_on_host = "OMPI_COMM_WORLD_LOCAL_SIZE",
                            .launch = {"PMIX_NAMESPACE", ""}};
constexpr Launcher kHydra{.on_host = "MPI_LOCALRANKID",
                          .number = "PMI_RANK",
                          .total = "PMI_SIZE",
                          .ranks_on_host = "MPI_LOCALNRANKS"};
// A job's id is unique only within its instance of Flux. A batch script has none of these.
constexpr Launcher kFlux{.on_host = "FLUX_TASK_LOCAL_ID",
                         .number = "FLUX_TASK_RANK",
                         .total = "FLUX_JOB_SIZE",
                         .launch = {"FLUX_JOB_ID", "FLUX_URI"}};
constexpr Launcher kPals{.on_host = "PALS_LOCAL_RANKID",
                         .number = "PALS_RANKID",
                         .ranks_on_host = "PALS_LOCAL_SIZE",
                         .launch = {"PALS_APID", ""}};
constexpr Launcher kSlurm{.on_host = "SLURM_LOCALID",
                          .number = "SLURM_PROCID",
                          .total = "SLURM_STEP_NUM_TASKS",
                          .launch = {"SLURM_JOB_ID", "SLURM_STEP_ID"}};

std::optional<int> count_in(const char* variable) {
  const std::optional<std::string> text = environment(variable);
  if (!text) return std::nullopt;
  const int number = leading_number(*text, -1);
  if (number < 0 || std::to_string(number) != *text) {
    throw InputError({variable}, "expected a whole number, found " + in_quotes(*text));
  }
  return number;
}

// With the time at which it started, since ids are reused.
std::string name_parent_process() {
  constexpr std::size_t kStartTime = 20;  // Counted from the end of the command's name.
  const std::string status = read_line(fmt::format("/proc/{}/stat", getppid())).value_or("");
  const std::vector<std::string> fields = split(status.substr(status.rfind(')') + 1), ' ');
  return fmt::format("{} {}", getppid(), fields.size() > kStartTime ? fields[kStartTime] : "");
}

std::optional<Rank> read_rank(const Launcher& launcher) {
  const std::optional<int> on_host = count_in(launcher.on_host);
  if (!on_host) return std::nullopt;
  const std::optional<int> ranks_on_host = count_in(launcher.ranks_on_host);
  const auto [job, part] = launcher.launch;
  return Rank{.number = count_in(launcher.number).value_or(*on_host),
              .total = count_in(launcher.total),
              .on_host = *on_host,
              .ranks_on_host = ranks_on_host,
              .one_per_host = ranks_on_host == 1,
              .launch = environment(job).value_or(name_parent_process()) + " " +
                        environment(part).value_or("")};
}

// Slurm writes the tasks on each node as "8(x63),7".
void read_tasks_per_node(Rank& rank) {
  const std::optional<std::string> list = environment("SLURM_STEP_TASKS_PER_NODE");
  if (!list) return;
  std::int64_t node = count_in("SLURM_NODEID").value_or(0);
  rank.one_per_host = true;
  for (const std::string& part : split(*list, ',')) {
    const std::size_t mark = part.find("(x");
    if (node >= 0) rank.ranks_on_host = leading_number(part, -1);
    node -= mark == std::string::npos ? 1 : leading_number(part.substr(mark + 2), -1);
    rank.one_per_host = rank.one_per_host && leading_number(part, -1) == 1;
  }
}

// Slurm 23.11 replaced the variables for GPUs with lists for all resources, such as
// "gres/gpu:verbose,per_task:1+gres/nic:closest" and "cpu=4,gres/gpu:a100=1".
bool does_slurm_bind_gpus() {
  std::optional<std::string> binding = environment("SLURM_GPU_BIND");
  for (const std::string& entry : split(environment("SLURM_TRES_BIND").value_or(""), '+')) {
    if (entry.starts_with("gres/gpu:")) binding = entry;
  }
  if (binding) return !binding->ends_with("none");
  return environment("SLURM_GPUS_PER_TASK") ||
         std::ranges::any_of(
             split(environment("SLURM_TRES_PER_TASK").value_or(""), ','),
             [](const std::string& entry) { return glob_matches("gres[/:]gpu[:=]*", entry); });
}

std::optional<Rank> find_slurm_rank() {
  // A batch script and salloc's shell have a task's variables too. The steps of srun are numbered
  // from 0, and the special ones from 2^32 down.
  const std::optional<std::string> step = environment("SLURM_STEP_ID");
  if (step ? leading_number(*step, -1) < 0 : environment("ENVIRONMENT") == "BATCH")
    return std::nullopt;
  std::optional<Rank> rank = read_rank(kSlurm);
  if (!rank) return std::nullopt;
  if (!rank->total) rank->total = count_in("SLURM_NTASKS");
  rank->has_own_gpus = does_slurm_bind_gpus();
  read_tasks_per_node(*rank);
  return rank;
}

std::optional<Rank> find_flux_rank() {
  std::optional<Rank> rank = read_rank(kFlux);
  if (!rank) return std::nullopt;
  rank->one_per_host = rank->total && rank->total == count_in("FLUX_JOB_NNODES");
  // The mask is the job's, or with gpu-affinity=per-task the rank's, and nothing says which.
  rank->has_own_gpus = are_gpus_masked();
  return rank;
}

std::optional<Rank> find_pals_rank() {
  std::optional<Rank> rank = read_rank(kPals);
  // PALS gives no total, unless it also serves Cray's PMI.
  if (rank && count_in("PMI_RANK") == rank->number) rank->total = count_in("PMI_SIZE");
  return rank;
}

}  // namespace

// A launcher's ranks inherit the variables of any that it runs under, so the inner one must win.
std::optional<Rank> find_rank() {
  // mpirun may run in a task of Flux, or may have started Flux. The outer has one rank on a host.
  std::optional<Rank> flux = find_flux_rank();
  if (flux && !flux->one_per_host) return flux;
  if (std::optional<Rank> rank = read_rank(kOpenMpi)) return rank;
  // Scripts under other launchers set MPI_LOCALRANKID alone, for Intel's libraries.
  std::optional<Rank> hydra = read_rank(kHydra);
  if (hydra && environment(kHydra.number)) return hydra;
  if (flux) return flux;
  // On a Cray, srun sets the variables of PALS too, but for that count.
  std::optional<Rank> pals = find_pals_rank();
  if (pals && pals->ranks_on_host) return pals;
  if (std::optional<Rank> rank = find_slurm_rank()) return rank;
  return pals ? pals : hydra;
}

void forget_rank(Environment& variables) {
  for (const Launcher& launcher : {kOpenMpi, kHydra, kFlux, kPals, kSlurm}) {
    variables.erase(launcher.on_host);
    variables.erase(launcher.number);
  }
}

bool are_gpus_masked() {
  return std::ranges::any_of(kVisibilityMasks, [](const VisibilityMask& mask) {
    return environment(mask.variable).value_or("all") != "all";
  });
}

std::string gpu_for(const Rank& rank, std::size_t visible_gpus) {
  if (are_gpus_masked() && visible_gpus == 1) return "gpu:0";
  if (rank.has_own_gpus && visible_gpus > 0)
    return fmt::format("gpu:{}", rank.on_host % visible_gpus);
  if (std::cmp_less(rank.on_host, visible_gpus)) return fmt::format("gpu:{}", rank.on_host);
  throw CouldNotTell(fmt::format(
      "rank {} is number {} on this host, which shows it only {}; start fewer ranks, or "
      "choose with --device",
      rank.number, rank.on_host, counted(visible_gpus, "GPU")));
}

}  // namespace gpubench
