#pragma once

#include "barkonce/engine/explain.hpp"
#include "barkonce/store/history.hpp"
#include "frame.hpp"

// The components that more than one view shows.
namespace barkonce::web {

// A copy of an alert and its explanation, taken on the loop for rendering off it.
struct AlertSnapshot {
  AlertSnapshot(const Engine& engine, const Alert& original, Time now);

  Alert alert;
  Explanation why;
  std::optional<Suppression> suppression;
};

Html badge(std::string_view word);
Html preformatted(std::string_view style, std::string_view text);  // Empty if `text` is.
Html alert_link(const std::string& key, std::string_view text);
Html section(std::string_view title, const Html& body, const Html& aside = {});

Html timeline(const PageContext& page, const Alert& alert, Duration period);
Html render_alert(const PageContext& page, const AlertSnapshot& snapshot);

struct EventPage {
  Html list;                         // Newest first.
  std::optional<std::int64_t> next;  // The sequence number of the newest event that did not fit.
};
EventPage list_events(Database& database, HistoryFilter filter, std::int64_t most);

}  // namespace barkonce::web
