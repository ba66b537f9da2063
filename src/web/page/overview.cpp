// The first view: what is ON, and whether barkonce can speak.
#include <algorithm>
#include <cstring>

#include "../handlers.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/store/ledger.hpp"
#include "pieces.hpp"

namespace barkonce::web {
namespace {

constexpr std::size_t most_shown = 40;  // In each list.

struct Overview {
  std::string wanted;
  std::string trouble;
  std::int64_t on = 0;
  std::size_t open_count = 0;  // Of those that are wanted,
  std::size_t ok_count = 0;    // as is this.
  std::vector<Card> open;
  std::vector<Alert> ok;
  std::vector<std::pair<std::string, ChannelHealth>> channels;
  std::vector<Silence> silences;
  std::size_t silence_count = 0;
};

// What nobody has seen to comes first, then the worst, then the latest.
bool comes_before(const Alert* a, const Alert* b) {
  const auto rank = [](const Alert* alert) {
    const AlertState& state = alert->state;
    return std::tuple(state.on, !state.acked && !state.suppressed_by,
                      state.open() ? state.severity : Severity::info,
                      state.open() ? alert->since : state.recovered_at.value_or(Time{}));
  };
  return rank(a) != rank(b) ? rank(a) > rank(b) : a->key < b->key;
}

std::vector<const Alert*> first_of(std::vector<const Alert*> alerts) {
  const auto kept = static_cast<std::ptrdiff_t>(std::min(alerts.size(), most_shown));
  std::ranges::partial_sort(alerts, alerts.begin() + kept, comes_before);
  alerts.resize(kept);
  return alerts;
}

Overview look(RuntimeApi& runtime, std::string wanted) {
  const Time now = runtime.now();
  const Engine& engine = runtime.engine();
  Overview seen{.wanted = std::move(wanted), .trouble = runtime.trouble()};
  const auto holds_wanted = [&](const std::string& text) {
    return strcasestr(text.c_str(), seen.wanted.c_str()) != nullptr;
  };
  std::vector<const Alert*> open;
  std::vector<const Alert*> ok;
  engine.alerts().each([&](const Alert& alert) {
    seen.on += alert.state.on ? 1 : 0;
    if (seen.wanted.empty() || holds_wanted(alert.key) || holds_wanted(alert.finding->summary))
      (alert.state.open() || alert.state.verdict == Verdict::unknown ? open : ok).push_back(&alert);
  });
  seen.open_count = open.size();
  seen.ok_count = ok.size();
  for (const Alert* alert : first_of(std::move(open))) seen.open.emplace_back(engine, *alert, now);
  for (const Alert* alert : first_of(std::move(ok))) seen.ok.push_back(*alert);
  for (const ChannelState* channel : runtime.outbox().channels().all())
    seen.channels.emplace_back(channel->name(), channel->health);
  for (const auto& [id, silence] : engine.silences().by_id()) {
    if (silence.ends > now && seen.silence_count++ < most_shown) seen.silences.push_back(silence);
  }
  return seen;
}

Html some_of(std::size_t shown, std::size_t count) {
  return shown < count ? html("<span>{} of {}</span>", shown, count) : Html();
}

Html panel(const Html& rows) { return rows.empty() ? rows : html(R"(<ul class="panel">{}</ul>)", rows); }

Html channels(const Visit& visit, const Overview& seen, std::map<std::string, Undelivered> counts) {
  Html rows;
  for (const auto& [name, health] : seen.channels) {
    rows += html(R"(<li><div class="line"><b>{}</b>{}</div><p>{} · {} waiting · {} dead</p>{}</li>)", name,
                 badge(health.state(visit.now)),
                 health.delivered_at ? html("Delivered {}", visit.ago(*health.delivered_at))
                                     : html("Nothing delivered yet"),
                 counts[name].waiting, counts[name].dead,
                 health.error.empty() ? Html() : html(R"(<pre class="cause">{}</pre>)", health.error));
  }
  return section("Channels", panel(rows));
}

Html dead_letter(const Visit& visit, const std::string& id, const Html& what, Time at,
                 const std::vector<Attempt>& attempts, const std::string& reason) {
  return html(R"(<li><div class="line"><b>{}</b>{}</div><p>{} · {} · {}</p>{}</li>)", what,
              visit.button("Retry", {{"order", "retry"}, {"id", id}}), visit.ago(at),
              counted(std::ssize(attempts), "attempt"), reason,
              attempts.empty() ? Html() : html(R"(<pre class="cause">{}</pre>)", attempts.back().error));
}

Html dead_letters(const Visit& visit, Database& database, std::size_t count) {
  constexpr std::size_t newest = 10;
  std::vector<Html> dead_letters;
  const auto add = [&](const EventWithDeliveries& dead) {
    for (const Delivery& delivery : dead.deliveries) {
      if (delivery.state != DeliveryState::dead) continue;
      const Html what = html("{} to {}", alert_link(dead.event.alert, dead.event.alert), delivery.channel());
      dead_letters.push_back(
          dead_letter(visit, dead.event.id, what, dead.event.at, delivery.attempts, delivery.reason_text()));
    }
  };
  read_dead(database, add, newest);
  const auto jobs = JobLedger(database).dead_letters();
  for (std::size_t i = jobs.size() - std::min(jobs.size(), newest); i < jobs.size(); ++i) {
    const JobDeadLetter& job = jobs[i];
    dead_letters.push_back(dead_letter(visit, job.id, html("The job {} {}", job.name, job.key), job.at,
                                       job.attempts, job.reason_text()));
  }
  Html rows;
  for (auto letter = dead_letters.rbegin(); letter != dead_letters.rend(); ++letter) rows += *letter;
  return section("Dead letters", panel(rows), some_of(dead_letters.size(), count + jobs.size()));
}

Html silences(const Visit& visit, const Overview& seen) {
  Html rows;
  for (const Silence& silence : seen.silences) {
    rows += html(R"(<li><div class="line"><b>{}</b>{}</div><p>{} {}, by {}. {}</p></li>)",
                 cut_bytes(silence.subject(), 1000),
                 visit.button("Lift", {{"order", "unsilence"}, {"id", silence.id}}),
                 silence.active(visit.now) ? "Until" : "From " + local_time(silence.starts) + " until",
                 local_time(silence.ends), silence.who, silence.comment);
  }
  return section("Silences", panel(rows), some_of(seen.silences.size(), seen.silence_count));
}

Html alerts(const Visit& visit, const Overview& seen) {
  Html cards;
  for (const Card& each : seen.open) cards += card(visit, each);
  Html rows;
  for (const Alert& alert : seen.ok) {
    rows += html(R"(<li class="fine"><div><b>{}</b><p>{}</p></div>{}</li>)", alert_link(alert.key, alert.key),
                 summary_of(alert), timeline(visit, alert, 24h));
  }
  Html both = section("Not ok", cards, some_of(seen.open.size(), seen.open_count));
  both += section("Ok", panel(rows), some_of(seen.ok.size(), seen.ok_count));
  return both.empty() ? html(R"(<p class="panel none">No alerts.</p>)") : both;
}

View draw(const Visit& visit, const Overview& seen) {
  const std::string title =
      seen.on == 0 ? "Nothing is ON" : counted(seen.on, "alert") + (seen.on == 1 ? " is ON" : " are ON");
  const Html delivery = visit.from_store([&](Database& database) {
    const auto counts = count_undelivered(database);
    std::size_t dead = 0;
    for (const auto& [route, count] : counts) dead += count.dead;
    return html("{}{}", channels(visit, seen, counts), dead_letters(visit, database, dead));
  });
  const Html latest = visit.from_store([](Database& database) { return list_events(database, {}, 8).list; });
  return {
      .title = title,
      .body = html(
          R"(<div class="top"><h1>{}</h1><form class="search" action="./">)"
          R"(<input type="search" name="q" value="{}" placeholder="Find an alert" aria-label="Find an alert">)"
          R"(</form></div>{}<div class="columns"><div>{}</div><aside>{}{}</aside></div>{})",
          title, seen.wanted,
          seen.trouble.empty()
              ? Html()
              : html(R"(<p class="trouble">barkonce needs attention: {}.</p>)", seen.trouble),
          alerts(visit, seen), delivery, silences(visit, seen),
          section("Latest events", latest, html(R"(<a href="history">All history</a>)"))),
      .refreshes = true};
}

}  // namespace

void show_overview(const Context& context) {
  draw_off_loop(context,
                [seen = look(context.runtime, std::string(trim(Fields(context.request.query).text("q"))))](
                    const Visit& visit) { return draw(visit, seen); });
}

}  // namespace barkonce::web
