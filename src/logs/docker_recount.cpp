#include "docker_recount.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace barkonce::logs {
namespace {

class Recount {
 public:
  Recount(const LostEvents& lost, DockerRuns& runs, DockerRuns::Records& records)
      : lost_(lost), runs_(runs), records_(records) {
    for (const DockerEvent& event : lost.kept) ++kept_[{event.container.id, event.action}];
  }

  std::optional<std::string> run(const std::vector<Container>& containers) {
    for (const Container& container : containers) {
      present_.insert(container.id);
      present_.insert(container.name);
      container.service.empty() ? count_restarts(container) : find_task_events(container);
    }
    std::ranges::stable_sort(task_events_, {}, &DockerEvent::at);
    for (const DockerEvent& event : task_events_) runs_.take(event);
    for (const auto& [id, record] : records_) {
      const bool unseen = !present_.contains(id) && kept(id, "die") == 0;
      const bool replaced =
          record.service.empty() ? present_.contains(record.name) : crashed_.contains(record.service);
      if (record.supervised && unseen && !replaced) doubt_ = record.name + " is gone";
    }
    return doubt_;
  }

 private:
  int kept(const std::string& id, const char* action) const {
    const auto found = kept_.find({id, action});
    return found == kept_.end() ? 0 : found->second;
  }
  bool is_lost(Nanos at) const { return at > lost_.from && at < lost_.until; }

  void count_restarts(const Container& container) {
    const bool known = records_.contains(container.id);
    const Inspection& now = runs_.inspect(container.id);
    ContainerRecord& record = records_[container.id];
    if (!now.found) return;
    if (!now.restarts && !now.no_policy) doubt_ = "it gives no restart count for " + container.name;
    const bool born = !known && (lost_.counted || is_lost(now.created));
    auto before = born ? 0 : record.restarts.value_or(now.restarts.value_or(0));
    if (now.restarts < before) before = 0;  // A start on request begins the count again.
    const int exits_kept = kept(container.id, "die");
    // An exit whose event has yet to come must not count twice. In a slow reply there may be many.
    const Nanos heard = lost_.ended ? lost_.asked : lost_.kept.empty() ? lost_.from : lost_.kept.back().at;
    const bool slow = now.finished > heard + nanos(1s) && now.finished < lost_.asked;
    const auto missed =
        slow ? 0 : now.restarts.value_or(0) - before - exits_kept - (now.finished > heard ? 1 : 0);
    const Nanos last = is_lost(now.finished) ? now.finished : lost_.until;
    const Nanos first = is_lost(now.created) ? std::min(now.created, last) : lost_.from;
    const auto code = now.down || now.restarting ? fmt::format(" with exit code {}", now.exit_code) : "";

    if (missed > 0) {
      runs_.quote_latest(container, last);
      if (now.out_of_memory) runs_.say(container, last, "ran out of memory");
      runs_.say(container, last,
                fmt::format("was restarted {} times in {} s, after it died{}", missed,
                            std::max<Nanos>(0, last - first) / nanos(1s), code));
      record.died = 0;
    }
    // A start on request is the only thing that follows a surrender.
    if (record.given_up && !now.down && kept(container.id, "start") == 0)
      runs_.take({is_lost(now.started) ? now.started : last, "start", container});
    record.name = container.name;
    record.restarts = now.restarts;
    record.supervised = !now.no_policy && !now.down;
    record.asked &= now.down || exits_kept > 0;
    // Its last exit is no restart, so the count does not have it.
    const bool surrendered =
        now.down && (now.out_of_tries() ? now.crashed() : !now.error.empty() && missed > 0);
    if (surrendered && exits_kept == 0 && !record.given_up && (is_lost(now.finished) || missed > 0)) {
      runs_.quote_latest(container, last);
      runs_.say(container, last, "died" + code);
      record.died = last;
    }
  }

  // Swarm keeps the last few containers of each slot.
  void find_task_events(const Container& container) {
    const auto record = records_.find(container.id);
    const bool known = record != records_.end() && record->second.restarts;
    if (known && !record->second.supervised) return;
    const Inspection& now = runs_.inspect(container.id);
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
      doubt_ = "it does not say when " + container.name + " ended";
    records_[container.id] = {container.name, container.service, now.restarts.value_or(0), !now.down};
  }

  const LostEvents& lost_;
  DockerRuns& runs_;
  DockerRuns::Records& records_;
  std::map<std::pair<std::string, std::string>, int> kept_;  // By container and action.
  std::set<std::string> present_;                            // Ids and names.
  std::set<std::string> crashed_;                            // Swarm's services.
  std::vector<DockerEvent> task_events_;
  std::optional<std::string> doubt_;
};

}  // namespace

std::optional<std::string> recount(const LostEvents& lost, const std::vector<Container>& containers,
                                   DockerRuns& runs, DockerRuns::Records& records) {
  return Recount(lost, runs, records).run(containers);
}

}  // namespace barkonce::logs
