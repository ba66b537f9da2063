#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "barkonce/model/time.hpp"

namespace barkonce {

namespace detect {
struct ParsedStamp;
}

class Retiming;

// The time that a stamp gives.
struct LineTime {
  Time at;
  std::optional<Duration> zone;  // The machine's offset from UTC, if the stamp named no zone.
};

struct Stamp {
  Time at;
  std::size_t end = 0;  // The offset of the rest of the line; 0 if the stamp is not at its start.
};

// Reads the timestamps of one log's lines. What a stamp omits, such as its year, is inferred from earlier
// stamps and from when the log was written. So read lines in order, and use a copy to look ahead or back.
class TimestampReader {
 public:
  TimestampReader() = default;
  // A `live` log is read as it is written: no line is later than `now`, and seconds since boot are not
  // accepted as a stamp.
  TimestampReader(Time now, bool live) : now_(now), live_(live) {}

  Time now() const { return now_; }
  void set_now(Time now) { now_ = now; }
  std::optional<Stamp> read(std::string_view line);
  std::optional<Duration> assumed_zone() const { return assumed_zone_; }  // For the stamp last read.

  // Later stamps are moved by this retiming. Without one, they are used as written.
  void retime(std::shared_ptr<const Retiming> retiming) { retiming_ = std::move(retiming); }
  Time time_of(const LineTime& reading) const;
  Time last_poll() const;           // The poll before these lines were written, or 1970 if there was none.
  TimestampReader literal() const;  // Returns a copy that does not adjust stamps.

  // The time of a line without a stamp: now in a live log, else that of the latest stamp in `before`.
  Time estimate_time(std::string_view before);

  bool live() const { return live_; }
  bool since_boot() const { return since_boot_; }  // Its times count from 1970 as if that were the boot.

 private:
  std::optional<Time> resolve(const detect::ParsedStamp& stamp);
  Time in_year(const detect::ParsedStamp& stamp, int year);
  Time from_local(Time local);

  Time now_;
  bool live_ = false;
  bool since_boot_ = false;
  std::optional<Time> previous_;
  std::optional<Duration> assumed_zone_;
  std::shared_ptr<const Retiming> retiming_;
  Duration earlier_boots_{};
  // A cache of the zone's offsets before and after the quarter of an hour that was last converted.
  std::int64_t quarter_ = -1;
  Duration first_offset_{};
  Duration second_offset_{};
};

}  // namespace barkonce
