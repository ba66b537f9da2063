#include <re2/re2.h>

#include <algorithm>
#include <catch2/catch.hpp>
#include <cstdlib>
#include <random>

#include "barkonce/detect/decoder.hpp"
#include "barkonce/detect/detector.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"

using namespace barkonce;

namespace {

std::string stamp_in(TimestampReader& timestamps, std::string_view line) {
  const auto stamp = timestamps.read(line);
  return stamp ? rfc3339(stamp->at) : "none";
}

TimestampReader berlin(const char* now, bool live = false) {
  setenv("TZ", "CET-1CEST,M3.5.0,M10.5.0/3", 1);
  tzset();
  return {*parse_time(now), live};
}

}  // namespace

TEST_CASE("a line's time is its own, however it is spelt") {
  for (const auto* line : {"2026-06-23T12:41:14Z x",
                           "2026-06-23T07:41:14-0500 x",
                           "2026-06-23 14:41:14,000 INFO x",
                           "2026/06/23 14:41:14 [notice]",
                           "2026-06-23_12:41:14.00000 x",
                           "[2026-06-23 18:11:14 +0530] [1]",
                           "Tue 2026-06-23 08:41:14 EDT host",
                           "Di 2026-06-23 14:41:14 CEST host",
                           "Jun 23 14:41:14 host",
                           "JUN 23 14:41:14 host",
                           "juin 23 14:41:14 host",
                           " 6月 23 14:41:14 host",
                           "июн 23 14:41:14 host",
                           "Jun 23, 2026 2:41:14 PM org.x",
                           "[Tue Jun 23 14:41:14.000 2026] [core]",
                           "[23-Jun-2026 14:41:14] NOTICE",
                           "23.06.2026 14:41:14 x",
                           "1:M 23 Jun 2026 14:41:14.000 * Ready",
                           "E0623 14:41:14.000000 1 a.go:1]",
                           R"(10.0.0.1 - - [23/Jun/2026:12:41:14 +0000] "GET /")",
                           "1782218474.000000 host",
                           "@400000006a3a7ef400000000 x",
                           "<30>1 2026-06-23T12:41:14Z host",
                           "ERROR 2026-06-23 14:41:14 x",
                           R"({"level":50,"time":1782218474000})",
                           R"({"msg":"x", "ts": "2026-06-23T12:41:14Z"})",
                           R"(level=error time="2026-06-23T12:41:14Z")"}) {
    auto timestamps = berlin("2027-01-02T00:00:00Z");
    CAPTURE(line);
    CHECK(stamp_in(timestamps, line) == "2026-06-23T12:41:14.000Z");
  }
}

TEST_CASE("a date in prose, an impossible one or an ambiguous one is no stamp") {
  for (const auto* line : {"certificate expired 2020-01-01 00:00:00", "2026-02-30 10:00:00 x",
                           "Jun 23 25:00:00 x", "01/02/2026 10:00:00 x", "1782218474 rows", ""}) {
    auto timestamps = berlin("2027-01-02T00:00:00Z");
    CAPTURE(line);
    CHECK(stamp_in(timestamps, line) == "none");
  }
}

TEST_CASE("what a stamp leaves out follows from the stamps before it") {
  auto timestamps = berlin("2027-01-02T00:00:00Z");
  CHECK(stamp_in(timestamps, "Dec 31 23:59:00") == "2026-12-31T22:59:00.000Z");
  CHECK(stamp_in(timestamps, "Jan  1 00:01:00") == "2026-12-31T23:01:00.000Z");
  CHECK(stamp_in(timestamps, "Feb 29 12:00:00") == "2024-02-29T11:00:00.000Z");
  CHECK(stamp_in(timestamps, "2026-10-25 02:50:00") == "2026-10-25T00:50:00.000Z");
  CHECK(stamp_in(timestamps, "2026-10-25 02:10:00") == "2026-10-25T01:10:00.000Z");
  CHECK(stamp_in(timestamps, "2026-10-25 02:20:00") == "2026-10-25T01:20:00.000Z");
  auto live = berlin("2027-01-02T00:00:00Z", true);
  CHECK(stamp_in(live, "2030-01-01T00:00:00Z") == "2027-01-02T00:00:00.000Z");
}

