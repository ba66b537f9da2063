#include "wire.hpp"

#include <catch2/catch.hpp>

using namespace barkonce;
using namespace barkonce::control;

namespace {

// Throws if the command comes back as another type.
template <class Typed>
Typed round_trip(const Typed& command) {
  return std::get<Typed>(decode_command(encode(Remote(command))));
}

}  // namespace

TEMPLATE_TEST_CASE("a command on alerts survives the wire", "", Ack, Resolve) {
  const auto command = round_trip(TestType{"loops/*", "ann"});
  CHECK(command.glob == "loops/*");
  CHECK(command.who == "ann");
}

TEMPLATE_TEST_CASE("a command with an id survives the wire", "", EndSilence, RetryDead, DropDead) {
  CHECK(round_trip(TestType{"abc"}).id == "abc");
}

TEMPLATE_TEST_CASE("a command without members survives the wire", "", RunChecks, Flush) {
  CHECK_NOTHROW(round_trip(TestType{}));
}

TEST_CASE("a new silence survives the wire") {
  const auto add = round_trip(AddSilence{"disk/*", 90min, "ann", "resizing"});
  CHECK(add.glob == "disk/*");
  CHECK(add.length == 90min);
  CHECK(add.who == "ann");
  CHECK(add.comment == "resizing");
}

TEST_CASE("a report survives the wire") {
  const Finding finding{"summary", "headline", "detail", "command", Cause{CauseClass::permanent, "line"}};
  const auto report = round_trip(Report{"backup", true, finding, "message", Severity::warning, true});
  CHECK(report.name == "backup");
  CHECK(report.ok);
  CHECK(report.finding == finding);
  CHECK(report.message == "message");
  CHECK(report.severity == Severity::warning);
  CHECK(report.job);
}

TEST_CASE("a report's empty message differs from none") {
  CHECK(round_trip(Report{.message = ""}).message == "");
  CHECK_FALSE(round_trip(Report{}).message);
}

TEST_CASE("a test's result survives the wire") {
  const SendResult result{.outcome = {Result::account, 401, "Unauthorized"}, .checkpoint = "42"};
  const auto test = round_trip(RecordTest{"evt_1", "phone", "hash", result});
  CHECK(test.id == "evt_1");
  CHECK(test.channel == "phone");
  CHECK(test.credential == "hash");
  CHECK(test.result.outcome.result == Result::account);
  CHECK(test.result.outcome.status == 401);
  CHECK(test.result.outcome.error == "Unauthorized");
  CHECK(test.result.checkpoint == "42");
}

TEST_CASE("a sender cannot set the user of a report") {
  CHECK_FALSE(round_trip(Report{.name = "backup", .user = "root"}).user);
  CHECK_FALSE(
      std::get<Report>(decode_command(R"({"order":"report","name":"backup","ok":true,"user":"root"})")).user);
}

TEST_CASE("an unknown or malformed command is refused") {
  CHECK_THROWS(decode_command(GENERATE("", "[]", R"({"order":"other"})", R"({"order":"report","name":"x"})",
                                       R"({"order":"ack","glob":1})")));
}

TEST_CASE("a response holds only the members that are set") {
  CHECK(encode(control::Response{}) == "{}");
  CHECK(encode(control::Response{.error = "no"}) == R"({"error":"no"})");
  CHECK(encode(control::Response{.stored = false}) == R"({"stored":false})");
}
