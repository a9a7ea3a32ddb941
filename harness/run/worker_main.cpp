#include <fcntl.h>
#include <fmt/format.h>
#include <sys/prctl.h>
#include <sys/stat.h>

#include <algorithm>

#include "backends/backends.h"
#include "core/heartbeat.h"
#include "device/vendor_libraries.h"
#include "measure/burn_in.h"
#include "run/host_threads.h"
#include "run/interruption.h"
#include "run/protocol.h"
#include "run/worker.h"

namespace gpubench {
namespace {

class Server {
 public:
  explicit Server(Workloads workloads) : workloads_(workloads) {}

  void serve() {
    while (!channel_.closed()) {
      const std::optional<std::string> line = channel_.receive(-1);
      if (!line) continue;
      try {
        const JsonReader message(*line, JsonRules::strict);
        carry_out(message.top());
      } catch (const CaseFailure& failure) {
        give_up(failure.kind(), failure.what());
      } catch (const std::bad_alloc&) {
        give_up(Failure::out_of_memory, "out of host memory");
      } catch (const std::exception& error) {
        give_up(Failure::crash, error.what());
      }
    }
  }

 private:
  void carry_out(const JsonValue& message) {
    switch (message.at("order").as<Order>()) {
      case Order::list:
        answer(list_backend(message.text_at("with")));
        break;
      case Order::open:
        session_ =
            std::make_unique<DeviceSession>(open_device(message.at("with").as<DeviceInfo>()));
        answer(true);
        break;
      case Order::measure:
        answer(measure(message.at("with").as<RoundRequest>()));
        break;
      case Order::compile:
        compile(message.at("with").as<CaseOnDevice>());
        answer(true);
        break;
      case Order::check_timers:
        answer(check_timers(*session_, message.at("with").as<std::vector<TimerKind>>()));
        break;
      case Order::describe_library: {
        const auto query = message.at("with").as<LibraryQuery>();
        const auto library = find_enum<VendorLibrary>(query.name);
        if (!library) throw CaseFailure(Failure::crash, "there is no such library");
        answer(describe_library(*library, query.device));
      }
    }
  }

  void answer(const auto& value) const { channel_.send(json_object(field("answer", value))); }

  void compile(const CaseOnDevice& request) {
    const HeartbeatListener listener(0.1, [this] {
      channel_.send("{}");
      // Unwinding stops the compiler, and removes its files.
      if (!channel_.receive(0) && channel_.closed()) throw Interrupted();
    });
    const RoundRequest& round = request.round;
    if (!round.recipe) return;
    define(find_workload(workloads_, round.workload), *round.recipe, round)
        .precompile(round.params, request.device);
  }

  RoundReport measure(const RoundRequest& request) {
    const HeartbeatListener listener(
        std::min(request.settings.timeout / 20, 0.1), [this] { channel_.send("{}"); },
        [this] { channel_.send(R"({"long_step":true})"); });
    const Workload& workload = find_workload(workloads_, request.workload);
    if (request.soak_seconds) return {.soak = burn_in(*session_, workload, *request.soak_seconds)};
    return measure_case(
        *session_, request.recipe ? define(workload, *request.recipe, request) : workload, request,
        [this](const auto& keep_busy) { wait_at_barrier(keep_busy); },
        [this](const TurnReport& report) { return await_turn(report); });
  }

  void wait_at_barrier(const std::function<void()>& keep_busy) {
    const TurnReport blank;
    channel_.send(json_object(field("waiting", blank)));
    while (!channel_.receive(0)) {
      if (channel_.closed()) _exit(0);
      keep_busy();
    }
  }

  std::optional<TurnOrder> await_turn(const TurnReport& report) {
    channel_.send(json_object(field("waiting", report)));
    std::optional<std::string> line;
    while (!(line = channel_.receive(-1))) {
      if (channel_.closed()) _exit(0);
    }
    const JsonReader reply(*std::move(line), JsonRules::strict);
    const std::optional<JsonValue> turn = reply.top().find("turn");
    return turn ? std::optional(turn->as<TurnOrder>()) : std::nullopt;
  }

  // The rounds of a case must all run the code that the plan saw.
  const Workload& define(const Workload& workload, const KernelRecipe& recipe,
                         const RoundRequest& request) {
    std::shared_ptr<const Workload>& defined = defined_[to_json(recipe)];
    try {
      if (!defined) defined = workload.define(recipe);
      if (defined->code_hash(request.params) == request.kernel_hash) return *defined;
    } catch (const InputError& error) {
      throw CaseFailure(Failure::input_changed, error.what());
    }
    throw CaseFailure(Failure::input_changed,
                      fmt::format("'{}' or a file that it includes or links changed during the run",
                                  recipe.routine.path));
  }

  // Without destructors: a device that has faulted may never finish closing.
  [[noreturn]] void give_up(Failure kind, const char* message) const {
    channel_.send(json_object(field("failure", kind), field("message", message)));
    _exit(1);
  }

  Workloads workloads_;
  Channel channel_{Descriptor(kWorkerChannel)};
  std::unique_ptr<DeviceSession> session_;
  std::map<std::string, std::shared_ptr<const Workload>> defined_;
};

}  // namespace

void serve_as_worker(Workloads workloads) {
  if (struct stat about{}; fstat(kWorkerChannel, &about) != 0 || !S_ISSOCK(about.st_mode)) {
    throw InputError("a worker is started by gpubench itself");
  }
  prctl(PR_SET_NAME, "gpubench");  // It was started as /proc/self/exe, or as Python.
  // A child of the user's code would keep it open, and hide this process's death.
  fcntl(kWorkerChannel, F_SETFD, FD_CLOEXEC);
  take_share_of_host();
  Server(workloads).serve();
}

}  // namespace gpubench
