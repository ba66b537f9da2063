#pragma once

// What is stored as JSON.
#include "barkonce/delivery/destination.hpp"
#include "barkonce/engine/quiet.hpp"
#include "barkonce/model/json.hpp"
#include "query.hpp"

namespace barkonce {

BARKONCE_STORED(Attempt, channel, at, result, status, error)
BARKONCE_STORED(Audience, receipts, over)
BARKONCE_STORED(Breaker, failures, open_until)
BARKONCE_STORED(ChannelHealth, breaker, halted_until, not_before, delivered_at, error, checkpoint, settings,
                credential)
BARKONCE_STORED(Matcher, name, value, regex, equal)
BARKONCE_STORED(Silence, id, glob, matchers, starts, ends, updated, who, comment, annotations)

template <class T>
T from_document(const Database& database, std::string_view text) {
  try {
    return Json::parse(text).get<T>();
  } catch (const std::exception&) {
    database.damaged("one of its records cannot be read");
  }
}

Json attempts_json(const std::vector<Attempt>& attempts);  // The public form.

void write_note(Database& database, std::string_view kind, std::string_view key,
                const std::optional<std::string>& value);

}  // namespace barkonce
