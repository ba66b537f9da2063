#include "api.hpp"

#include <catch2/catch.hpp>

#include "alert_body.hpp"
#include "barkonce/model/url.hpp"

using namespace barkonce;
using namespace barkonce::web;

namespace {

Matcher parse_filter(const std::string& text) {
  return read_filters(Fields("filter=" + url_encoded(text))).at(0);
}

int status_of(const std::function<void()>& request) try {
  request();
  return 200;
} catch (const HttpError& error) {
  return error.response.status;
}

int status_of_body(std::string_view body) {
  return status_of([&] { AlertReader().read(body, [](const auto&) {}); });
}

}  // namespace

TEST_CASE("a filter has one of four operators") {
  CHECK(parse_filter("job=api").matches("api"));
  CHECK_FALSE(parse_filter("job!=api").matches("api"));
  CHECK(parse_filter("job=~a.*").matches("api"));
  CHECK_FALSE(parse_filter("job!~a.*").matches("api"));
}

TEST_CASE("a filter's regular expression is anchored") { CHECK_FALSE(parse_filter("job=~p").matches("api")); }

TEST_CASE("a filter's name and value may be quoted") {
  const Matcher matcher = parse_filter(R"( "my job" = "a\"b" )");
  CHECK(matcher.name == "my job");
  CHECK(matcher.value == R"(a"b)");
}

TEST_CASE("only a filter with a UTF-8 name has the newer escapes") {
  CHECK(parse_filter(R"(job="a\tb")").value == R"(a\tb)");
  CHECK(parse_filter(R"("my job"="a\tb")").value == "a\tb");
}

TEST_CASE("a bad filter is refused") {
  const std::string text = GENERATE("job", "=api", "job=~(");
  CHECK(status_of([&] { parse_filter(text); }) == 400);
}

TEST_CASE("posted labels are sorted, the last of a name counts, and empty ones are dropped") {
  int calls = 0;
  AlertReader().read(R"([{"Labels":{"b":"1","a":"2","b":"3","c":""},"endsAt":"0001-01-01T00:00:00Z"}])",
                     [&](const std::vector<PostedAlert>& alerts) {
                       ++calls;
                       CHECK(alerts.at(0).labels == LabelViews{{"a", "2"}, {"b", "3"}});
                       CHECK_FALSE(alerts.at(0).ends);
                     });
  CHECK(calls == 1);
}

TEST_CASE("a reader keeps nothing from the previous body") {
  AlertReader reader;
  reader.read(R"([{"labels":{"a":"1"},"annotations":{"x":"y"},"generatorURL":"u"}])", [](const auto&) {});
  reader.read(R"([{"labels":{"b":"2"}}])", [](const std::vector<PostedAlert>& alerts) {
    CHECK(alerts.at(0).labels == LabelViews{{"b", "2"}});
    CHECK(alerts.at(0).annotations.empty());
    CHECK(alerts.at(0).generator.empty());
  });
}

TEST_CASE("a body that does not fit the schema is refused") {
  CHECK(status_of_body("") == 422);
  CHECK(status_of_body("[{}]") == 422);
  CHECK(status_of_body("[") == 400);
  CHECK(status_of_body("{}") == 400);
  CHECK(status_of_body(R"([{"labels":{"a":1}}])") == 400);
  CHECK(status_of_body(R"([{"labels":{"a":"1"},"startsAt":"soon"}])") == 400);
}

TEST_CASE("a byte order mark or invalid UTF-8 does not lose the alert") {
  CHECK(status_of_body("\xEF\xBB\xBF[]") == 200);
  CHECK(status_of_body("[{\"labels\":{\"a\":\"\xFF\"}}]") == 200);
}

TEST_CASE("invalid alerts are removed, and the first is described") {
  std::vector<PostedAlert> alerts{{.labels = {{"alertname", "Good"}}},
                                  {.labels = {{"alertname", "Bad"}}, .starts = Time{2s}, .ends = Time{1s}},
                                  {}};
  CHECK(remove_invalid(alerts) == "alert 1 (Bad): start time must be before end time");
  REQUIRE(alerts.size() == 1);
  CHECK(value_of(alerts[0].labels, "alertname") == "Good");
  CHECK(remove_invalid(alerts).empty());
}
