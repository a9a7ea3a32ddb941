#include "run/worker.h"

#include <fmt/format.h>

#include "core/stopwatch.h"
#include "core/units.h"
#include "run/protocol.h"

namespace gpubench {

template <typename Answer, typename Argument>
Answer Worker::ask(auto order, const Argument& argument, double timeout) {
  process_.channel().send(dump({{"order", order}, {"with", argument}}));
  try {
    while (true) {
      const Json reply = Json::parse(await_line(timeout));
      if (reply.contains("answer")) return reply["answer"].get<Answer>();
      if (reply.contains("failure")) {
        throw CaseFailure(reply["failure"].get<Failure>(), reply.at("message").get<std::string>());
      }
    }
  } catch (const Json::exception& error) {
    process_.end(0);
    throw CaseFailure(Failure::crash, fmt::format("the worker talked nonsense: {}", error.what()));
  } catch (...) {
    process_.end(0);
    throw;
  }
}

std::string Worker::await_line(double timeout) {
  constexpr int kSliceMs = 50;
  constexpr double kTimeToFinishDying = 5;
  // Counted in slices, so that time spent suspended by Ctrl-Z is not taken for a hang.
  for (double silence = 0; silence < timeout;) {
    while_waiting_(silence);
    const Stopwatch slice;
    if (std::optional<std::string> line = process_.channel().receive(kSliceMs)) return *line;
    if (process_.channel().closed()) {
      throw CaseFailure(Failure::crash, "the worker process " + process_.end(kTimeToFinishDying));
    }
    silence += std::min(slice.seconds(), 2e-3 * kSliceMs);
  }
  throw CaseFailure(Failure::hang,
                    fmt::format("it hung: there was no progress for {}", format_seconds(timeout)));
}

BackendReport Worker::list_backend(std::string_view name, double timeout) {
  return ask<BackendReport>(Order::list, name, timeout);
}

void Worker::open(const DeviceInfo& device, double timeout) {
  ask<bool>(Order::open, device, timeout);
}

RoundReport Worker::measure(const RoundRequest& request) {
  return ask<RoundReport>(Order::measure, request, request.settings.timeout);
}

std::vector<TimerCheck> Worker::check_timers(double timeout) {
  return ask<std::vector<TimerCheck>>(Order::check_timers, nullptr, timeout);
}

}  // namespace gpubench
