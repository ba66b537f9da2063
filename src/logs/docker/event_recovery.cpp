#include "event_recovery.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace barkonce::logs {
namespace {

class EventRecovery {
 public:
  EventRecovery(const LostEvents& lost, ContainerLifecycle& lifecycle, ContainerLifecycle::Records& records)
      : lost_(lost), lifecycle_(lifecycle), records_(records) {
    for (const DockerEvent& event : lost.kept) ++kept_[{event.container.id, event.action}];
  }

  std::optional<std::string> run(const std::vector<Container>& containers) {
    for (const Container& container : containers) {
      present_.insert(container.id);
      present_.insert(container.name);
      container.service.empty() ? count_restarts(container) : find_task_events(container);
    }
    std::ranges::stable_sort(task_events_, {}, &DockerEvent::at);
    for (const DockerEvent& event : task_events_) lifecycle_.consume(event);
    for (const auto& [id, record] : records_) {
      const bool unseen = !present_.contains(id) && kept(id, "die") == 0;
      const bool replaced =
          record.service.empty() ? present_.contains(record.name) : crashed_.contains(record.service);
      if (record.supervised && unseen && !replaced) unrecovered_ = record.name + " is gone";
    }
    return unrecovered_;
  }

 private:
  int kept(const std::string& id, const char* action) const {
    const auto found = kept_.find({id, action});
    return found == kept_.end() ? 0 : found->second;
  }
  bool is_lost(Nanos at) const { return at > lost_.from && at < lost_.until; }

  void count_restarts(const Container& container) {
    const bool known = records_.contains(container.id);
    const Inspection& now = lifecycle_.inspect(container.id);
    ContainerRecord& record = records_[container.id];
    if (!now.found) return;
    if (!now.restarts && !now.no_policy) unrecovered_ = "it gives no restart count for " + container.name;
    const bool is_new = !known && (lost_.all_recorded || is_lost(now.created));
    auto before = is_new ? 0 : record.restarts.value_or(now.restarts.value_or(0));
    if (now.restarts < before) before = 0;  // A start on request begins the count again.
    const int exits_kept = kept(container.id, "die");
    // An exit whose event has not arrived yet must not count twice. A slow response may lack many.
    const Nanos last_received = lost_.ended          ? lost_.requested_at
                                : lost_.kept.empty() ? lost_.from
                                                     : lost_.kept.back().at;
    const bool slow = now.finished > last_received + nanos(1s) && now.finished < lost_.requested_at;
    const auto missed =
        slow ? 0 : now.restarts.value_or(0) - before - exits_kept - (now.finished > last_received ? 1 : 0);
    const Nanos last = is_lost(now.finished) ? now.finished : lost_.until;
    const Nanos first = is_lost(now.created) ? std::min(now.created, last) : lost_.from;
    const auto code = now.down || now.restarting ? fmt::format(" with exit code {}", now.exit_code) : "";

    if (missed > 0) {
      lifecycle_.emit_latest_output(container, last);
      if (now.out_of_memory) lifecycle_.emit(container, last, "ran out of memory");
      lifecycle_.emit(container, last,
                      fmt::format("was restarted {} times in {} s, after it died{}", missed,
                                  std::max<Nanos>(0, last - first) / nanos(1s), code));
      record.died = 0;
    }
    // Only a start on request can follow after Docker has given up.
    if (record.given_up && !now.down && kept(container.id, "start") == 0)
      lifecycle_.consume({is_lost(now.started) ? now.started : last, "start", container});
    record.name = container.name;
    record.restarts = now.restarts;
    record.supervised = !now.no_policy && !now.down;
    record.asked &= now.down || exits_kept > 0;
    // The last exit was not followed by a restart, so the count does not include it.
    const bool gave_up = now.down && (now.out_of_tries() ? now.crashed() : !now.error.empty() && missed > 0);
    if (gave_up && exits_kept == 0 && !record.given_up && (is_lost(now.finished) || missed > 0)) {
      lifecycle_.emit_latest_output(container, last);
      lifecycle_.emit(container, last, "died" + code);
      record.died = last;
    }
  }

  // Swarm keeps the last few containers of each slot.
  void find_task_events(const Container& container) {
    const auto record = records_.find(container.id);
    const bool known = record != records_.end() && record->second.restarts;
    if (known && !record->second.supervised) return;
    const Inspection& now = lifecycle_.inspect(container.id);
    if (!now.found) return;
    const auto add = [&](Nanos at, const char* action) {
      task_events_.push_back({at, action, container, std::to_string(now.exit_code), "", now.out_of_memory});
    };
    if (!known && is_lost(now.started)) add(now.started, "start");
    // A restart of Docker or of the machine ends every task, with any status.
    if (lost_.overflowed && now.down && is_lost(now.finished) && kept(container.id, "die") == 0) {
      if (now.crashed()) crashed_.insert(container.service);
      if (!now.crashed()) add(now.finished, "stop");
      add(now.finished, "die");
    }
    if (now.down && now.finished == 0 && now.crashed() && kept(container.id, "die") == 0)
      unrecovered_ = "it does not say when " + container.name + " ended";
    records_[container.id] = {container.name, container.service, now.restarts.value_or(0), !now.down};
  }

  const LostEvents& lost_;
  ContainerLifecycle& lifecycle_;
  ContainerLifecycle::Records& records_;
  std::map<std::pair<std::string, std::string>, int> kept_;  // The number of events, by container and action.
  std::set<std::string> present_;                            // It holds both ids and names.
  std::set<std::string> crashed_;                            // The Swarm services with a crashed task.
  std::vector<DockerEvent> task_events_;
  std::optional<std::string> unrecovered_;
};

}  // namespace

std::optional<std::string> recover_events(const LostEvents& lost, const std::vector<Container>& containers,
                                          ContainerLifecycle& lifecycle,
                                          ContainerLifecycle::Records& records) {
  return EventRecovery(lost, lifecycle, records).run(containers);
}

}  // namespace barkonce::logs
