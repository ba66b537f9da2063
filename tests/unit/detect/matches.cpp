#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <random>

#include "../../../src/detect/alternatives.hpp"
#include "../../../src/detect/scanner.hpp"
#include "barkonce/detect/detector.hpp"
#include "barkonce/model/text.hpp"

using namespace barkonce;

namespace {

const Time midday = *parse_time("2027-01-02T12:00:00Z");

// One read of a live log.
std::vector<Observation> read_live(Detector& detector, Time now, std::string_view lines = "") {
  TimestampReader timestamps(now, true);
  detector.read({lines, {}, "log", timestamps});
  detector.conclude(now, std::vector<std::string>{});
  return detector.take();
}

std::ptrdiff_t with_verdict(const std::vector<Observation>& observations, Verdict verdict) {
  return std::ranges::count(observations, verdict, &Observation::verdict);
}

std::string instance_lines(int first, int count) {
  std::string lines;
  for (int number = first; number < first + count; ++number) lines += fmt::format("boom w{}\n", number);
  return lines;
}

using Matched = std::vector<std::pair<std::string, int>>;

Matched matched_by(detect::LiteralSearch::Method method, const std::vector<std::string>& patterns,
                   std::string_view text) {
  detect::Scanner scanner(patterns, RE2::Quiet, method);
  Matched matched;
  scanner.scan(text, [&](std::string_view line, std::span<const int> candidates) {
    for (const int index : candidates) {
      if (RE2::PartialMatch(line, scanner.pattern(index))) matched.emplace_back(line, index);
    }
  });
  return matched;
}

}  // namespace

TEST_CASE("a fault keeps the rest of its window when the clock steps") {
  const Duration step = GENERATE(2h, -2h);
  const auto detector = detect_matches({.patterns = {"boom"}, .count = 2});
  read_live(*detector, midday, "boom\n");
  detector->shift(step);
  CHECK(with_verdict(read_live(*detector, midday + step + 1min, "boom\n"), Verdict::failing) > 0);
  detector->shift(step);
  const auto later = read_live(*detector, midday + 2 * step + 9min);
  REQUIRE(later.size() == 1);
  CHECK(later[0].verdict == Verdict::failing);
  CHECK(later[0].finding.summary.ends_with("2 matching lines in " + human_duration(1min)));
  CHECK(detector->next_change() == midday + 2 * step + 10min);
}

TEST_CASE("each instance past the limit is named, also when the shared alert is failing already") {
  const auto detector = detect_matches({.patterns = {R"(boom (?P<instance>\w+))"}});
  read_live(*detector, midday, instance_lines(0, 1000));
  read_live(*detector, midday + 1s, instance_lines(0, 1000));
  CHECK(!detector->overflow());
  for (const int number : {1000, 1001}) {
    read_live(*detector, midday + 1min, instance_lines(number, 1));
    CHECK(detector->overflow().value_or("").ends_with(fmt::format("the latest: w{}", number)));
    read_live(*detector, midday + 1min);
    CHECK(!detector->overflow());
  }
}

TEST_CASE("instances that come and go in one backlog do not reach the limit") {
  const auto detector = detect_matches({.patterns = {R"(boom (?P<instance>\w+))"}});
  std::string lines;
  for (int number = 0; number < 3000; ++number)
    lines += fmt::format("{} boom w{}\n", rfc3339(midday + number * 1s), number);
  read_live(*detector, midday + 1h, lines);
  CHECK(!detector->overflow());
}

TEST_CASE("matches that have left the window are not stored") {
  const auto detector = detect_matches({.patterns = {"boom"}, .count = 100'000});
  for (int minutes = 0; minutes < 500; ++minutes) read_live(*detector, midday + minutes * 1min, "boom\n");
  CHECK(detector->save().size() < 500);
}

TEST_CASE("the scanner finds the same lines with and without Vectorscan") {
  const std::vector<std::string> words{"error", "Error", "ERROR", "disk", "DISK", "é",         "错误",
                                       "a.b",   " ",     "42",    "\r\n", "\n",   {'\0', '\0'}};
  const std::vector<std::string> pieces{"error", "ERROR", "(?i)disk", "(disk|42)", "é",   "错误",
                                        "a\\.b", ".*",    "\\d{2}",   "^",         "\\n", "\\x00\\x00"};
  std::mt19937 random(GENERATE(range(0, 100)));
  const auto joined = [&](const std::vector<std::string>& from, unsigned count) {
    std::string text;
    while (count-- > 0) text += from[random() % from.size()];
    return text;
  };
  const std::vector<std::string> patterns{"error", joined(pieces, 1), joined(pieces, 2), joined(pieces, 3)};
  const auto text = joined(words, 1000);
  Matched expected;
  for (auto line : split(text, '\n')) {
    if (line.ends_with('\r')) line.remove_suffix(1);
    for (int index = 0; index < std::ssize(patterns); ++index) {
      if (RE2::PartialMatch(line, patterns[index])) expected.emplace_back(line, index);
    }
  }
  CAPTURE(patterns);
  CHECK(matched_by(detect::LiteralSearch::Method::fastest, patterns, text + "\n") == expected);
  CHECK(matched_by(detect::LiteralSearch::Method::portable, patterns, text + "\n") == expected);
}

TEST_CASE("a long list of alternatives is split only at its own bars") {
  using Texts = std::vector<std::string>;
  CHECK(detect::split_alternatives("a|b", 2) == Texts{"a|b"});
  CHECK(detect::split_alternatives("a|b|c|d", 2) == Texts{"a|b", "c|d"});
  CHECK(detect::split_alternatives(R"((?i)x(?P<instance>a\||[]|(]|(b|c)|\Q)|\E)+y|z)", 2) ==
        Texts{R"((?i)x(?P<instance>a\||[]|(])+y|z)", R"((?i)x(?P<instance>(b|c)|\Q)|\E)+y|z)"});
  CHECK(detect::split_alternatives("(?i:[[:alpha:]|]|错|c)", 2) == Texts{"(?i:[[:alpha:]|])", "(?i:错|c)"});
}

TEST_CASE("each alternative of a long list is found") {
  std::string list = "w0x";
  for (int number = 1; number < 1200; ++number) list += fmt::format("|w{}x", number);
  const std::string text = "user w0x\nuser w1200x\nuser w400xw1199x\nboom\nw7x\n";
  CHECK(matched_by(detect::LiteralSearch::Method::fastest, {"user (?:" + list + ")+$", "boom"}, text) ==
        Matched{{"user w0x", 0}, {"user w400xw1199x", 0}, {"boom", 1}});
}
