// The page of one alert, and the history of all alerts.
#include <charconv>

#include "../handlers.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/model/url.hpp"
#include "components.hpp"

namespace barkonce::web {
namespace {

constexpr std::int64_t events_per_page = 50;

// One page of events, and a link to the next. `link` is the view's URL without `from`.
Html paged_events(const PageContext& page, HistoryFilter filter, const Fields& query,
                  const std::string& link) {
  const std::string from = query.text("from");
  if (std::int64_t sequence = 0;
      std::from_chars(from.data(), from.data() + from.size(), sequence).ec == std::errc{})
    filter.newest = sequence;
  return page.from_store([&](Database& database) {
    EventPage events = list_events(database, filter, events_per_page);
    if (events.next)
      events.list +=
          html(R"(<p class="older"><a href="{}&amp;from={}">Older events</a></p>)", link, *events.next);
    return events.list;
  });
}

Html labels(const Alert& alert) {
  Html rows;
  for (const auto& [name, value] : alert.finding->labels) rows += html("<dt>{}</dt><dd>{}</dd>", name, value);
  return rows.empty() ? rows : html(R"(<dl class="panel">{}</dl>)", rows);
}

View render_alert_page(const PageContext& page, const Fields& query,
                       const std::optional<AlertSnapshot>& snapshot) {
  const std::string key = query.text("key");
  // An alert that has been forgotten still has its history.
  const Alert alert = snapshot ? snapshot->alert : Alert{.key = key};
  Html body = snapshot ? render_alert(page, *snapshot)
                       : html(R"(<h1>{}</h1><p class="panel none">There is no such alert now.</p>)", key);
  body += section("Longer view", html(R"(<div class="panel periods">{}{}</div>)",
                                      timeline(page, alert, 7 * 24h), timeline(page, alert, 30 * 24h)));
  body += section("Labels", labels(alert));
  body += section("Events",
                  paged_events(page, {.glob = key, .exact = true}, query, "alert?key=" + url_encoded(key)));
  return {key, body};
}

View render_history(const PageContext& page, const Fields& query) {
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
          paged_events(page, filter, query,
                       fmt::format("history?q={}&type={}", url_encoded(filter.words), url_encoded(type))))};
}

}  // namespace

void show_alert(const Context& context) {
  const Fields query(context.request.query);
  if (query.text("key").empty()) throw HttpError{text_response(400, "name an alert: /alert?key=KEY\n")};
  const Time now = context.runtime.now();
  const Engine& engine = context.runtime.engine();
  std::optional<AlertSnapshot> snapshot;
  if (const Alert* alert = engine.alerts().find(query.text("key"))) snapshot.emplace(engine, *alert, now);
  render_off_loop(context, [query, snapshot](const PageContext& page) {
    return render_alert_page(page, query, snapshot);
  });
}

void show_history(const Context& context) {
  render_off_loop(context, [query = Fields(context.request.query)](const PageContext& page) {
    return render_history(page, query);
  });
}

}  // namespace barkonce::web
