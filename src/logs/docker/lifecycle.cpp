#include "lifecycle.hpp"

#include <fmt/format.h>

#include <csignal>

#include "barkonce/system/loop.hpp"

namespace barkonce::logs {
namespace {

constexpr std::size_t tail_lines = 300;

// The signals that ask for a reload (HUP, USR1, USR2 and WINCH) are not requests to stop.
bool asks_to_stop(const DockerEvent& event) {
  const auto& signal = event.signal;
  return event.action == "stop" ||
         (event.action == "kill" && signal != "1" && signal != "10" && signal != "12" && signal != "28");
}

}  // namespace

void ContainerLifecycle::emit(const Container& container, Nanos at, std::string_view message) {
  const auto who = container.service.empty()
                       ? "container " + container.name
                       : fmt::format("task {} of {}", container.slot, container.service);
  visit_({}, at, fmt::format("{} ({}) {}", who, container.short_id(), message));
}

void ContainerLifecycle::consume(const DockerEvent& event) {
  const Container& container = event.container;
  if (event.action == "start") start(container, event.at);
  if (event.action == "die") die(event);
  if (event.action == "oom") emit(container, event.at, "ran out of memory");
  // Swarm stops a task that is unhealthy, and replaces it as if it had crashed.
  if (event.action == "health_status: unhealthy" && !container.service.empty()) {
    records_[container.id].unhealthy = true;
    emit(container, event.at, "failed its health check");
  }
  if (asks_to_stop(event)) {
    ContainerRecord& record = records_[container.id];
    if (record.unhealthy) return;
    record.asked = true;
    record.supervised = record.given_up = false;
    record.died = 0;
    emit(container, event.at, "was asked to stop");
  }
  if (event.action == "destroy") {
    const auto record = records_.extract(container.id);
    if (record && (record.mapped().given_up || record.mapped().died != 0))
      emit(container, event.at, "was removed");
  }
}

void ContainerLifecycle::track_unwatched(const DockerEvent& event) {
  if (event.action == "start") records_[event.container.id] = {};
  if (event.action == "destroy") records_.erase(event.container.id);
}

// A restart policy restarts the same container. Only Swarm replaces it with a new one.
void ContainerLifecycle::start(const Container& container, Nanos at) {
  const Inspection& now = inspect(container.id);
  ContainerRecord& record = records_[container.id];
  const bool swarm = !container.service.empty();
  emit(container, at, swarm || record.died != 0 ? "started" : "was started on request");
  record = {.name = container.name,
            .service = container.service,
            .restarts = now.restarts,
            .supervised = swarm || (now.found && !now.no_policy),
            .output_until = record.output_until};
}

void ContainerLifecycle::die(const DockerEvent& event) {
  const Container& container = event.container;
  const Inspection& now = inspect(container.id);
  ContainerRecord& record = records_[container.id];
  if (!record.asked) emit_output(container, event.at);
  if (event.out_of_memory) emit(container, event.at, "ran out of memory");
  emit(container, event.at, event.exit_code.empty() ? "died" : "died with exit code " + event.exit_code);
  // The restart policy of a removed container cannot be inspected.
  const bool ends =
      now.no_policy || (event.exit_code == "0" && (now.found ? now.on_failure : !record.supervised));
  const bool swarm = !container.service.empty();
  if (ends && !swarm) emit(container, event.at, "is not to be restarted");
  record.name = container.name;
  record.restarts = now.restarts;
  record.supervised = !ends && !swarm && !record.asked && now.found;
  record.died = ends || swarm || record.asked ? 0 : event.at;
  record.next_inspection = {};
}

bool ContainerLifecycle::report_given_up() {
  bool open = false;
  for (auto& [id, record] : records_) {
    if (record.died == 0) continue;
    if (steady_time() >= record.next_inspection) {
      record.next_inspection = steady_time() + 5s;
      const Inspection& now = inspect(id);
      const Container container{id, record.name};
      // Podman reports a request to stop only after the exit.
      record.given_up =
          (now.out_of_tries() && now.exit_code != 128 + SIGTERM) || (now.down && !now.error.empty());
      if (record.given_up) {
        if (!now.error.empty()) emit(container, record.died, "could not be started: " + now.error);
        emit(container, std::exchange(record.died, 0), "was given up on");
        record.supervised = false;
      } else if (!now.restarting) {
        record.next_inspection += 1h;
      }
    }
    open |= record.died != 0 && record.next_inspection <= steady_time() + 5s;
  }
  return open;
}

const Inspection& ContainerLifecycle::inspect(const std::string& id) {
  if (const auto known = inspections_.find(id); known != inspections_.end()) return known->second;
  return inspections_[id] = api_.inspect(id);
}

void ContainerLifecycle::clear_cache() {
  inspections_.clear();
  tail_id_.clear();
  tail_ = {};
}

const ContainerLifecycle::Lines& ContainerLifecycle::tail(const Container& container) {
  if (tail_id_ == container.id) return tail_;
  const auto response = api_.get(
      fmt::format("/containers/{}/logs?stdout=1&stderr=1&timestamps=1&tail={}", container.id, tail_lines));
  tail_id_ = container.id;
  tail_.clear();
  OutputParser().consume(response->body,
                         [&](Nanos at, std::string_view line) { tail_.emplace_back(at, line); });
  return tail_;
}

void ContainerLifecycle::emit_output(const Container& container, Nanos exit) {
  if (!with_output_) return;
  const Lines& lines = tail(container);
  const Nanos before = std::exchange(records_[container.id].output_until, exit);
  const Nanos since = before < exit ? before : 0;
  // The output of an earlier crash may be beyond the tail. The latest crash's output then replaces it.
  if (lines.size() >= tail_lines && lines.front().first > exit) return emit_latest_output(container, exit);
  for (const auto& [at, line] : lines) {
    if (at == 0 || (at > since && at <= exit)) visit_(container, at == 0 ? exit : at, line);
  }
}

void ContainerLifecycle::emit_latest_output(const Container& container, Nanos at) {
  if (!with_output_) return;
  const Inspection& now = inspect(container.id);
  const Nanos exit = now.finished != 0 ? now.finished : at;
  // A line is stamped when the daemon gets it, which may be after the exit.
  const Nanos until = now.started >= exit ? now.started : exit + nanos(2s);
  for (const auto& [written, line] : tail(container)) {
    if (written <= until) visit_(container, std::min(at, written == 0 ? at : written + at - exit), line);
  }
}

}  // namespace barkonce::logs
