#include "delivery_log.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <fstream>

#include "barkonce/store/private_file.hpp"
#include "barkonce/system/streams.hpp"
#include "tables.hpp"

namespace barkonce {
namespace {

constexpr off_t longest_delivery_log = 32 << 10;  // About 60 deliveries, which `history` does not show yet.

bool is_one_delivery(const Batch& batch) {
  const auto& [alerts, silences] = batch.engine;
  const Outbox::Changes& outbox = batch.outbox;
  return alerts.saved.empty() && alerts.deleted.empty() && silences.saved.empty() &&
         silences.deleted.empty() && batch.checkpoints.empty() && outbox.events.empty() &&
         !outbox.new_dead_letters && outbox.deliveries.size() == 1 &&
         outbox.deliveries.begin()->second.state == DeliveryState::delivered;
}

// The id of the delivery's event, if the database has the delivery as pending.
std::optional<std::string> id_if_waiting(Database& database, const Delivery& delivery) {
  return ask<std::optional<std::string>>(database, R"(
      SELECT id FROM deliveries JOIN events ON sequence = event
      WHERE event = ? AND route = ? AND (state = 'waiting' OR state = 'sending'))",
                                         delivery.event, delivery.route);
}

}  // namespace

BARKONCE_STORED(Delivery, event, route, state, no_fallback, edit, retried_after_refusal, queued_at, attempts,
                attempts_before_retry)
BARKONCE_STORED(Notified, message_ids, recovered)
BARKONCE_STORED(Breaker, failures, open_until)
BARKONCE_STORED(ChannelHealth, breaker, halted_until, not_before, delivered_at, error, checkpoint, settings,
                credential)

DeliveryLog::DeliveryLog(Database& database) : database_(database) {
  path_ = database.file();
  if (!path_.empty()) path_ += ".sent";
}

bool DeliveryLog::append(const Batch& batch) {
  if (path_.empty() || !batch.more_deliveries || !is_one_delivery(batch)) return false;
  const Outbox::Changes& changes = batch.outbox;
  const Delivery& delivery = changes.deliveries.begin()->second;
  const auto id = id_if_waiting(database_, delivery);
  if (!id) return false;  // It was a dead letter, and those are listed and retried from the database.
  if (!exists()) create_private_file(path_);
  const Descriptor file(::open(path_.c_str(), O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (struct stat status{}; fstat(file.get(), &status) != 0 || status.st_size >= longest_delivery_log)
    return false;
  const Json line{
      {"id", *id}, {"delivery", delivery}, {"notified", changes.notified}, {"health", changes.health}};
  // The newline comes first, since a crash may have cut off the line before.
  return write_all(file.get(), "\n" + dump(line)) && fsync(file.get()) == 0;
}

bool DeliveryLog::replay(Database& target, const std::function<void(const Outbox::Changes&)>& enter) const {
  if (!exists()) return false;
  std::ifstream file(path_);
  for (std::string text; std::getline(file, text);) {
    const Json line = parse_json(text);
    Delivery delivery;
    Outbox::Changes changes;
    try {
      line.at("delivery").get_to(delivery);
      line.at("notified").get_to(changes.notified);
      line.at("health").get_to(changes.health);
    } catch (const std::exception&) {
      continue;
    }
    if (id_if_waiting(target, delivery) != text_of(member(line, "id"))) continue;
    changes.deliveries[{delivery.event, delivery.route}] = delivery;
    enter(changes);
  }
  return file.eof();
}

bool DeliveryLog::exists() const {
  std::error_code absent;
  return std::filesystem::is_regular_file(std::filesystem::symlink_status(path_, absent));
}

void DeliveryLog::remove() { ::unlink(path_.c_str()); }

}  // namespace barkonce
