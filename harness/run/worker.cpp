#include "run/worker.h"

#include <fmt/format.h>

#include "core/heartbeat.h"
#include "core/units.h"
#include "run/protocol.h"

namespace gpubench {

void Worker::send(auto order, const auto& argument, double timeout) {
  process_.channel().send(json_object(field("order", order), field("with", argument)));
  timeout_ = timeout;
  silence_ = 0;
  since_look_ = {};
}

template <typename Answer>
std::optional<Answer> Worker::receive(int milliseconds) try {
  std::optional<std::string> line = next_line(milliseconds);
  if (!line) return std::nullopt;
  try {
    const JsonReader reader(*std::move(line), JsonRules::strict);
    const JsonValue reply = reader.top();
    is_in_long_step_ = reply.flag_at("long_step");
    if (const auto answer = reply.find("answer")) return answer->as<Answer>();
    if (const auto failure = reply.find("failure")) {
      throw CaseFailure(failure->as<Failure>(), reply.text_at("message"));
    }
    if (const auto waiting = reply.find("waiting")) waiting_ = waiting->as<TurnReport>();
    return std::nullopt;
  } catch (const InputError& error) {
    throw CaseFailure(Failure::crash,
                      fmt::format("the worker's answer is unreadable: {}", error.what()));
  }
} catch (...) {
  process_.end(0);
  throw;
}

template <typename Answer, typename Argument>
Answer Worker::ask(auto order, const Argument& argument, double timeout) {
  send(order, argument, timeout);
  while (true) {
    if (std::optional<Answer> answer = receive<Answer>(kPollMilliseconds))
      return *std::move(answer);
  }
}

std::optional<std::string> Worker::next_line(int milliseconds) {
  constexpr double kTimeToFinishDying = 5;
  if (const double limit = timeout_ * (is_in_long_step_ ? kLongStepFactor : 1); silence_ >= limit) {
    throw CaseFailure(
        Failure::hang,
        fmt::format("it hung: there was no progress for {}{}", format_seconds(limit),
                    is_in_long_step_
                        ? fmt::format(", which is the {} times 'timeout' that Python gets for an "
                                      "import, a first call or a reference",
                                      kLongStepFactor)
                        : ""));
  }
  while_waiting_(silence_);
  std::optional<std::string> line = process_.channel().receive(milliseconds);
  if (!line && process_.channel().closed()) {
    throw CaseFailure(Failure::crash, "the worker process " + process_.end(kTimeToFinishDying));
  }
  // Counted in slices, so that time spent suspended by Ctrl-Z is not taken for a hang.
  silence_ = line ? 0 : silence_ + std::min(since_look_.seconds(), 2e-3 * kPollMilliseconds);
  since_look_ = {};
  return line;
}

void Worker::start(const RoundRequest& request) {
  send(Order::measure, request, request.settings.timeout);
}

std::optional<RoundReport> Worker::poll(int milliseconds) {
  return receive<RoundReport>(milliseconds);
}

void Worker::release(const std::optional<TurnOrder>& turn) {
  if (!std::exchange(waiting_, std::nullopt)) return;
  process_.channel().send(json_object(field("turn", turn)));
  silence_ = 0;
  since_look_ = {};
}

void Worker::start_compiling(const Case& item, const DeviceInfo& device, double timeout) {
  send(Order::compile, CaseOnDevice{request_for(item), device}, timeout);
}

bool Worker::has_compiled(int milliseconds) { return receive<bool>(milliseconds).has_value(); }

BackendReport Worker::list_backend(std::string_view name, double timeout) {
  return ask<BackendReport>(Order::list, name, timeout);
}

void Worker::open(const DeviceInfo& device, double timeout) {
  ask<bool>(Order::open, device, timeout);
  is_on_gpu_ = device.is_gpu;
}

RoundReport Worker::measure(const RoundRequest& request) {
  return ask<RoundReport>(Order::measure, request, request.settings.timeout);
}

std::vector<TimerCheck> Worker::check_timers(const std::vector<TimerKind>& timers, double timeout) {
  return ask<std::vector<TimerCheck>>(Order::check_timers, timers, timeout);
}

std::string Worker::describe_library(std::string_view name, const DeviceInfo& device,
                                     double timeout) {
  return ask<std::string>(Order::describe_library, LibraryQuery{std::string(name), device},
                          timeout);
}

}  // namespace gpubench
