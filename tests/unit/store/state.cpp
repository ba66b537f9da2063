#include "barkonce/store/state.hpp"

#include <catch2/catch.hpp>

#include "barkonce/model/json.hpp"
#include "barkonce/store/history.hpp"

using namespace barkonce;

namespace {

const Finding full_finding{"summary",
                           "headline",
                           "detail",
                           "command",
                           Cause{CauseClass::resource, "line"},
                           {{"room", "服务器"}, {"with\"quote", std::string_view("a\0b", 3)}}};

Time minute(int count) { return Time{count * 1min}; }

}  // namespace

TEST_CASE("an alert comes back from the store with each member in its place") {
  const Alert alert{
      .id = 3,
      .key = "Hot/room=1",
      .state = {Verdict::failing, Severity::warning, true, true, false, true, false, Severity::critical,
                SuppressionKind::maintenance, 2, minute(1), minute(2), minute(3), minute(4), std::nullopt},
      .stop = {ServiceStop::Phase::resumed, 4, minute(5)},
      .finding = full_finding,
      .check_error = "error",
      .posted = PostedFields{minute(6), {{"note", "text"}}, "url"},
      .since = minute(7),
      .observed_at = minute(8),
      .deadline = minute(9),
      .firing_id = 10,
      .observations = 11,
      .source = Source::posted};
  Database database(":memory:", Database::Access::write);
  commit(database, {.engine = {.alerts = {.saved = {alert, {.id = 4, .key = "bare"}}}}});
  const auto loaded = load_engine(database).alerts.alerts;
  REQUIRE(loaded.size() == 2);
  const auto members = [](const Alert& each) {
    return std::tuple(each.id, each.key, each.state, each.stop.phase, each.stop.resumes, each.stop.at,
                      *each.finding, each.check_error, each.posted, each.since, each.observed_at,
                      each.deadline, each.firing_id, each.observations, each.source);
  };
  CHECK(members(loaded[0]) == members(alert));
  CHECK(members(loaded[1]) == members({.id = 4, .key = "bare"}));
}

TEST_CASE("a live delivery is loaded and never pruned, and a finished one is only history") {
  Database database(":memory:", Database::Access::write);
  const Delivery dead{1,
                      "chat",
                      DeliveryState::dead,
                      Reason::refused,
                      true,
                      false,
                      true,
                      true,
                      1,
                      minute(1),
                      {{"chat", minute(2), Result::request, 400, "no"}}};
  Batch batch;
  for (const Delivery& delivery : {dead, Delivery{2, "chat", DeliveryState::delivered}}) {
    batch.outbox.events.push_back(
        std::make_shared<Event>(Event{.sequence = delivery.event, .alert = "job", .finding = full_finding}));
    batch.outbox.deliveries[{delivery.event, delivery.route}] = delivery;
  }
  commit(database, batch);
  const auto live = load_state(database).outbox.events;
  REQUIRE(live.size() == 1);
  CHECK(live[0].deliveries == std::vector{dead});
  CHECK(public_json(live[0].event) == public_json(*batch.outbox.events[0]));

  const auto history = [&] {
    std::vector<std::int64_t> sequences;
    read_history(database, {.glob = "j*"},
                 [&](const auto& entry) { sequences.push_back(entry.event.sequence); });
    return sequences;
  };
  CHECK(history() == std::vector<std::int64_t>{1, 2});
  prune(database, minute(100));
  CHECK(history() == std::vector<std::int64_t>{1});
}

TEST_CASE("an unset value in a batch deletes its row") {
  Database database(":memory:", Database::Access::write);
  commit(database, {.outbox = {.notified = {{7, Notified{{{"chat", "1"}}}}},
                               .health = {{"chat", ChannelHealth{.error = "down"}}}},
                    .checkpoints = {{"check:a", "1"}, {"check:b", "2"}}});
  CHECK(load_state(database).outbox.notified.at(7).message_id("chat") == "1");
  CHECK(load_health(database).at("chat").error == "down");
  commit(database, {.outbox = {.notified = {{7, std::nullopt}}, .health = {{"chat", std::nullopt}}},
                    .checkpoints = {{"check:a", std::nullopt}}});
  const State state = load_state(database);
  CHECK((state.outbox.notified.empty() && state.outbox.health.empty()));
  CHECK(state.checkpoints == std::map<std::string, std::string>{{"check:b", "2"}});
}

TEST_CASE("a value that barkonce never writes counts as damage") {
  Database database(":memory:", Database::Access::write);
  commit(database, {.engine = {.alerts = {.saved = {{.id = 1, .key = "job"}}}}});
  database.execute(GENERATE("UPDATE alerts SET verdict = 'perhaps'", "UPDATE alerts SET labels = '{'"));
  CHECK_THROWS_AS(load_state(database), DamagedDatabase);
}
