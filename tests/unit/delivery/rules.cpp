#include "barkonce/delivery/rules.hpp"

#include <catch2/catch.hpp>

using namespace barkonce;
using namespace barkonce::delivery_rules;

namespace {

// One delivery to the channel "chat", and what surrounds it.
struct Subject {
  explicit Subject(EventType type = EventType::firing) : queued(Event{.firing_id = 1, .type = type}) {}

  // Returns the new state as "STATE REASON", with a `+` if it is a dead letter that will be retried.
  std::string after(const Input& input) {
    step(delivery, input, {queued, notified, Time{1h}, newest, in_flight});
    return std::string(name_of(delivery.state)) + (delivery.retry_on_recovery ? "+" : "") +
           (delivery.reason == Reason::none ? "" : " ") + std::string(name_of(delivery.reason));
  }
  std::string after(Result result, bool maybe_sent = false) {
    return after(Attempted{chat, {.result = result, .maybe_sent = maybe_sent}});
  }

  const std::string chat = "chat";
  Delivery delivery{.route = chat};
  QueuedEvent queued;
  Notified notified;
  bool newest = true;
  bool in_flight = false;
};

const Event escalation{.firing_id = 1, .type = EventType::escalated};
const Event recovery{.firing_id = 1, .type = EventType::recovered};

}  // namespace

TEST_CASE("a delivery waits through failures, and each attempt is recorded") {
  Subject subject;
  CHECK(subject.after(Picked{subject.chat}) == "waiting");
  CHECK(subject.after(Result::transient) == "waiting");
  CHECK(subject.after(Result::account) == "waiting");
  CHECK(subject.after(Result::delivered) == "delivered");
  CHECK(subject.delivery.attempts.size() == 3);
  CHECK(subject.delivery.failures_on("chat") == 1);
  CHECK(subject.queued.has_reached("chat"));
}

TEST_CASE("a dead letter is retried only while nobody knows of an alert that is still ON") {
  Subject subject;
  SECTION("nobody knows") { CHECK(subject.after(Expired{}) == "dead+ expired"); }
  SECTION("another channel knows") {
    subject.notified.message_ids = {{"mail", ""}};
    CHECK(subject.after(Expired{}) == "dead expired");
  }
  SECTION("the alert has recovered") {
    subject.notified.recovered = true;
    CHECK(subject.after(Expired{}) == "dead expired");
  }
  SECTION("a newer event comes") {
    subject.after(Expired{});
    CHECK(subject.after(NewerEvent{escalation}) == "dead expired");
  }
  SECTION("another channel is notified later") {
    subject.after(Expired{});
    subject.notified.message_ids = {{"mail", ""}};
    CHECK(subject.after(Picked{subject.chat}) == "dead expired");
  }
}

TEST_CASE("a refused alert gets one more try when the channel works, and another for each person's test") {
  Subject subject;
  const auto retried = [&](bool by_person) {
    subject.after(Result::request);
    CHECK(subject.after(NoChannelLeft{}) == "dead+ refused");
    subject.after(ChannelWorks{subject.chat, by_person});
    return !subject.queued.refused_by("chat");
  };
  CHECK(retried(false));
  CHECK_FALSE(retried(false));
  CHECK(retried(true));
}

TEST_CASE("a reminder gives way to other events of its firing") {
  Subject subject(EventType::reminder);
  SECTION("an earlier one") { CHECK(subject.after(Queued{&escalation}) == "superseded earlier_event_waits"); }
  SECTION("a newer one") { CHECK(subject.after(NewerEvent{escalation}) == "superseded replaced"); }
  SECTION("but not to another firing") { CHECK(subject.after(NewerEvent{{.firing_id = 2}}) == "waiting"); }
  SECTION("but not to a recovery that nobody would get") {
    CHECK(subject.after(NewerEvent{recovery}) == "waiting");
  }
  SECTION("when it is in flight, only after it has failed") {
    subject.notified.message_ids = {{"chat", ""}};
    subject.in_flight = true;
    CHECK(subject.after(NewerEvent{escalation}) == "waiting");
    subject.newest = false;
    CHECK(subject.after(Result::transient) == "superseded replaced");
  }
}

TEST_CASE("an event that has reached a channel by another route is not sent there again") {
  Subject subject;
  subject.queued.reached = {"chat"};
  CHECK(subject.after(Picked{subject.chat}) == "superseded other_route");
  CHECK(subject.delivery.reason_text() == "it reached chat by another route");
}

TEST_CASE("a recovery goes only where the firing went, and an edit is never a dead letter") {
  Subject subject(EventType::recovered);
  subject.delivery.edit = true;
  SECTION("not notified") { CHECK(subject.after(Picked{subject.chat}) == "superseded firing_not_sent"); }
  SECTION("notified in a digest") {
    subject.notified.message_ids = {{"chat", ""}};
    CHECK(subject.after(Picked{subject.chat}) == "superseded digest_not_edited");
  }
  SECTION("notified") {
    subject.notified.message_ids = {{"chat", "7"}};
    CHECK(subject.after(Picked{subject.chat, true}) == "waiting");
    CHECK(subject.after(Expired{}) == "superseded edit_failed");
  }
}

TEST_CASE("at_most_once resends only what certainly did not arrive") {
  Subject subject;
  CHECK(subject.after(Picked{subject.chat, true}) == "sending");
  SECTION("refused connection") { CHECK(subject.after(Result::transient) == "waiting"); }
  SECTION("lost reply") { CHECK(subject.after(Result::transient, true) == "dead maybe_sent"); }
  SECTION("crash") { CHECK(subject.after(Loaded{}) == "dead interrupted"); }
}

TEST_CASE("a person's retry starts afresh, and a drop keeps the reason") {
  Subject subject;
  subject.after(Result::transient);
  subject.after(Result::request);
  subject.after(NoChannelLeft{});
  SECTION("retry") {
    CHECK(subject.after(Retried{}) == "waiting");
    CHECK(subject.delivery.failures_on("chat") == 0);
    CHECK(subject.delivery.queued_at == Time{1h});
    CHECK(subject.queued.refused.empty());
  }
  SECTION("drop") { CHECK(subject.after(Dropped{}) == "dropped refused"); }
}
