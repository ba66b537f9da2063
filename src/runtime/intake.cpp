#include "intake.hpp"

#include <fmt/format.h>

#include "runtime.hpp"

namespace barkonce {
namespace {

constexpr Duration resolve_timeout = 5min;  // Alertmanager's default.
constexpr int missed_posts = 3;

bool is_posted(const Alert* alert) { return alert != nullptr && alert->source == Source::posted; }

bool is_failing(const Alert* alert) {
  return is_posted(alert) && alert->state.verdict == Verdict::failing && alert->posted;
}

// Adds `posted_prefix` if the key belongs to another source. An existing alert keeps its key over a reload.
std::string available_key(const Engine& engine, const std::string& key) {
  const Alert* existing = engine.alerts().find(key);
  if (is_posted(existing)) return key;
  std::string prefixed = std::string(posted_prefix) + key;
  const bool taken = existing != nullptr || check_of(key) == own::check || engine.rules().policy(key).polled;
  return taken || is_posted(engine.alerts().find(prefixed)) ? prefixed : key;
}

Finding absence_of(const std::string& host, Duration allowed) {
  return {.summary = fmt::format("{} has sent nothing for {}", host, human_duration(allowed)),
          .headline = fmt::format("{} has gone silent, as seen", host),
          .detail = fmt::format("Nothing has come from it for {}. It, its barkonce or the network is down.",
                                human_duration(allowed)),
          .labels = {{"host", host}}};
}

}  // namespace

struct Intake::Post {
  Engine& engine;
  Time now;
  bool forwarded = false;
  bool waits = false;  // It repeats a change that is not on disk yet.
  std::vector<const Alert*> changed;
  std::string error;  // Set if an alert was refused. The post's other alerts are still taken.

  Time end_of(const PostedAlert& posted) const { return posted.ends.value_or(now + resolve_timeout); }
  bool has_room(const Alert* known) {
    const auto full = known == nullptr ? engine.alerts().no_room() : std::nullopt;
    if (full) error = *full;
    return !full;
  }
};

void Intake::post(const control::PostAlerts& command, const control::Respond& respond) {
  Post post{runtime_.core().engine(), runtime_.now(), !command.host.empty()};
  if (post.forwarded) take_heartbeat(post, command.host, command.refresh);
  for (const PostedAlert& posted : command.alerts) take(post, posted);
  post.waits || !post.changed.empty() ? respond_when_stored(post, respond) : respond({.error = post.error});
}

void Intake::take_heartbeat(Post& post, const std::string& host, Duration refresh) {
  const std::string key = std::string(own::silent_host) + host;
  const Alert* known = post.engine.alerts().find(key);
  if (!post.has_room(known)) return;
  const bool is_new = known == nullptr || !known->deadline;
  const Duration allowed = missed_posts * refresh + 2s;
  known = &post.engine.push({.key = key,
                             .source = Source::expected,
                             .observation = {.finding = absence_of(host, allowed)},
                             .deadline = post.now + allowed},
                            post.now);
  if (is_new) post.changed.push_back(known);
  post.waits = unstored_.contains(known);
}

// Renews the alert if the post says what it said before, which is nearly always.
bool Intake::renew_if_repeat(Post& post, const Alert* known, const PostedAlert& posted) const {
  if (!is_failing(known)) return false;
  const Time ends = post.end_of(posted);
  if (ends <= post.now || ends < known->deadline) return false;
  if (known->content_hash != content_hash_of(posted)) return false;
  const Time starts = posted.starts.value_or(Time::max());
  if (starts < known->state.failing_since && starts < known->posted->starts_at) return false;
  post.engine.renew(*known, ends, post.now);
  post.waits = post.waits || unstored_.contains(known);
  return true;
}

void Intake::take(Post& post, const PostedAlert& posted) {
  format_key(posted.labels, key_);
  if (renew_if_repeat(post, post.engine.alerts().find(key_), posted)) return;
  Identity identity = identify(posted.labels);
  const std::string key = available_key(post.engine, identity.key);
  const Alert* known = post.engine.alerts().find(key);
  if (key != key_ && renew_if_repeat(post, known, posted)) return;

  const bool failing = is_failing(known);
  if (const Time ends = post.end_of(posted); ends <= post.now) {
    post.waits = post.waits || unstored_.contains(known);
    if (!failing) return;
    post.engine.push({.key = key, .source = Source::posted}, post.now);
  } else {
    if (!post.has_room(known)) return;
    Time starts = posted.starts.value_or(post.now);
    if (failing) starts = std::min(starts, known->posted->starts_at);
    Observation failure = failure_of(posted, std::move(identity), post.forwarded);
    // The sender's start time is believed, unless it contradicts the alert's history.
    if (known == nullptr || (!known->state.open() && known->state.recovered_at < starts)) failure.at = starts;
    known = &post.engine.push(
        {key, Source::posted, std::move(failure), ends, fields_of(posted, starts), content_hash_of(posted)},
        post.now);
    // With an early start time, the alert's `fire_after` may have passed already.
    if (!known->state.on) post.engine.renew(*known, ends, post.now);
  }
  post.changed.push_back(known);
}

void Intake::respond_when_stored(Post& post, const control::Respond& respond) {
  for (const Alert* alert : post.changed) ++unstored_[alert];
  // What an earlier post failed to store is on disk as soon as this one is.
  post.changed.insert(post.changed.end(), failed_.begin(), failed_.end());
  failed_.clear();
  runtime_.when_stored([this, changed = std::move(post.changed), respond, error = post.error](bool stored) {
    for (const Alert* alert : changed) {
      if (int& changes = unstored_.at(alert); changes > 1) {
        --changes;
      } else if (stored) {
        unstored_.erase(alert);
      } else {
        failed_.push_back(alert);
      }
    }
    respond({.error = error, .stored = stored});
  });
}

}  // namespace barkonce
