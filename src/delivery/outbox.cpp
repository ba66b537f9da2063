// Setting the outbox up, and what people do to it.
#include "barkonce/delivery/outbox.hpp"

#include <algorithm>

namespace barkonce {
namespace {

// Stamps further ahead than they could have been set are from before the clock went back.
void rein_in(ChannelHealth& health, const ChannelPolicy& policy, Time now) {
  const auto limit = [&](std::optional<Time>& stamp, Duration ahead) {
    if (stamp) stamp = std::min(*stamp, now + ahead);
  };
  limit(health.breaker.open_until, policy.breaker.max_cooldown);
  limit(health.halted_until, account_halt);
  limit(health.not_before, account_halt);
}

}  // namespace

std::string_view ChannelHealth::state(Time now) const {
  if (halted_until > now) return "halted";
  if (breaker.open_until) return name_of(breaker.state(now));
  return error.empty() ? "ok" : "failing";
}

std::optional<std::string> Outbox::Incident::message_id(std::string_view channel) const {
  for (auto& [told, message_id] : receipts.unpacked()) {
    if (told == channel) return std::move(message_id);
  }
  return std::nullopt;
}

void Outbox::Incident::set_receipts(const Receipts& all) {
  // Most are the same as the last of their length and ending, and then share its bytes.
  if (!all.empty()) receipts = {all, std::to_string(all.size()) + " up to " + all.back().first};
}

bool Outbox::Changes::empty() const {
  return events.empty() && parcels.empty() && audiences.empty() && health.empty() && !new_dead_letters;
}

Outbox::Outbox(std::vector<Destination> destinations, Saved saved, Options options, Time now)
    : options_(std::move(options)), new_dead_letters_(saved.new_dead_letters) {
  for (const auto& [id, audience] : saved.audiences) {
    (incidents_[id] = {.over = audience.over}).set_receipts(audience.receipts);
  }
  for (auto& [name, health] : saved.health) docks_[name].health = std::move(health);
  for (const auto& packed : std::exchange(saved.consignments, {})) take_in(packed.unpacked(), now);
  for (Item* item : items()) {
    if (item->fate == Fate::sending)
      bury(*item, "barkonce ended while sending it, and at_most_once forbids a resend", false);
  }
  configure(std::move(destinations), now);
}

// What may go to the shelf goes straight there, and `configure` finds its place.
void Outbox::take_in(Consignment saved, Time now) {
  recall(saved.event.alert);
  const auto letter = letter_for(std::move(saved.event), saved.parcels);
  const Event& event = *letter->event;
  auto& parcels = saved.parcels;
  std::erase_if(parcels, std::not_fn(&Parcel::live));
  for (Parcel& parcel : parcels) parcel.queued_at = std::min(parcel.queued_at, now);
  if (!threads_.contains(event.alert) &&
      std::ranges::all_of(parcels, [&](const Parcel& parcel) { return fit_for_shelf(event, parcel); })) {
    return shelf_.put({*letter, std::move(parcels)}, {}, Time::max());
  }
  for (Parcel& parcel : parcels) add(std::move(parcel), letter);
}

void Outbox::configure(std::vector<Destination> destinations, Time now) {
  for (auto dock = docks_.begin(); dock != docks_.end();) {
    dock->second.retired = std::ranges::count(destinations, dock->first, &Destination::name) == 0;
    if (dock->second.retired) {
      changes_.health[dock->first].reset();
      conditions_.push_back({dock->first});
    }
    dock = dock->second.retired && !dock->second.busy ? docks_.erase(dock) : std::next(dock);
  }

  std::vector<std::string> changed;
  for (Destination& destination : destinations) {
    Dock& dock = docks_[destination.name];
    dock.traits = destination.channel->traits();
    dock.destination = std::move(destination);
    ChannelHealth& health = dock.health;
    rein_in(health, dock.destination.policy, now);
    if (!dock.destination.has_secrets || health.settings == dock.destination.settings) continue;
    // Someone may have mended it, so it gets a fresh start.
    if (!health.settings.empty()) changed.push_back(dock.destination.name);
    if (health.credential != dock.destination.credential) health.halted_until.reset();
    health.breaker = {};
    health.settings = dock.destination.settings;
    health.credential = dock.destination.credential;
    changes_.health[dock.destination.name] = health;
  }

  for (Item* item : items()) dequeue(*item);
  for (const auto& channel : changed) revive(channel, true, now);
  std::vector<std::string> alerts;
  alerts.reserve(threads_.size());
  for (const auto& [alert, thread] : threads_) alerts.push_back(alert);
  for (const auto& alert : alerts) advance(alert, now);
  reshelve(now);
}

void Outbox::tested(Event event, const std::string& channel, const std::string& credential,
                    const SendResult& answer, Time now) {
  const Outcome& outcome = answer.outcome;
  const bool worked = outcome.result == Result::delivered;
  changes_.parcels[{event.sequence, channel}] = {
      .event = event.sequence,
      .route = channel,
      .fate = worked ? Fate::delivered : Fate::dropped,
      .queued_at = now,
      .attempts = {{channel, now, outcome.result, outcome.status, outcome.error}}};
  changes_.events.push_back(std::make_shared<Event>(std::move(event)));
  for (auto& [name, dock] : docks_) {
    if (!worked || dock.health.credential != credential) continue;
    dock.health.halted_until.reset();
    if (name == channel && answer.checkpoint) dock.health.checkpoint = *answer.checkpoint;
    if (name == channel) note_success(dock, now);
    changes_.health[name] = dock.health;
  }
  if (worked) revive(channel, true, now);
}

// Lets go of a dead parcel as the store has it. False if it has since begun to leave, or has left.
bool Outbox::release_dead(const std::string& alert, const Parcel& stored) {
  if (stored.fate != Fate::dead) return false;
  Item* kept = item_of(alert, stored);
  if (kept == nullptr) return !stored.standing;
  if (kept->fate != Fate::dead || kept->carrier != nullptr) return false;
  finish(*kept, Fate::dead, kept->remark);
  return true;
}

void Outbox::retry(Consignment dead, Time now) {
  const std::string alert = dead.event.alert;
  recall(alert);
  std::shared_ptr<Letter> letter;
  for (Parcel& parcel : dead.parcels) {
    if (!release_dead(alert, parcel)) continue;
    parcel.fate = Fate::waiting;
    parcel.standing = false;
    parcel.queued_at = now;
    parcel.forgiven = static_cast<int>(parcel.attempts.size());
    parcel.remark.clear();
    if (!letter) letter = letter_for(dead.event, dead.parcels);
    letter->refused.clear();
    save(add(parcel, letter));
  }
  set_new_dead_letters(0);
  put_in_place(alert, now);
}

void Outbox::drop(const Consignment& dead, Time now) {
  recall(dead.event.alert);
  for (Parcel parcel : dead.parcels) {
    if (!release_dead(dead.event.alert, parcel)) continue;
    parcel.fate = Fate::dropped;
    parcel.standing = false;
    save(parcel);
  }
  set_new_dead_letters(0);  // Someone has looked at them.
  put_in_place(dead.event.alert, now);
}

void Outbox::set_new_dead_letters(int count) {
  if (std::exchange(new_dead_letters_, count) != count) changes_.new_dead_letters = count;
}

void Outbox::shift(Duration step, Time now) {
  for (auto& [name, dock] : docks_) {
    ChannelHealth& health = dock.health;
    for (auto* stamp :
         {&health.breaker.open_until, &health.halted_until, &health.not_before, &dock.failing_since}) {
      if (*stamp) **stamp += step;
    }
    for (Time* stamp : {&dock.paced_until, &dock.folding_until, &dock.refresh_at}) *stamp += step;
    changes_.health[name] = health;
  }
  for (Item* item : items()) {
    const bool queued = item->lane.has_value();
    dequeue(*item);
    item->queued_at += step;
    if (queued) enqueue(*item, item->due + step);
    save(*item);
  }
  reshelve(now, [&](Shelf::Folder& folder) {
    for (Parcel& parcel : folder.parcels) {
      parcel.queued_at += step;
      save(parcel);
    }
  });
}

std::vector<const Outbox::Port*> Outbox::ports() const {
  std::vector<const Port*> all;
  for (const auto& [name, dock] : docks_) {
    if (!dock.retired) all.push_back(&dock);
  }
  return all;
}

const Outbox::Port* Outbox::port(const std::string& channel) const { return dock_of(channel); }

const Outbox::Dock* Outbox::dock_of(const std::string& channel) const {
  const auto found = docks_.find(channel);
  return found == docks_.end() || found->second.retired ? nullptr : &found->second;
}

std::optional<Time> Outbox::oldest() const {
  Time oldest = shelf_.oldest();
  for (const auto& [alert, thread] : threads_) {
    for (const auto& [route, queue] : thread) {
      if (queue.empty() || queue.front().standing) continue;
      oldest = std::min(oldest, queue.front().queued_at);
    }
  }
  return oldest == Time::max() ? std::nullopt : std::optional(oldest);
}

bool Outbox::in_flight() const {
  return std::ranges::any_of(docks_, [](const auto& entry) { return entry.second.busy; });
}

}  // namespace barkonce
