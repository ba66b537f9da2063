// What a channel's answer means, for the channel and for each parcel.
#include <algorithm>

#include "barkonce/delivery/outbox.hpp"

namespace barkonce {

void Outbox::settle(const std::string& channel, const SendResult& answer, Time now) {
  Dock& dock = docks_.at(channel);
  const Outcome& outcome = answer.outcome;
  const auto items = std::exchange(dock.flying, {});
  const bool delivered = outcome.result == Result::delivered;
  const bool edit = !items.empty() && items.front()->edit;
  dock.busy = false;
  dock.paced_until = now + dock.traits.pace;
  // A refresh that took longer than its period must leave a turn for news.
  if (items.empty() && dock.traits.refresh && dock.refresh_at <= now)
    dock.refresh_at = now + *dock.traits.refresh;
  ++dock.counts.attempts[static_cast<std::size_t>(outcome.result)];
  if (answer.checkpoint) dock.health.checkpoint = *answer.checkpoint;
  if (outcome.retry_after) dock.health.not_before = now + *outcome.retry_after;

  if (delivered) {
    note_success(dock, now);
    set_new_dead_letters(std::max(0, new_dead_letters_ - dock.dead_letters_told));
    if (!edit && !items.empty()) {
      ++dock.counts.messages;
      dock.counts.events += std::ssize(items);
      if (dock.traits.folds) dock.folding_until = now + dock.destination.policy.digest;
    }
  } else if (!edit || outcome.result != Result::request) {
    note_failure(dock, outcome, now);
  }

  bool gave_up = !delivered && !edit && outcome.result != Result::transient;
  for (Item* item : items) {
    const std::string alert = item->letter->event->alert;
    item->carrier = nullptr;
    item->tried = true;
    item->attempts.push_back({channel, now, outcome.result, outcome.status, outcome.error});
    if (delivered) {
      deliver(*item, dock, items.size() == 1 ? answer.message_id : "");
    } else {
      gave_up = gave_up || rounds(*item, channel) > 0;
      fail(*item, dock, outcome, now);
    }
    put_in_place(alert, now);
  }

  if (delivered) {
    revive(channel, false, now);
  } else if (!dock.retired && (gave_up || dock.health.breaker.open_until || dock.health.halted_until > now)) {
    const auto kind = outcome.result == Result::transient ? CauseClass::transient : CauseClass::permanent;
    conditions_.push_back({channel, Cause{kind, outcome.error}});
  }
  if (dock.retired) {
    docks_.erase(channel);
  } else {
    changes_.health[channel] = dock.health;
  }
}

void Outbox::note_success(Dock& dock, Time now) {
  if (!dock.health.error.empty()) conditions_.push_back({dock.destination.name});
  dock.health.breaker = {};
  dock.health.halted_until.reset();
  dock.health.error.clear();
  dock.health.delivered_at = now;
  dock.failing_since.reset();
}

void Outbox::note_failure(Dock& dock, const Outcome& outcome, Time now) {
  dock.health.error = outcome.error.empty() ? "failed" : outcome.error;
  if (outcome.result == Result::transient) {
    dock.health.breaker.fail(dock.destination.policy.breaker, now);
    if (!dock.failing_since) dock.failing_since = now;
    return;
  }
  // It answered, so it is not down.
  dock.health.breaker = {};
  dock.failing_since.reset();
  for (auto& [name, each] : docks_) {
    if (outcome.result != Result::account || each.health.credential != dock.credential_used) continue;
    each.health.halted_until = now + account_halt;
    each.health.error = dock.health.error;
    changes_.health[name] = each.health;
  }
}

void Outbox::deliver(Item& item, Dock& dock, const std::string& message_id) {
  const std::string& channel = dock.destination.name;
  const auto& event = item.letter->event;
  item.letter->reached.push_back(channel);
  if (event->type == EventType::recovered) {
    if (dock.traits.refresh) dock.recoveries[event->alert] = event;
  } else if (Incident& incident = incidents_.at(event->incident); !incident.message_id(channel)) {
    Receipts receipts = incident.receipts.unpacked();
    receipts.emplace_back(channel, message_id);
    incident.set_receipts(receipts);
    save_incident(event->incident);
  }
  finish(item, Fate::delivered, "");
}

void Outbox::fail(Item& item, const Dock& dock, const Outcome& outcome, Time now) {
  const std::string& channel = dock.destination.name;
  if (item.fate == Fate::sending) {
    if (outcome.maybe_sent)
      return bury(item, "it may have arrived, and at_most_once forbids a resend", false);
    item.fate = Fate::waiting;
  }
  if (outcome.result == Result::request) item.letter->refused.push_back(channel);
  if (item.standing && item.attempts.size() > 1000) item.attempts.erase(item.attempts.end() - 2);
  save(item);
  // A newer event may have come while this one was in flight.
  if (item.letter->event->type == EventType::reminder && &item != &item.thread->at(item.route).back() &&
      heard(*item.letter->event)) {
    return finish(item, Fate::superseded, "a newer event of this alert replaced it");
  }
  if (outcome.result != Result::transient || (item.standing && !may_stand(item))) return;

  // It moves at once to a channel that works, or that it has not worn out. Behind a breaker, the breaker sets
  // the pace.
  const ChannelPolicy& policy = dock.destination.policy;
  const Dock* next = target(lane_of(item), now);
  Duration wait{};
  const bool promising =
      next != nullptr && next != &dock && (next->health.error.empty() || next->health.breaker.open_until);
  if (const int worn = next != nullptr && !promising ? rounds(item, next->destination.name) : 0; worn > 0) {
    wait = doubled(policy.breaker.cooldown, worn - 1, policy.breaker.max_cooldown);
  } else if (next == &dock) {
    wait = backoff(policy.retry, item.tries(channel), options_.jitter());
  }
  enqueue(item, now + wait);
}

// A channel works, so alerts that are still ON and that every channel refused get another try: one, or one
// more each time that a person has mended or tested something.
void Outbox::revive(const std::string& channel, bool by_a_person, Time now) {
  if (by_a_person) {
    for (Item* item : items()) {
      item->revived = false;
      if (item->standing) refused_alerts_.insert(item->letter->event->alert);
      if (item->lane && item->due > now) {
        dequeue(*item);
        enqueue(*item, now);
      }
    }
  }
  for (const auto& alert : std::exchange(refused_alerts_, {})) {
    for (auto& [route, queue] : threads_[alert]) {
      if (queue.empty() || !queue.front().standing || queue.front().carrier != nullptr ||
          queue.front().revived)
        continue;
      Item& item = queue.front();
      if (std::erase(item.letter->refused, channel) == 0) continue;
      item.revived = true;
      item.forgiven = static_cast<int>(item.attempts.size());
      dequeue(item);
      save(item);
    }
    advance(alert, now);
  }
}

}  // namespace barkonce
