#include "delivery_log.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <fstream>

#include "barkonce/store/private_file.hpp"
#include "barkonce/system/streams.hpp"
#include "documents.hpp"

namespace barkonce {
namespace {

constexpr off_t longest_delivery_log = 32 << 10;  // About 60 deliveries, which `history` does not show yet.

bool is_one_delivery(const Batch& batch) {
  const auto& [alerts, forgotten_alerts, silences, forgotten_silences] = batch.alerts;
  const Outbox::Changes& outbox = batch.outbox;
  if (!alerts.empty() || !forgotten_alerts.empty() || !silences.empty() || !forgotten_silences.empty() ||
      !batch.checkpoints.empty() || !outbox.events.empty() || outbox.new_dead_letters ||
      outbox.parcels.size() != 1) {
    return false;
  }
  return outbox.parcels.begin()->second.fate == Fate::delivered;
}

// The id of its event, if the database has this parcel as on its way.
std::optional<std::string> id_if_waiting(Database& database, const Parcel& parcel) {
  Query waiting(database, R"(
      SELECT id FROM parcels JOIN events ON sequence = event
      WHERE event = ? AND route = ? AND (fate = 'waiting' OR fate = 'sending'))");
  std::optional<std::string> id;
  if (waiting.with(parcel.event, parcel.route).next()) waiting.read(id.emplace());
  return id;
}

}  // namespace

BARKONCE_STORED(Parcel, event, route, fate, direct, edit, standing, revived, queued_at, attempts, forgiven,
                remark)

DeliveryLog::DeliveryLog(Database& database) : database_(database) {
  path_ = database.file();
  if (!path_.empty()) path_ += ".sent";
}

bool DeliveryLog::append(const Batch& batch) {
  if (path_.empty() || !batch.more_deliveries || !is_one_delivery(batch)) return false;
  const Outbox::Changes& changes = batch.outbox;
  const Parcel& parcel = changes.parcels.begin()->second;
  const auto id = id_if_waiting(database_, parcel);
  if (!id) return false;  // It was a dead letter, and those are listed and retried from the database.
  if (!exists()) create_private_file(path_);
  const Descriptor file(::open(path_.c_str(), O_WRONLY | O_APPEND | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC));
  if (struct stat status{}; fstat(file.get(), &status) != 0 || status.st_size >= longest_delivery_log)
    return false;
  const Json line{
      {"id", *id}, {"parcel", parcel}, {"audiences", changes.audiences}, {"health", changes.health}};
  // The newline comes first, since a crash may have cut off the line before.
  return write_all(file.get(), "\n" + dump(line)) && fsync(file.get()) == 0;
}

bool DeliveryLog::read(Database& target, const std::function<void(const Outbox::Changes&)>& enter) const {
  if (!exists()) return false;
  std::ifstream file(path_);
  for (std::string text; std::getline(file, text);) {
    const Json line = parse_json(text);
    Parcel parcel;
    Outbox::Changes changes;
    try {
      line.at("parcel").get_to(parcel);
      line.at("audiences").get_to(changes.audiences);
      line.at("health").get_to(changes.health);
    } catch (const std::exception&) {
      continue;
    }
    if (id_if_waiting(target, parcel) != text_of(member(line, "id"))) continue;
    changes.parcels[{parcel.event, parcel.route}] = parcel;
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
