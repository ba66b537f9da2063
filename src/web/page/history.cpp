// The views of the past: one alert's, and everyone's.
#include <charconv>

#include "../handlers.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/model/url.hpp"
#include "pieces.hpp"

namespace barkonce::web {
namespace {

constexpr std::int64_t events_per_page = 50;

// One page of events, and a link to the next. `link` is the view's own, without a place to begin.
Html paged_events(const Visit& visit, HistoryFilter filter, const Fields& query, const std::string& link) {
  const std::string from = query.text("from");
  if (std::int64_t sequence = 0;
      std::from_chars(from.data(), from.data() + from.size(), sequence).ec == std::errc{})
    filter.newest = sequence;
  return visit.from_store([&](Database& database) {
    Events events = list_events(database, filter, events_per_page);
    if (events.next)
      events.list += html(R"(<p class="older"><a href="{}&amp;from={}">Older events</a></p>)", link,
                          events.next->sequence);
    return events.list;
  });
}

Html labels(const Alert& alert) {
  Html rows;
  for (const auto& [name, value] : alert.finding->labels) rows += html("<dt>{}</dt><dd>{}</dd>", name, value);
  return rows.empty() ? rows : html(R"(<dl class="panel">{}</dl>)", rows);
}

View draw_alert(const Visit& visit, const Fields& query, const std::optional<Card>& seen) {
  const std::string key = query.text("key");
  // An alert that has been forgotten still has its history.
  const Alert alert = seen ? seen->alert : Alert{.key = key};
  Html body = seen ? card(visit, *seen)
                   : html(R"(<h1>{}</h1><p class="panel none">There is no such alert now.</p>)", key);
  body += section("Longer view", html(R"(<div class="panel periods">{}{}</div>)",
                                      timeline(visit, alert, 7 * 24h), timeline(visit, alert, 30 * 24h)));
  body += section("Labels", labels(alert));
  body += section("Events",
                  paged_events(visit, {.glob = key, .exact = true}, query, "alert?key=" + url_encoded(key)));
  return {key, body};
}

View draw_history(const Visit& visit, const Fields& query) {
  HistoryFilter filter{.words = std::string(trim(query.text("q")))};
  const std::string type = query.text("type");
  if (const auto known = named<EventType>(type)) filter.types = {*known};
  Html options;
  for (const char* each : spellings(EventType{}))
    options += html("<option{}>{}</option>", each == type ? " selected" : "", each);
  return {
      "History",
      html(
          R"(<div class="top"><h1>History</h1><form class="search" action="history">)"
          R"(<input type="search" name="q" value="{}" placeholder="Alert, summary or cause" aria-label="Search">)"
          R"(<select name="type" aria-label="Type"><option value="">any type</option>{}</select>)"
          "<button>Search</button></form></div>{}",
          filter.words, options,
          paged_events(visit, filter, query,
                       fmt::format("history?q={}&type={}", url_encoded(filter.words), url_encoded(type))))};
}

}  // namespace

void show_alert(const Context& context) {
  const Fields query(context.request.query);
  if (query.text("key").empty()) throw HttpError{text_response(400, "name an alert: /alert?key=KEY\n")};
  const Time now = context.runtime.now();
  const Engine& engine = context.runtime.engine();
  std::optional<Card> seen;
  if (const Alert* alert = engine.alerts().find(query.text("key"))) seen.emplace(engine, *alert, now);
  draw_off_loop(context, [query, seen](const Visit& visit) { return draw_alert(visit, query, seen); });
}

void show_history(const Context& context) {
  draw_off_loop(context, [query = Fields(context.request.query)](const Visit& visit) {
    return draw_history(visit, query);
  });
}

}  // namespace barkonce::web
