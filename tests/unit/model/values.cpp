#include <catch2/catch.hpp>

#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/model/url.hpp"
#include "barkonce/model/zone.hpp"

using namespace barkonce;

TEST_CASE("durations are read as people write them") {
  CHECK(parse_duration("250ms") == 250ms);
  CHECK(parse_duration("1h30m") == 90min);
  CHECK(parse_duration(" 1H 30M ") == 90min);
  CHECK(parse_duration("1.5h") == 90min);
  CHECK(parse_duration("2 minutes") == 2min);
  CHECK(parse_duration("7d") == 168h);
  CHECK(parse_duration("0") == 0ms);
  for (const char* bad : {"", "30", "s", "-5s", "1h30", "1..5s", "1/2h", "5 parsecs", "999999999d", "1e3s"}) {
    CAPTURE(bad);
    CHECK_FALSE(parse_duration(bad));
  }
}

TEST_CASE("durations are written for a file and for a sentence") {
  CHECK(format_duration(90min + 250ms) == "1h30m250ms");
  CHECK(format_duration(0ms) == "0s");
  CHECK(human_duration(16s) == "16 s");
  CHECK(human_duration(60min) == "60 min");
  CHECK(human_duration(185min) == "3 h 5 min");
  CHECK(human_duration(72h) == "3 d");
}

TEST_CASE("times are read in any zone and spelling") {
  for (const char* same :
       {"2027-01-02T03:00:16.120Z", "2027-01-02t03:00:16.120999999z", "2027/1/2 03:00:16,12 UTC",
        "2027-01-02T11:00:16.120+08:00", "2027-01-01 21:00:16.12 -0600"}) {
    CAPTURE(same);
    CHECK(rfc3339(parse_time(same).value()) == "2027-01-02T03:00:16.120Z");
  }
  for (const char* bad :
       {"01/02/2027", "2027-02-30", "2027-01-02T25:00", "2027-01-02T03", "2027-01-02T03:00 CET"}) {
    CAPTURE(bad);
    CHECK_FALSE(parse_time(bad));
  }
}

TEST_CASE("a zone knows the hours that summer time skips and repeats") {
  const Zone berlin = Zone::named("europe/berlin").value();
  const auto local = [](const std::string& text) {
    return LocalTime{parse_time(text + "Z")->time_since_epoch()};
  };
  CHECK(berlin.earliest(local("2027-03-28T02:30")) == parse_time("2027-03-28T01:00Z"));
  CHECK(berlin.latest(local("2027-03-28T02:30")) == parse_time("2027-03-28T01:00Z"));
  CHECK(berlin.earliest(local("2027-10-31T02:30")) == parse_time("2027-10-31T00:30Z"));
  CHECK(berlin.latest(local("2027-10-31T02:30")) == parse_time("2027-10-31T01:30Z"));
  CHECK_FALSE(Zone::named("Europe/Atlantis"));
}

TEST_CASE("outside text becomes valid, printable and whole where it is cut") {
  CHECK(valid_utf8("a\xff"
                   "b\xe4\xb8") == "a\uFFFDb\uFFFD");
  CHECK(printable("\x1b[31mred\x1b[0m\r\nnext\x1b]0;title\x07") == "red next");
  CHECK(cut_bytes("错误错误", 10) == "错误…");
  CHECK(cut_utf16("😀😀😀", 5) == "😀😀…");
  CHECK(cut_utf16("😀😀😀", 4) == "😀…");
  CHECK(shell_word("it's") == R"('it'\''s')");
}

TEST_CASE("globs cross slashes, and a key matches itself") {
  CHECK(glob_match("loops/*", "loops/ns/pod/api"));
  CHECK_FALSE(glob_match("loops/*", "loops"));
  CHECK(glob_match("a[1]", "a[1]"));
  CHECK(glob_match(glob_for(R"(a*\x2d[1])"), R"(a*\x2d[1])"));
  CHECK_FALSE(glob_match(glob_for("a*"), "ab"));
}

TEST_CASE("the nearest name is the likeliest typing error") {
  CHECK(nearest("evrey", {"retry", "every", "severity"}) == "every");
  CHECK(nearest("gateway", {"backup", "loops/openclaw-gateway.service"}) == "loops/openclaw-gateway.service");
  CHECK_FALSE(nearest("x", {}));
}

TEST_CASE("JSON that nests without end is refused") {
  CHECK(parse_json(std::string(100'000, '[') + std::string(100'000, ']')).is_null());
  CHECK(parse_json("[[1]]") == Json::parse("[[1]]"));
}

TEST_CASE("URLs are read as people write them, even where RFC 3986 forbids it") {
  const Url url = parse_url(" HTTPS://me:p@ss@[::1]:8443/路径/{id}?q=a|b&p=100%#top\n").value();
  CHECK(url.scheme == "https");
  CHECK(url.login == "me:p@ss");
  CHECK(url.host == "[::1]:8443");
  CHECK(url.path == "/路径/{id}");
  CHECK(url.query == "q=a|b&p=100%");
  CHECK(url.is_loopback());
  for (const char* bad :
       {"a.example", "http://", "http://:80", "http://a:65536", "http://a:b", "http://a/ b"}) {
    CAPTURE(bad);
    CHECK_FALSE(parse_url(bad));
  }
}
