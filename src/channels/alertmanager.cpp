#include <fmt/format.h>

#include <algorithm>

#include "barkonce/model/text.hpp"
#include "http.hpp"
#include "kinds.hpp"
#include "posted_labels.hpp"
#include "wording.hpp"

namespace barkonce::channels {
namespace {

// Only an explicit post resolves an alert, so a host that goes silent does not look recovered.
constexpr Duration firing_lifetime = std::chrono::days{30};
constexpr Duration test_lifetime = 2min;  // Longer than the usual `group_wait`.
constexpr int missed_posts_to_silence = 4;
constexpr std::size_t max_refresh_bytes = 8 << 20;  // Half of what barkonce accepts in one post.

// An Alertmanager before 0.27, or one in classic mode, accepts only names of this form.
std::string label_name(std::string name) {
  std::ranges::replace_if(
      name, [](unsigned char c) { return isalnum(c) == 0; }, '_');
  return name.empty() || isdigit(name[0]) != 0 ? "_" + name : name;
}

Json labels_of(const Event& event) {
  Json labels{{"alertname", event.check()},
              {"host", event.host},
              {"instance", event.instance()},
              {"severity", event.severity}};
  if (event.instance().empty()) labels.erase("instance");
  for (const auto& [written, value] : event.finding->labels) {
    auto name = label_name(std::string(written));
    while (labels.contains(name) && labels[name] != value) name.insert(0, "exported_");
    if (!value.empty()) labels[name] = value;
  }
  return labels;
}

Json annotations_of(const Event& event) {
  const auto cause = event.finding->cause.value_or(Cause{});
  Json annotations = Json::object();
  for (const auto& [name, text] :
       Pairs{{"summary", event.finding->summary},
             {"headline", event.finding->headline},
             {"description", event.finding->detail},
             {"cause", cause.line},
             {"cause_class", event.finding->cause ? std::string(name_of(cause.kind)) : ""},
             {"command", event.finding->command},
             {"note", event.note}}) {
    if (!text.empty()) annotations[name] = text;
  }
  return annotations;
}

Json alert_json(Json labels, Json annotations, Time starts, Time ends) {
  return {{"labels", std::move(labels)},
          {"annotations", std::move(annotations)},
          {"startsAt", rfc3339(std::min(starts, ends))},
          {"endsAt", rfc3339(ends)}};
}

std::string key_of(const Event& event) { return printable(event.alert); }

// The state of the posted labels after `notification` has been delivered.
PostedLabels posted_after(const Notification& notification) {
  PostedLabels posted(notification.checkpoint);
  std::set<std::string> firing;
  for (const Event* event : notification.events) {
    const auto alert = key_of(*event);
    if (event->type == EventType::recovered || (notification.refresh && event->ended)) {
      // An earlier incident's recovery must not resolve the incident that is firing now.
      if (!firing.contains(alert)) posted.end(alert, event->ended.value_or(event->at), notification.now);
    } else if (notification.refresh || is_news_of_failure(*event)) {
      posted.fire(alert, {dump(labels_of(*event)), event->severity, event->since}, notification.now);
      firing.insert(alert);
    }
  }
  if (notification.refresh) posted.keep_only(firing, notification.now);
  return posted;
}

// Alerts that do not fit in one refresh are posted in rotation. None expires before its next turn.
Json shard_for(std::size_t turn, Json alerts) {
  const std::size_t shards = dump(alerts).size() / max_refresh_bytes + 1;
  if (shards == 1) return alerts;
  Json shard = Json::array();
  for (std::size_t i = turn % shards; i < alerts.size(); i += shards) shard.push_back(std::move(alerts[i]));
  return shard;
}

class Alertmanager final : public Channel {
 public:
  explicit Alertmanager(const config::Section& section)
      : request_(config::read_transport(section)),
        peers_(config::read_urls(section, "url")),
        resend_(section.duration("resend", 100ms).value_or(1min)),
        watchdog_(section.flag("watchdog").value_or(false)) {
    request_.headers = config::read_headers(section);
    read_bearer_token(section, request_);
    for (Url& peer : peers_) {
      while (peer.path.ends_with('/')) peer.path.pop_back();
      if (!peer.path.ends_with("/api/v2/alerts")) peer.path += "/api/v2/alerts";
    }
  }

