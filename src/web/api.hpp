#pragma once

#include "barkonce/engine/silence.hpp"
#include "barkonce/model/json_text.hpp"
#include "http.hpp"

// What the parts of Alertmanager's API have in common.
namespace barkonce::web {

// Alertmanager has two shapes of error: an object for a request that does not fit its schema, and a bare
// string for one that fits but makes no sense.
HttpError malformed(int status, std::string_view message, int code = 0);
HttpError invalid(int status, std::string_view message);
constexpr int code_bad_format = 601;
constexpr int code_required = 602;

void expect_json(const HttpRequest& request);
std::optional<Time> read_time(std::string_view text, std::string_view field);  // Unset for Go's zero time.

void compile(const Matcher& matcher);  // Refuses a bad regular expression.
std::vector<Matcher> read_filters(const Fields& query, std::string_view name = "filter");

using barkonce::append_json;
void append_json(std::string& json, const Labels& labels);  // As an object.

}  // namespace barkonce::web
