#include "barkonce/delivery/notification_log.hpp"

#include <catch2/catch.hpp>

using namespace barkonce;

TEST_CASE("the first message to each channel is remembered until the recovery has been delivered") {
  NotificationLog log({});
  log.retain(7);
  log.record(7, "chat", "first");
  log.record(7, "chat", "reminder");
  log.release(7);
  CHECK(log.of(7).message_id("chat") == "first");
  CHECK_FALSE(log.of(7).message_id("mail"));
  CHECK(log.take_changes().at(7).has_value());

  log.mark_recovered(7, 0);
  log.retain(7);
  log.release(7);
  CHECK(log.of(7).any());
  log.release(7);
  CHECK_FALSE(log.of(7).any());
  CHECK_FALSE(log.take_changes().at(7).has_value());
}
