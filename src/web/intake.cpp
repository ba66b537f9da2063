#include "intake.hpp"

#include <fmt/format.h>

#include "api.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/runtime/runtime.hpp"

namespace barkonce::web {
namespace {

constexpr Duration usual_life = 5min;  // Alertmanager's `resolve_timeout`.
constexpr int missed_posts = 3;

bool is_posted(const Alert* alert) { return alert != nullptr && alert->source == Source::posted; }

Time start_of(const Alert& posted) { return Receipt::read(posted.words().extra).starts; }

// A posted alert keeps clear of every other kind, and stays where it is when a reload adds or removes a
// check.
std::string place_for(const Alerts& alerts, const std::string& key) {
  const Alert* holder = alerts.find(key);
  if (is_posted(holder)) return key;
  std::string aside = std::string(posted_prefix) + key;
  const bool taken = holder != nullptr || check_of(key) == own::check || alerts.rules().policy(key).polled;
  return taken || is_posted(alerts.find(aside)) ? aside : key;
}

Finding silence_of(const std::string& host, Duration allowed) {
  return {.summary = fmt::format("{} has sent nothing for {}", host, spoken(allowed)),
          .headline = fmt::format("{} has gone silent, as seen", host),
          .detail = fmt::format("Nothing has come from it for {}. It, its barkonce or the network is down.",
                                spoken(allowed)),
          .labels = {{"host", host}}};
}

}  // namespace

struct Intake::Post {
  Alerts& alerts;
  Time now;
  bool forwarded = false;
  bool waits = false;
  std::vector<const Alert*> changed;
  std::optional<Refusal> refusal;  // The first. The post's other alerts are still taken.

  Time end_of(const PostedAlert& posted) const { return posted.ends.value_or(now + usual_life); }

  bool has_room(const Alert* known) {
    const auto full = known == nullptr ? alerts.no_room() : std::nullopt;
    if (full) refusal = invalid(429, *full);
    return !full;
  }
};

void Intake::post(const Call& call) {
  expect_json(call.request);
  Post post{call.runtime.core().alerts(), call.runtime.now()};
  reader_.read(call.request.body, [&](const std::vector<PostedAlert>& alerts) {
    hear_from_host(post, call.request);
    for (const PostedAlert& posted : alerts) {
      if (const auto problem = posted.problem(); problem.empty()) {
        take(post, posted);
      } else if (!post.refusal) {
        const std::string name = quotable(value_of(posted.labels, "alertname"), 200);
        post.refusal = invalid(400, fmt::format("alert {}{}: {}", &posted - alerts.data(),
                                                name.empty() ? "" : " (" + name + ")", problem));
      }
    }
  });
  answer(call, post);
}

void Intake::hear_from_host(Post& post, const HttpRequest& request) {
  const std::string host = quotable(request.header("Barkonce-Host"), 255);
  if (host.empty()) return;
  const auto refresh = parse_duration(std::string(request.header("Barkonce-Refresh")) + "s");
  if (!refresh || *refresh <= 0s) throw malformed(400, "Barkonce-Refresh must be a number of seconds");
  post.forwarded = true;

  const std::string key = std::string(own::silent_host) + host;
  const Alert* known = post.alerts.find(key);
  if (!post.has_room(known)) return;
  const bool news = known == nullptr || !known->deadline;
  const Duration allowed = missed_posts * *refresh + 2s;
  known = &post.alerts.push({.key = key,
                             .source = Source::expected,
                             .observation = {.finding = silence_of(host, allowed)},
                             .deadline = post.now + allowed},
                            post.now);
  if (news) post.changed.push_back(known);
  post.waits = unstored_.contains(known);
}

// Renews the alert if the post says what it said before, which is nearly always.
bool Intake::repeats(Post& post, const Alert* known, const PostedAlert& posted) const {
  if (!is_posted(known) || known->state.seen != Verdict::failing) return false;
  const Time ends = post.end_of(posted);
  if (ends <= post.now || ends < known->deadline) return false;
  if (known->digest != digest_of(posted)) return false;
  const Time starts = posted.starts.value_or(Time::max());
  if (starts < known->state.failing_since && starts < start_of(*known)) return false;
  post.alerts.renew(known->key, ends, post.now);
  post.waits = post.waits || unstored_.contains(known);
  return true;
}

void Intake::take(Post& post, const PostedAlert& posted) {
  spell_key(posted.labels, key_);
  if (repeats(post, post.alerts.find(key_), posted)) return;
  Identity identity = identify(posted.labels);
  const std::string key = place_for(post.alerts, identity.key);
  const Alert* known = post.alerts.find(key);
  if (key != key_ && repeats(post, known, posted)) return;

  const bool failing = is_posted(known) && known->state.seen == Verdict::failing;
  if (const Time ends = post.end_of(posted); ends <= post.now) {
    post.waits = post.waits || unstored_.contains(known);
    if (!failing) return;
    post.alerts.push({.key = key, .source = Source::posted}, post.now);
  } else {
    if (!post.has_room(known)) return;
    Time starts = posted.starts.value_or(post.now);
    if (failing) starts = std::min(starts, start_of(*known));
    Observation failure = failure_of(posted, std::move(identity), post.forwarded);
    // The sender knows best when it began, unless that goes against what we have seen.
    if (known == nullptr || (!known->state.open() && known->state.recovered_at < starts)) failure.at = starts;
    known = &post.alerts.push(
        {key, Source::posted, std::move(failure), ends, Receipt::write(posted, starts), digest_of(posted)},
        post.now);
    if (!known->state.on) post.alerts.renew(key, ends, post.now);  // Its `fire_after` may have passed by now.
  }
  post.changed.push_back(known);
}

void Intake::answer(const Call& call, Post& post) {
  HttpResponse response = post.refusal ? std::move(post.refusal->response) : HttpResponse{};
  if (!post.waits && post.changed.empty()) {
    call.runtime.changed();
    return call.respond(std::move(response));
  }
  for (const Alert* alert : post.changed) ++unstored_[alert];
  // What an earlier post failed to store is on disk as soon as this one is.
  post.changed.insert(post.changed.end(), refused_.begin(), refused_.end());
  refused_.clear();
  call.runtime.when_stored(
      [this, changed = std::move(post.changed), respond = call.respond, response](bool stored) {
        for (const Alert* alert : changed) {
          if (int& changes = unstored_.at(alert); changes > 1) {
            --changes;
          } else if (stored) {
            unstored_.erase(alert);
          } else {
            refused_.push_back(alert);
          }
        }
        respond(stored ? response : not_stored());
      });
}

}  // namespace barkonce::web