  ChannelTraits traits() const override {
    return {.batches = true, .tracks_state = true, .idempotent = true, .refresh = resend_};
  }

  std::string credential() const override {
    std::string all = credential_of(request_);
    for (const Url& peer : peers_) all += "\n" + peer.text();
    return all;
  }

  std::optional<DryRun> dry_run() const override {
    return dry_run_with(*this, json_request(request_, peers_[0], Json::array()));
  }

  std::vector<Payload> render(const Notification& notification) const override {
    Json alerts = alerts_of(notification);
    if (notification.refresh)
      alerts = shard_for(notification.now.time_since_epoch() / resend_, std::move(alerts));
    // No refreshes follow a test, so it must not make the receiver expect this host.
    const bool test = !notification.events.empty() && notification.events.front()->type == EventType::test;
    if (watchdog_ && !test) add_watchdog(notification, alerts);
    Request request = json_request(request_, peers_[0], alerts);
    if (!test) set_header(request, "Barkonce-Host", notification.host);
    set_header(request, "Barkonce-Refresh",
               std::to_string(std::chrono::ceil<std::chrono::seconds>(resend_).count()));
    std::vector<Payload> posts;
    for (const Url& peer : peers_) {
      request.url = peer.text();
      posts.emplace_back(request);
    }
    return posts;
  }

  SendResult classify(const Notification& notification, const Response& response) const override {
    SendResult result{classify_reply(std::get<Reply>(response))};
    if (result.outcome.result != Result::delivered) return result;
    if (auto checkpoint = posted_after(notification).checkpoint(); checkpoint != notification.checkpoint)
      result.checkpoint = std::move(checkpoint);
    return result;
  }

 private:
  static Json alerts_of(const Notification& notification) {
    Json alerts = Json::array();
    std::map<std::string, const Event*> latest;
    for (const Event* event : notification.events) {
      if (event->type == EventType::test) {
        alerts.push_back(alert_json(labels_of(*event), annotations_of(*event), notification.now,
                                    notification.now + test_lifetime));
      } else if (auto& known = latest[key_of(*event)]; known == nullptr || known->at <= event->at) {
        known = event;
      }
    }
    const PostedLabels posted = posted_after(notification);
    for (const auto& [alert, entries] : posted.entries()) {
      const auto event = latest.find(alert);
      if (event == latest.end() && !notification.refresh) continue;
      for (const auto& entry : entries) {
        alerts.push_back(alert_json(parse_json(entry.labels),
                                    event != latest.end() ? annotations_of(*event->second) : Json::object(),
                                    entry.since, entry.ended.value_or(notification.now + firing_lifetime)));
      }
    }
    return alerts;
  }

  // With an inhibit rule, the Alive alert suppresses the Silent alert, which pages once Alive has expired.
  void add_watchdog(const Notification& notification, Json& alerts) const {
    const auto add = [&](const char* name, const char* severity, const std::string& summary,
                         Duration lifetime) {
      alerts.push_back(alert_json({{"alertname", name}, {"host", notification.host}, {"severity", severity}},
                                  {{"summary", summary}}, notification.now, notification.now + lifetime));
    };
    add("BarkonceHostAlive", "none", "barkonce is running on " + notification.host,
        missed_posts_to_silence * resend_);
    add("BarkonceHostSilent", "critical", fmt::format("barkonce on {} has gone silent", notification.host),
        firing_lifetime);
  }

  Request request_;
  std::vector<Url> peers_;
  Duration resend_;
  bool watchdog_;
};

}  // namespace

ChannelPtr alertmanager(const config::Section& section) { return std::make_shared<Alertmanager>(section); }

}  // namespace barkonce::channels
