#include "components.hpp"

#include <algorithm>

#include "barkonce/model/text.hpp"
#include "barkonce/model/url.hpp"
#include "barkonce/runtime/stats.hpp"

namespace barkonce::web {
namespace {

constexpr int slices = 96;

Html cause_of(const Finding& finding) {
  return preformatted("cause", finding.cause ? finding.cause->line : "");
}

Html bars(const std::vector<double>& shares) {
  Html drawn;
  for (auto begin = shares.begin(); begin != shares.end();) {
    const bool on = *begin > 0;
    const auto end = std::find_if(begin, shares.end(), [&](double share) { return (share > 0) != on; });
    if (on) drawn += html(R"(<rect x="{}" width="{}" height="1"/>)", begin - shares.begin(), end - begin);
    begin = end;
  }
  return drawn;
}

Html buttons(const PageContext& page, const AlertSnapshot& snapshot) {
  const Alert& alert = snapshot.alert;
  Html row;
  if (alert.state.on && !alert.state.acked) row += page.button("Ack", {{"order", "ack"}, {"key", alert.key}});
  if (snapshot.suppression && snapshot.suppression->kind == SuppressionKind::silence) return row;
  for (const std::string length : {"1h", "24h"})
    row += page.button("Silence " + length, {{"order", "silence"}, {"key", alert.key}, {"for", length}});
  return row;
}

Html event_row(const EventWithDeliveries& entry) {
  const Event& event = entry.event;
  Html outcomes;
  if (event.suppressed_by) outcomes += html("<span>held by {}</span>", name_of(*event.suppressed_by));
  for (const ChannelOutcome& outcome : outcomes_of(entry)) {
    outcomes += html(R"(<span class="{}" title="{}">{}: {}</span>)", outcome.state, outcome.why,
                     outcome.channel, outcome.state);
  }
  const bool is_failure = is_news_of_failure(event);
  const std::string text =
      is_failure ? event.finding->summary + " " + event.note
      : event.type == EventType::recovered && event.ended
          ? fmt::format("It lasted {}. {}", human_duration(*event.ended - event.since), event.note)
          : event.note;
  return html(
      R"(<li class="event"><time datetime="{}">{}</time>{}<div>{}<p>{}</p>{}<p class="fates">{}</p></div></li>)",
      rfc3339(event.at), local_time(event.at), badge(name_of(event.type)),
      alert_link(event.alert, event.alert), text, is_failure ? cause_of(*event.finding) : Html(), outcomes);
}

}  // namespace

AlertSnapshot::AlertSnapshot(const Engine& engine, const Alert& original, Time now)
    : alert(original), why(explain(engine, original, now)), suppression(engine.suppression(original, now)) {}

Html badge(std::string_view word) { return html(R"(<span class="badge {}">{}</span>)", word, word); }

Html preformatted(std::string_view style, std::string_view text) {
  return text.empty() ? Html() : html(R"(<pre class="{}">{}</pre>)", style, text);
}

Html alert_link(const std::string& key, std::string_view text) {
  return html(R"(<a href="alert?key={}">{}</a>)", url_encoded(key), text);
}

Html section(std::string_view title, const Html& body, const Html& aside) {
  if (body.empty()) return {};
  return html(R"(<section><div class="heading"><h2>{}</h2>{}</div>{}</section>)", title, aside, body);
}

Html timeline(const PageContext& page, const Alert& alert, Duration period) {
  return page.from_store([&](Database& database) {
    const Stats stats = gather_stats(database, {alert}, page.now - period, page.now, slices, alert.key);
    const AlertStats own = stats.alerts.empty() ? AlertStats{} : stats.alerts.front();
    const std::string words =
        std::ranges::max(own.timeline.empty() ? std::vector{0.0} : own.timeline) == 0
            ? "not ON"
            : fmt::format("ON for {} · {}", human_duration(std::max<Duration>(own.on, 1s)),
                          counted(own.messages, "message"));
    return html(
        R"(<figure><svg viewBox="0 0 {} 1" preserveAspectRatio="none" role="img" aria-label="{}">{}</svg>)"
        "<figcaption><span>{} ago</span><span>{}</span><span>now</span></figcaption></figure>",
        slices, words, bars(own.timeline), human_duration(period), words);
  });
}

Html render_alert(const PageContext& page, const AlertSnapshot& snapshot) {
  const Alert& alert = snapshot.alert;
  const Finding& finding = *alert.finding;
  const bool failing = alert.state.verdict == Verdict::failing;
  Html badges = badge(alert.status());
  if (alert.state.open()) badges += badge(name_of(alert.state.severity));
  if (alert.state.flapping) badges += badge("flapping");
  if (snapshot.suppression)
    badges += html(R"(<span class="badge">held: {}</span>)", name_of(snapshot.suppression->kind));

  Html words = html("<p>{}</p>", failing && !finding.detail.empty() ? finding.detail : summary_of(alert));
  if (alert.state.open()) {
    words += cause_of(finding);
    words += preformatted("command", finding.command);
  }
  const bool has_headline = failing && !finding.headline.empty();
  return html(R"(<article class="{}"><div class="badges">{}{}</div><h3>{}</h3>{}{}<p class="why">{} {}</p>{})"
              R"(<div class="buttons">{}</div></article>)",
              !alert.state.on || snapshot.suppression ? "calm" : name_of(alert.state.severity), badges,
              page.ago(alert.since), alert_link(alert.key, has_headline ? finding.headline : alert.key),
              has_headline ? html(R"(<p class="key">{}</p>)", alert.key) : Html(), words, snapshot.why.reason,
              snapshot.why.next, timeline(page, alert, 24h), buttons(page, snapshot));
}

EventPage list_events(Database& database, HistoryFilter filter, std::int64_t most) {
  std::vector<EventWithDeliveries> entries;
  filter.limit = most + 1;
  read_history(database, filter, [&](EventWithDeliveries entry) { entries.push_back(std::move(entry)); });
  EventPage events;
  if (std::ssize(entries) > most) {
    events.next = entries.front().event.sequence;
    entries.erase(entries.begin());
  }
  Html rows;
  for (auto entry = entries.rbegin(); entry != entries.rend(); ++entry) rows += event_row(*entry);
  events.list = rows.empty() ? html(R"(<p class="panel none">No events.</p>)")
                             : html(R"(<ul class="panel">{}</ul>)", rows);
  return events;
}

}  // namespace barkonce::web
