#pragma once

#include "barkonce/engine/explain.hpp"
#include "barkonce/store/history.hpp"
#include "frame.hpp"

// The pictures and lists that more than one view shows.
namespace barkonce::web {

// An alert as the loop saw it.
struct Card {
  Card(const Engine& engine, const Alert& seen, Time now);

  Alert alert;
  Explanation why;
  std::optional<Suppression> suppression;
};

Html badge(std::string_view word);
Html alert_link(const std::string& key, std::string_view text);
Html section(std::string_view title, const Html& body, const Html& aside = {});

Html timeline(const Visit& visit, const Alert& alert, Duration period);
Html card(const Visit& visit, const Card& card);

struct Events {
  Html list;                  // Newest first.
  std::optional<Event> next;  // The newest of those that did not fit.
};
Events list_events(Database& database, HistoryFilter filter, std::int64_t most);

}  // namespace barkonce::web