TEST_CASE("a job's output says whether to try again") {
  using enum Retry;
  const std::string curl = "curl: (22) The requested URL returned error: ";
  const std::pair<std::string, Retry> cases[] = {
      {curl + "402", account},
      {curl + "401", account},
      {curl + "404", request},
      {curl + "403", request},
      {curl + "429", transient},
      {curl + "503", transient},
      {"curl: (7) Failed to connect to 127.0.0.1 port 402 after 0 ms: Couldn't connect to server", transient},
      {"curl: (6) Could not resolve host: api.example", transient},
      {"curl: (28) Operation timed out after 1001 milliseconds with 0 bytes received", transient},
      {"{\n  \"error\": {\n    \"type\": \"insufficient_quota\",\n    \"param\": null\n  }\n}\n" + curl +
           "429",
       account},
      {curl + "400\n{\"error\":{\"message\":\"Your credit balance is too low\"}}", account},
      {curl + "403\n{\"error\":{\"code\":403,\"message\":\"Key limit exceeded\"}}", account},
      {curl + "400\n{\"error\":\"the field timed out is unknown\"}", request},
      {R"({"error":{"code":402,"metadata":{"limit_source":"openrouter_in_flight_budget"}}})"
       "\n" +
           curl + "402",
       transient},
      {R"({"error":{"code":502,"message":"Provider returned error"}})", transient},
      {"processed 402 rows, 429 skipped, took 503 ms", none},
      {"error: invoice 402 has no lines", none},
      {"error: response 500 ms too slow", none},
      {"PermissionError: [Errno 13] Permission denied", none},
      {"", none}};
  for (const auto& [output, retry] : cases) {
    CAPTURE(output);
    CHECK(name_of(Causes().diagnose(output, 22).retry) == name_of(retry));
  }
}

TEST_CASE("secrets are masked, and causes are not") {
  const std::pair<const char*, const char*> masked[] = {
      {"postgres://app:p@ss@db/x", "postgres://app:***@db/x"},
      {"Authorization: Bearer abc123def456", "Authorization: Bearer ***"},
      {"DB_PASSWORD=abc user=x", "DB_PASSWORD=*** user=x"},
      {R"({"api_key": "two words"})", R"({"api_key": "***"})"},
      {R"({"log":"{\"token\":\"abcdef\"}"})", R"({"log":"{\"token\":\"***\"}"})"},
      {"GET /v1?key=abcdef&x=1", "GET /v1?key=***&x=1"},
      {"run --password hunter2 -v", "run --password *** -v"},
      {"bad key sk-or-v1-0123456789abcdef", "bad key sk-***"},
      {"/bot123456:AAbbCCddEEffGGhhIIjjKKllMMnnOOppQQ/getMe", "/bot123456:***/getMe"},
      {"密码：hunter2", "密码：***"}};
  for (const auto& [text, expected] : masked) {
    CHECK(mask_secrets(text) == expected);
    CHECK(mask_secrets(expected) == expected);
  }
  for (const auto* text :
       {"open /run/token: permission denied", "IMAP_PASSWORD: parameter not set", "max_tokens: 4096",
        "Basic authentication failed", "invalid token: expired.", "http://db:5432/a@b"}) {
    CHECK(mask_secrets(text) == text);
  }
}

TEST_CASE("the block scanner counts exactly the lines that RE2 matches") {
  const std::vector<std::string> words{"error", "Error", "time", "out",  "é",  "Ж", "错",
                                       "\xff",  " ",     "42",   "\r\n", "\n", "\n"};
  const std::vector<std::string> pieces{"error",  "(?i)error", "time", "(out|42)", "é",      "(?i)ж",
                                        "错",     "\\x{fffd}", ".",    ".*",       "\\s+",   "[^e]",
                                        "\\d{2}", "^",         "$",    "\\b",      "(time)?"};
  std::mt19937 random(GENERATE(range(0, 150)));
  const auto joined = [&](const std::vector<std::string>& from, unsigned count) {
    std::string text;
    while (count-- > 0) text += from[random() % from.size()];
    return text;
  };
  const std::vector patterns{joined(pieces, 1 + random() % 4), joined(pieces, 3)};
  const auto text = joined(words, 1000) + "\n";
  const RE2 either("(?:" + patterns[0] + ")|(?:" + patterns[1] + ")");
  std::int64_t expected = 0;
  for (auto line : split(std::string_view(text).substr(0, text.size() - 1), '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    expected += RE2::PartialMatch(valid_utf8(line), either) ? 1 : 0;
  }
  const auto detector = detect_matches({.patterns = patterns});
  Decoder decoder("log", {});
  detector->read(decoder.decode(text));
  const auto tallies = detector->tallies();
  CAPTURE(patterns);
  CHECK((tallies.empty() ? 0 : tallies[0].count) == expected);
  CHECK(count_lines(text) == split(text, '\n').size() - 1);
}

TEST_CASE("the scanner's count stays exact when a common word makes it change what it searches for") {
  const std::string pattern = GENERATE("ERROR", "Error(ed|s) \\d", "(?i)ERROR", "ERROR|error",
                                       "\\BRROR|Errors", "^Error", "Errors?", "错 ERROR");
  std::string text;
  while (text.size() < 100'000) text += "an error that is only a word, as in most lines of this log\n";
  text += "an ERROR\nErrors 3\n\xff Errored 4\n错 ERROR\nerrors 5\n";
  const RE2 compiled(pattern);
  const auto each = std::ranges::count_if(split(text, '\n'), [&](std::string_view line) {
    return RE2::PartialMatch(valid_utf8(line), compiled);
  });
  constexpr int blocks = 15;  // Past its first review.
  const auto detector = detect_matches({.patterns = {pattern}});
  Decoder decoder("log", {});
  for (int block = 0; block < blocks; ++block) detector->read(decoder.decode(text));
  CAPTURE(pattern);
  CHECK(detector->tallies().at(0).count == blocks * each);
}
