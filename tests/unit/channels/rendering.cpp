#include <fmt/format.h>

#include <catch2/catch.hpp>
#include <deque>
#include <random>
#include <set>

#include "barkonce/channels/channel.hpp"
#include "barkonce/config/document.hpp"
#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"

using namespace barkonce;
using Catch::Contains;
using Catch::EndsWith;
using Catch::StartsWith;

namespace {

constexpr Time now{1'700'000'000s};

std::shared_ptr<const Channel> channel_of(std::string_view settings) {
  const config::Document document(settings, "test.toml", config::Secrets::required);
  auto channel = make_channel(document.root());
  REQUIRE(document.finish().empty());
  return channel;
}

Event failure(const std::string& check, const std::string& instance = "", std::string line = "Error: 402") {
  return {.id = "evt_1",
          .alert = alert_key(check, instance),
          .host = "vps-1",
          .finding = Finding{.summary = "down", .cause = Cause{CauseClass::permanent, std::move(line)}},
          .since = now,
          .at = now};
}

Payload render(const Channel& channel, const std::deque<Event>& events, int dead_letters = 0) {
  Notification notification{.now = now, .host = "vps-1", .new_dead_letters = dead_letters};
  for (const Event& event : events) notification.events.push_back(&event);
  return channel.render(notification).at(0);
}

std::string console_text(const std::deque<Event>& events, int dead_letters = 0) {
  return std::get<Print>(render(*make_console(), events, dead_letters)).text;
}

}  // namespace

TEST_CASE("a message says what, where, why, how to look and what comes next") {
  Event event = failure("loops", "gateway.service", "Error: 402 Insufficient credits");
  event.finding = Finding{.summary = "down",
                          .headline = "gateway is crash-looping",
                          .detail = "3 restarts in 16 s, exit 1.",
                          .command = "journalctl -u gateway -n 50",
                          .cause = event.finding->cause};
  event.next_reminder = 60min;
  CHECK(console_text({event}) ==
        "🔴 gateway is crash-looping on vps-1\n3 restarts in 16 s, exit 1.\nError: 402 Insufficient credits\n"
        "journalctl -u gateway -n 50\nNext reminder in 60 min.\n");
  CHECK_THAT(console_text({event}, 2), Contains("2 new dead letters"));
}

TEST_CASE("the first line distinguishes the types of event") {
  Event event = failure("api");
  event.flapping = true;
  CHECK_THAT(console_text({event}), StartsWith("🔴 api is failing on vps-1 (flapping)\n"));
  event.type = EventType::reminder;
  event.severity = Severity::warning;
  event.since = now - 90min;
  CHECK_THAT(console_text({event}),
             StartsWith("🟡 Reminder: api") && Contains("Failing for " + human_duration(90min)));
  event.type = EventType::escalated;
  event.note = "Nobody has acknowledged it.";
  CHECK_THAT(console_text({event}), StartsWith("🟡 Escalated: api") && Contains(event.note));
  event.ended = event.since + 5min;
  CHECK_THAT(console_text({event}), StartsWith("⚪ Over now: api") && Contains("It lasted 5 min"));
  event.type = EventType::recovered;
  CHECK_THAT(console_text({event}), StartsWith("✅ api has recovered on vps-1\n"));
}

TEST_CASE("a digest has the worst first, and counts by check and cause") {
  std::deque<Event> events{failure("gone"), failure("disk"), failure("blip"), failure("blip")};
  events[0].type = events[3].type = EventType::recovered;
  events[1].severity = Severity::warning;
  events.push_back(failure("loops", "odd", "Error: 401"));
  for (int i = 0; i < 12; ++i) events.push_back(failure("loops", fmt::format("w{}", i)));
  CHECK(console_text(events) ==
        "🔴 14 alerts, 1 over, 1 recovered on vps-1: loops, disk, blip, …\n"
        "🔴 loops × 12: w0, w1, w2, w3, w4, w5, w6, w7, w8, w9 and 2 more\nError: 402\n"
        "🔴 loops/odd: down\nError: 401\n"
        "🟡 disk: down\nError: 402\n"
        "⚪ Over now: blip: down\nError: 402\n"
        "✅ Recovered: gone\n");
}

TEST_CASE("a digest shows an alert that came back as failing") {
  std::deque<Event> events{failure("api"), failure("api")};
  events[0].type = EventType::recovered;
  CHECK_THAT(console_text(events), StartsWith("🔴 1 alert on vps-1") && !Contains("Recovered"));
}

TEST_CASE("any number of any events fits, and keeps its count and its last line") {
  const auto discord = channel_of("kind = 'discord'\nurl = 'https://discord.example/api/webhooks/1/t'");
  const std::array pieces{"a", " ", "😀", "_", "`", "\\", "\xff", "\n", "余", "@everyone"};
  std::mt19937 random(7);
  const auto noise = [&](std::size_t longest) {
    std::string text;
    for (auto left = random() % longest; left > 0; --left) text += pieces[random() % pieces.size()];
    return text;
  };
  for (const int count : {1, 1, 1, 2, 3, 10, 25, 100, 2000}) {
    std::deque<Event> events;
    for (int i = 0; i < count; ++i) {
      events.push_back(failure(fmt::format("c{}", random() % count), std::to_string(i) + ":" + noise(100),
                               noise(count < 100 ? 5000 : 50)));
    }
    const auto text = text_of(parse_json(std::get<Request>(render(*discord, events, 1)).body)["content"]);
    CAPTURE(count);
    CHECK(utf16_length(text) <= 2000);
    CHECK_THAT(text, Contains(count > 1 ? counted(count, "alert") : "c0") && EndsWith("barkonce dead list"));
  }
}

TEST_CASE("signatures agree with vectors made by another implementation") {
  const auto request = [](std::string_view settings) {
    Event event = failure("disk");
    event.id = "msg_barkonce_1";
    return std::get<Request>(
        render(*channel_of(fmt::format("url = 'https://a.example/x'\n{}", settings)), {event}));
  };
  CHECK_THAT(request("kind = 'feishu'\nsecret = 'barkonce-test'").body,
             Contains("BJYfO+vBJGqkDHhOmy+ALfCbdW/gSK/iqA73Bc027ZA="));
  CHECK_THAT(request("kind = 'dingtalk'\nsecret = 'SECbarkonce-test'").url,
             EndsWith("sign=bhKDr%2BrghQgiQrmeeymyD%2B2Ta667uZga9S%2Br0Rg5DJI%3D"));
  CHECK(request("kind = 'webhook'\nsecret = 'whsec_AAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8='\n"
                R"(template = '{"type":"alert.firing","data":{"name":"{check}"}}')")
            .headers.back()
            .second == "v1,zTv0OVkKr9odZ775e1yoH3c+PanzVMRyB35TsfJ/Qg4=");
}

TEST_CASE("alerts that are too many for one refresh take turns") {
  const auto channel = channel_of("kind = 'alertmanager'\nurl = 'http://centre.example'");
  std::deque<Event> events;
  Notification notification{.now = now, .refresh = true};
  for (int i = 0; i < 9; ++i) {
    Event& event = events.emplace_back(failure("big", std::to_string(i)));
    event.finding = Finding{.summary = std::string(1 << 20, 'x'), .cause = event.finding->cause};
    notification.events.push_back(&event);
  }
  std::set<std::string> posted;
  for (int turn = 0; turn < 2; ++turn, notification.now += 1min) {
    const std::string body = std::get<Request>(channel->render(notification).at(0)).body;
    CHECK(body.size() < 8 << 20);
    for (const Json& alert : parse_json(body)) posted.insert(text_of(alert["labels"]["instance"]));
  }
  CHECK(posted.size() == events.size());
}
