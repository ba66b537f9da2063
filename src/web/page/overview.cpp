// The front page: the alerts, the health of the channels, dead letters and silences.
#include <algorithm>
#include <cstring>

#include "../handlers.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/store/ledger.hpp"
#include "components.hpp"

namespace barkonce::web {
namespace {

constexpr std::size_t most_shown = 40;  // In each list.

struct Overview {
  std::string search;
  std::string trouble;
  std::int64_t on = 0;
  std::size_t open_count = 0;  // The counts include only alerts that match `search`.
  std::size_t ok_count = 0;
  std::vector<AlertSnapshot> open;
  std::vector<Alert> ok;
  std::vector<std::pair<std::string, ChannelHealth>> channels;
  std::vector<Silence> silences;
  std::size_t silence_count = 0;
};

// Alerts that are ON and neither acknowledged nor suppressed come first, then by severity, then the newest.
bool comes_before(const Alert* a, const Alert* b) {
  const auto rank = [](const Alert* alert) {
    const AlertState& state = alert->state;
    return std::tuple(state.on, !state.acked && !state.suppressed_by,
                      state.open() ? state.severity : Severity::info,
                      state.open() ? alert->since : state.recovered_at.value_or(Time{}));
  };
  return rank(a) != rank(b) ? rank(a) > rank(b) : a->key < b->key;
}

std::vector<const Alert*> top_alerts(std::vector<const Alert*> alerts) {
  const auto kept = static_cast<std::ptrdiff_t>(std::min(alerts.size(), most_shown));
  std::ranges::partial_sort(alerts, alerts.begin() + kept, comes_before);
  alerts.resize(kept);
  return alerts;
}

Overview take_overview(RuntimeApi& runtime, std::string search) {
  const Time now = runtime.now();
  const Engine& engine = runtime.engine();
  Overview overview{.search = std::move(search), .trouble = runtime.trouble()};
  const auto matches_search = [&](const std::string& text) {
    return strcasestr(text.c_str(), overview.search.c_str()) != nullptr;
  };
  std::vector<const Alert*> open;
  std::vector<const Alert*> ok;
  engine.alerts().each([&](const Alert& alert) {
    overview.on += alert.state.on ? 1 : 0;
    if (overview.search.empty() || matches_search(alert.key) || matches_search(alert.finding->summary))
      (alert.state.open() || alert.state.verdict == Verdict::unknown ? open : ok).push_back(&alert);
  });
  overview.open_count = open.size();
  overview.ok_count = ok.size();
  for (const Alert* alert : top_alerts(std::move(open))) overview.open.emplace_back(engine, *alert, now);
  for (const Alert* alert : top_alerts(std::move(ok))) overview.ok.push_back(*alert);
  for (const ChannelState* channel : runtime.outbox().channels().all())
    overview.channels.emplace_back(channel->name(), channel->health);
  for (const auto& [id, silence] : engine.silences().by_id()) {
    if (silence.ends > now && overview.silence_count++ < most_shown) overview.silences.push_back(silence);
  }
  return overview;
}

Html shown_count(std::size_t shown, std::size_t count) {
  return shown < count ? html("<span>{} of {}</span>", shown, count) : Html();
}

Html panel(const Html& rows) { return rows.empty() ? rows : html(R"(<ul class="panel">{}</ul>)", rows); }

Html channels(const PageContext& page, const Overview& overview, std::map<std::string, Undelivered> counts) {
  Html rows;
  for (const auto& [name, health] : overview.channels) {
    rows += html(R"(<li><div class="line"><b>{}</b>{}</div><p>{} · {} waiting · {} dead</p>{}</li>)", name,
                 badge(health.state(page.now)),
                 health.delivered_at ? html("Delivered {}", page.ago(*health.delivered_at))
                                     : html("Nothing delivered yet"),
                 counts[name].waiting, counts[name].dead, preformatted("cause", health.error));
  }
  return section("Channels", panel(rows));
}

Html dead_letter(const PageContext& page, const std::string& id, const Html& what, Time at,
                 const std::vector<Attempt>& attempts, const std::string& reason) {
  return html(R"(<li><div class="line"><b>{}</b>{}</div><p>{} · {} · {}</p>{}</li>)", what,
              page.button("Retry", {{"order", "retry"}, {"id", id}}), page.ago(at),
              counted(std::ssize(attempts), "attempt"), reason,
              attempts.empty() ? Html() : html(R"(<pre class="cause">{}</pre>)", attempts.back().error));
}

Html dead_letters(const PageContext& page, Database& database, std::size_t count) {
  constexpr std::size_t newest = 10;
  std::vector<Html> dead_letters;
  const auto add = [&](const EventWithDeliveries& dead) {
    for (const Delivery& delivery : dead.deliveries) {
      if (delivery.state != DeliveryState::dead) continue;
      const Html what = html("{} to {}", alert_link(dead.event.alert, dead.event.alert), delivery.channel());
      dead_letters.push_back(
          dead_letter(page, dead.event.id, what, dead.event.at, delivery.attempts, delivery.reason_text()));
    }
  };
  read_dead(database, add, newest);
  const auto jobs = JobLedger(database).dead_letters();
  for (std::size_t i = jobs.size() - std::min(jobs.size(), newest); i < jobs.size(); ++i) {
    const JobDeadLetter& job = jobs[i];
    dead_letters.push_back(dead_letter(page, job.id, html("The job {} {}", job.name, job.key), job.at,
                                       job.attempts, job.reason_text()));
  }
  Html rows;
  for (auto letter = dead_letters.rbegin(); letter != dead_letters.rend(); ++letter) rows += *letter;
  return section("Dead letters", panel(rows), shown_count(dead_letters.size(), count + jobs.size()));
}

Html silences(const PageContext& page, const Overview& overview) {
  Html rows;
  for (const Silence& silence : overview.silences) {
    rows += html(R"(<li><div class="line"><b>{}</b>{}</div><p>{} {}, by {}. {}</p></li>)",
                 cut_bytes(silence.subject(), 1000),
                 page.button("Lift", {{"order", "unsilence"}, {"id", silence.id}}),
                 silence.active(page.now) ? "Until" : "From " + local_time(silence.starts) + " until",
                 local_time(silence.ends), silence.who, silence.comment);
  }
  return section("Silences", panel(rows), shown_count(overview.silences.size(), overview.silence_count));
}

Html alerts(const PageContext& page, const Overview& overview) {
  Html articles;
  for (const AlertSnapshot& each : overview.open) articles += render_alert(page, each);
  Html rows;
  for (const Alert& alert : overview.ok) {
    rows += html(R"(<li class="fine"><div><b>{}</b><p>{}</p></div>{}</li>)", alert_link(alert.key, alert.key),
                 summary_of(alert), timeline(page, alert, 24h));
  }
  Html both = section("Not ok", articles, shown_count(overview.open.size(), overview.open_count));
  both += section("Ok", panel(rows), shown_count(overview.ok.size(), overview.ok_count));
  return both.empty() ? html(R"(<p class="panel none">No alerts.</p>)") : both;
}

View render_overview(const PageContext& page, const Overview& overview) {
  const std::string title = overview.on == 0
                                ? "Nothing is ON"
                                : counted(overview.on, "alert") + (overview.on == 1 ? " is ON" : " are ON");
  const Html delivery = page.from_store([&](Database& database) {
    const auto counts = count_undelivered(database);
    std::size_t dead = 0;
    for (const auto& [route, count] : counts) dead += count.dead;
    return html("{}{}", channels(page, overview, counts), dead_letters(page, database, dead));
  });
  const Html latest = page.from_store([](Database& database) { return list_events(database, {}, 8).list; });
  return {
      .title = title,
      .body = html(
          R"(<div class="top"><h1>{}</h1><form class="search" action="./">)"
          R"(<input type="search" name="q" value="{}" placeholder="Find an alert" aria-label="Find an alert">)"
          R"(</form></div>{}<div class="columns"><div>{}</div><aside>{}{}</aside></div>{})",
          title, overview.search,
          overview.trouble.empty()
              ? Html()
              : html(R"(<p class="trouble">barkonce needs attention: {}.</p>)", overview.trouble),
          alerts(page, overview), delivery, silences(page, overview),
          section("Latest events", latest, html(R"(<a href="history">All history</a>)"))),
      .refreshes = true};
}

}  // namespace

void show_overview(const Context& context) {
  render_off_loop(context, [overview = take_overview(
                                context.runtime, std::string(trim(Fields(context.request.query).text("q"))))](
                               const PageContext& page) { return render_overview(page, overview); });
}

}  // namespace barkonce::web
