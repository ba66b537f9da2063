#include "docker_runs.hpp"

#include <fmt/format.h>

#include <csignal>

#include "barkonce/system/loop.hpp"

namespace barkonce::logs {
namespace {

constexpr std::size_t lines_quoted = 300;

// A signal that only asks for a reload is no request to stop.
bool asks_to_stop(const DockerEvent& event) {
  const auto& signal = event.signal;
  return event.action == "stop" ||
         (event.action == "kill" && signal != "1" && signal != "10" && signal != "12" && signal != "28");
}

}  // namespace

void DockerRuns::say(const Container& container, Nanos at, std::string_view words) {
  const auto who = container.service.empty()
                       ? "container " + container.name
                       : fmt::format("task {} of {}", container.slot, container.service);
  visit_({}, at, fmt::format("{} ({}) {}", who, container.short_id(), words));
}

void DockerRuns::take(const DockerEvent& event) {
  const Container& container = event.container;
  if (event.action == "start") start(container, event.at);
  if (event.action == "die") die(event);
  if (event.action == "oom") say(container, event.at, "ran out of memory");
  // Swarm stops a task that is unhealthy, and replaces it as if it had crashed.
  if (event.action == "health_status: unhealthy" && !container.service.empty()) {
    records_[container.id].unhealthy = true;
    say(container, event.at, "failed its health check");
  }
  if (asks_to_stop(event)) {
    ContainerRecord& record = records_[container.id];
    if (record.unhealthy) return;
    record.asked = true;
    record.supervised = record.given_up = false;
    record.died = 0;
    say(container, event.at, "was asked to stop");
  }
  if (event.action == "destroy") {
    const auto record = records_.extract(container.id);
    if (record && (record.mapped().given_up || record.mapped().died != 0))
      say(container, event.at, "was removed");
  }
}

void DockerRuns::pass_over(const DockerEvent& event) {
  if (event.action == "start") records_[event.container.id] = {};
  if (event.action == "destroy") records_.erase(event.container.id);
}

// A policy restarts the very container that died. Only Swarm puts a new one in its place.
void DockerRuns::start(const Container& container, Nanos at) {
  const Inspection& now = inspect(container.id);
  ContainerRecord& record = records_[container.id];
  const bool swarm = !container.service.empty();
  say(container, at, swarm || record.died != 0 ? "started" : "was started on request");
  record = {.name = container.name,
            .service = container.service,
            .restarts = now.restarts,
            .supervised = swarm || (now.found && !now.no_policy),
            .quoted = record.quoted};
}

void DockerRuns::die(const DockerEvent& event) {
  const Container& container = event.container;
  const Inspection& now = inspect(container.id);
  ContainerRecord& record = records_[container.id];
  if (!record.asked) quote(container, event.at);
  if (event.out_of_memory) say(container, event.at, "ran out of memory");
  say(container, event.at, event.exit_code.empty() ? "died" : "died with exit code " + event.exit_code);
  // A container that is gone has no policy to be asked about.
  const bool ends =
      now.no_policy || (event.exit_code == "0" && (now.found ? now.on_failure : !record.supervised));
  const bool swarm = !container.service.empty();
  if (ends && !swarm) say(container, event.at, "is not to be restarted");
  record.name = container.name;
  record.restarts = now.restarts;
  record.supervised = !ends && !swarm && !record.asked && now.found;
  record.died = ends || swarm || record.asked ? 0 : event.at;
  record.next_look = {};
}

bool DockerRuns::settle() {
  bool open = false;
  for (auto& [id, record] : records_) {
    if (record.died == 0) continue;
    if (steady_time() >= record.next_look) {
      record.next_look = steady_time() + 5s;
      const Inspection& now = inspect(id);
      const Container container{id, record.name};
      // Podman tells of a request to stop only after the exit.
      record.given_up =
          (now.out_of_tries() && now.exit_code != 128 + SIGTERM) || (now.down && !now.error.empty());
      if (record.given_up) {
        if (!now.error.empty()) say(container, record.died, "could not be started: " + now.error);
        say(container, std::exchange(record.died, 0), "was given up on");
        record.supervised = false;
      } else if (!now.restarting) {
        record.next_look += 1h;
      }
    }
    open |= record.died != 0 && record.next_look <= steady_time() + 5s;
  }
  return open;
}

const Inspection& DockerRuns::inspect(const std::string& id) {
  if (const auto known = inspections_.find(id); known != inspections_.end()) return known->second;
  const auto reply = api_.get(fmt::format("/containers/{}/json", id));
  return inspections_[id] = read_inspection(reply->body);
}

void DockerRuns::forget_answers() {
  inspections_.clear();
  tail_id_.clear();
  tail_ = {};
}

const DockerRuns::Lines& DockerRuns::tail(const Container& container) {
  if (tail_id_ == container.id) return tail_;
  const auto reply = api_.get(
      fmt::format("/containers/{}/logs?stdout=1&stderr=1&timestamps=1&tail={}", container.id, lines_quoted));
  tail_id_ = container.id;
  tail_.clear();
  DockerOutput().take(reply->body, [&](Nanos at, std::string_view line) { tail_.emplace_back(at, line); });
  return tail_;
}

void DockerRuns::quote(const Container& container, Nanos exit) {
  if (!quotes_) return;
  const Lines& lines = tail(container);
  const Nanos before = std::exchange(records_[container.id].quoted, exit);
  const Nanos since = before < exit ? before : 0;
  // The output of an earlier turn of a loop may be out of reach, and the latest turn then stands for it.
  if (lines.size() >= lines_quoted && lines.front().first > exit) return quote_latest(container, exit);
  for (const auto& [at, line] : lines) {
    if (at == 0 || (at > since && at <= exit)) visit_(container, at == 0 ? exit : at, line);
  }
}

void DockerRuns::quote_latest(const Container& container, Nanos at) {
  if (!quotes_) return;
  const Inspection& now = inspect(container.id);
  const Nanos exit = now.finished != 0 ? now.finished : at;
  // A line is stamped when the daemon gets it, which may be after the exit.
  const Nanos until = now.started >= exit ? now.started : exit + nanos(2s);
  for (const auto& [written, line] : tail(container)) {
    if (written <= until) visit_(container, std::min(at, written == 0 ? at : written + at - exit), line);
  }
}

}  // namespace barkonce::logs
