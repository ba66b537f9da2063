#include <fmt/format.h>

#include <algorithm>

#include "barkonce/model/text.hpp"
#include "kinds.hpp"
#include "posted_labels.hpp"
#include "service.hpp"
#include "wording.hpp"

namespace barkonce {
namespace {

// Only an explicit post resolves an alert, so a host that goes silent does not look recovered.
constexpr Duration far = std::chrono::days{30};
constexpr Duration life_of_a_test = 2min;  // Past the usual `group_wait`.
constexpr int missed_posts_to_silence = 4;
constexpr std::size_t largest_refresh = 8 << 20;  // Half of what a barkonce takes in one post.

// An Alertmanager before 0.27, or one in classic mode, refuses any other name.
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
  for (const auto& [written, value] : event.finding.labels) {
    auto name = label_name(written);
    while (labels.contains(name) && labels[name] != value) name.insert(0, "exported_");
    if (!value.empty()) labels[name] = value;
  }
  return labels;
}

Json annotations_of(const Event& event) {
  const auto cause = event.finding.cause.value_or(Cause{});
  Json annotations = Json::object();
  for (const auto& [name, text] :
       Pairs{{"summary", event.finding.summary},
             {"headline", event.finding.headline},
             {"description", event.finding.detail},
             {"cause", cause.line},
             {"cause_class", event.finding.cause ? std::string(name_of(cause.kind)) : ""},
             {"command", event.finding.command},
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

// What has been posted once `notification` has.
PostedLabels posted_after(const Notification& notification) {
  PostedLabels posted(notification.checkpoint);
  std::set<std::string> firing;
  for (const Event* event : notification.events) {
    const auto alert = key_of(*event);
    if (event->type == EventType::recovered || (notification.refresh && event->ended)) {
      // An earlier incident's recovery says nothing of the one that is ON now.
      if (!firing.contains(alert)) posted.end(alert, event->ended.value_or(event->at), notification.now);
    } else if (notification.refresh || is_news_of_failure(*event)) {
      posted.fire(alert, {dump(labels_of(*event)), event->severity, event->since}, notification.now);
      firing.insert(alert);
    }
  }
  if (notification.refresh) posted.keep_only(firing, notification.now);
  return posted;
}

// Too many alerts for one refresh take turns. Each lasts far longer than it then has to wait.
Json share_for(std::size_t turn, Json alerts) {
  const std::size_t shares = dump(alerts).size() / largest_refresh + 1;
  if (shares == 1) return alerts;
  Json share = Json::array();
  for (std::size_t i = turn % shares; i < alerts.size(); i += shares) share.push_back(std::move(alerts[i]));
  return share;
}

class Alertmanager final : public Channel {
 public:
  explicit Alertmanager(const config::Section& section)
      : route_(config::read_route(section)),
        members_(config::read_urls(section, "url")),
        resend_(section.duration("resend", 100ms).value_or(1min)),
        watchdog_(section.flag("watchdog").value_or(false)) {
    route_.headers = config::read_headers(section);
    read_bearer_token(section, route_);
    for (Url& member : members_) {
      while (member.path.ends_with('/')) member.path.pop_back();
      if (!member.path.ends_with("/api/v2/alerts")) member.path += "/api/v2/alerts";
    }
  }

  ChannelTraits traits() const override {
    return {.batches = true, .tracks_state = true, .idempotent = true, .refresh = resend_};
  }

  std::string credential() const override {
    std::string all = credential_of(route_);
    for (const Url& member : members_) all += "\n" + member.text();
    return all;
  }

  std::optional<DryRun> dry_run() const override {
    return trial_by(*this, json_request(route_, members_[0], Json::array()));
  }

  std::vector<Payload> render(const Notification& notification) const override {
    Json alerts = alerts_of(notification);
    if (notification.refresh)
      alerts = share_for(notification.now.time_since_epoch() / resend_, std::move(alerts));
    // A test is no promise to keep posting, so it must not make the other side expect this host.
    const bool test = !notification.events.empty() && notification.events.front()->type == EventType::test;
    if (watchdog_ && !test) add_watchdog(notification, alerts);
    Request request = json_request(route_, members_[0], alerts);
    if (!test) set_header(request, "Barkonce-Host", notification.host);
    set_header(request, "Barkonce-Refresh",
               std::to_string(std::chrono::ceil<std::chrono::seconds>(resend_).count()));
    std::vector<Payload> posts;
    for (const Url& member : members_) {
      request.url = member.text();
      posts.emplace_back(request);
    }
    return posts;
  }

  SendResult classify(const Notification& notification, const Response& response) const override {
    SendResult answer{classify_reply(std::get<Reply>(response))};
    if (answer.outcome.result != Result::delivered) return answer;
    if (auto checkpoint = posted_after(notification).checkpoint(); checkpoint != notification.checkpoint)
      answer.checkpoint = std::move(checkpoint);
    return answer;
  }

 private:
  static Json alerts_of(const Notification& notification) {
    Json alerts = Json::array();
    std::map<std::string, const Event*> latest;
    for (const Event* event : notification.events) {
      if (event->type == EventType::test) {
        alerts.push_back(alert_json(labels_of(*event), annotations_of(*event), notification.now,
                                    notification.now + life_of_a_test));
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
                                    entry.since, entry.ended.value_or(notification.now + far)));
      }
    }
    return alerts;
  }

  // An inhibit rule has the first hold back the second, which pages once the first has run out.
  void add_watchdog(const Notification& notification, Json& alerts) const {
    const auto add = [&](const char* name, const char* severity, const std::string& summary, Duration life) {
      alerts.push_back(alert_json({{"alertname", name}, {"host", notification.host}, {"severity", severity}},
                                  {{"summary", summary}}, notification.now, notification.now + life));
    };
    add("BarkonceHostAlive", "none", "barkonce is running on " + notification.host,
        missed_posts_to_silence * resend_);
    add("BarkonceHostSilent", "critical", fmt::format("barkonce on {} has gone silent", notification.host),
        far);
  }

  Request route_;
  std::vector<Url> members_;
  Duration resend_;
  bool watchdog_;
};

}  // namespace

channels::Made channels::alertmanager(const config::Section& section) {
  return std::make_shared<Alertmanager>(section);
}

}  // namespace barkonce
