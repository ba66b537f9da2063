#include "../../../src/checks/expectation.hpp"

#include <catch2/catch.hpp>

#include "barkonce/config/document.hpp"

using namespace barkonce;

namespace {

Expectation expectation_of(std::string_view toml) {
  const config::Document document(toml, "test.toml", config::Secrets::required);
  Expectation expectation(document.root());
  REQUIRE(document.finish().empty());
  return expectation;
}

Expectation::Evaluation evaluate(std::string_view toml, const std::string& body, bool whole = true) {
  ThresholdState state;
  return expectation_of(toml).evaluate({.status = 200, .body = body, .elapsed = 2s}, whole, state);
}

}  // namespace

TEST_CASE("any 2xx status is accepted, unless statuses are listed") {
  CHECK(expectation_of("").accepts(204));
  CHECK_FALSE(expectation_of("").accepts(301));
  CHECK(expectation_of("status = [401]").accepts(401));
  CHECK_FALSE(expectation_of("status = [401]").accepts(200));
}

TEST_CASE("a truncated body can prove that text is present, but not that it is absent") {
  CHECK(evaluate("body = 'up'", "down").text == "the reply lacks up");
  CHECK(evaluate("body_absent = 'err'", "a\nan error").cause.value().line == "an error");
  CHECK(evaluate("body = 'up'", "up", false).level == Level::ok);
  CHECK(evaluate("body_absent = 'err'", "up", false).level == Level::critical);
}

TEST_CASE("a JSON value is compared with its limits, and null makes the check blind") {
  const auto limits = "json = '/a~1b/0'\nmin = 5\nwarning_min = 10";
  CHECK(evaluate(limits, R"({"a/b": [10]})").level == Level::ok);
  CHECK(evaluate(limits, R"({"a/b": ["7.5"]})").level == Level::warning);
  CHECK(evaluate(limits, R"({"a/b": [4]})").text == "/a~1b/0 is 4, below 5");
  CHECK(evaluate(limits, R"({"a/b": [null]})").blind);
  CHECK(evaluate(limits, R"({"a/b": []})").text == "the reply has no /a~1b/0");
  CHECK(evaluate(limits, "<html>").text == "the reply is not JSON");
  CHECK(evaluate("json = '/ok'\nequals = true", R"({"ok": "true"})").level == Level::critical);
}

TEST_CASE("a slow reply is reported unless the value is worse") {
  const auto limits = "warning_time = '1s'\njson = ''\nmax = 5";
  CHECK(evaluate(limits, "1").text.starts_with("the reply took"));
  CHECK(evaluate(limits, "6").level == Level::critical);
}
