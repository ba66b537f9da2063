#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string_view>

#include "barkonce/model/time.hpp"

namespace barkonce {

namespace detect {
struct Written;
}

class Retiming;

// The time that a stamp gives.
struct Reading {
  Time at;
  std::optional<Duration> zone;  // The machine's offset from UTC, if the stamp named no zone.
};

struct Stamp {
  Time at;
  std::size_t end = 0;  // Where the line goes on; 0 if the stamp is somewhere inside it.
};

// Reads the times of one log's lines. What a stamp leaves out, such as its year, follows from the
// stamps before it and from when the log was written.
class Calendar {
 public:
  Calendar() = default;
  // A log that is `live` is read as it is written: no line is later than `now`, and seconds since boot
  // count as no stamp.
  Calendar(Time now, bool live) : now_(now), live_(live) {}

  Time now() const { return now_; }
  void set_now(Time now) { now_ = now; }
  std::optional<Stamp> read(std::string_view line);
  std::optional<Duration> assumed_zone() const { return assumed_zone_; }  // For the stamp last read.

  // From now on, stamps are moved as this says. Without one, they are believed.
  void retime(std::shared_ptr<const Retiming> retiming) { retiming_ = std::move(retiming); }
  Time time_of(const Reading& reading) const;
  Time last_look() const;    // At the file, before these lines were written. 1970 if there was none.
  Calendar literal() const;  // A copy that gives each stamp as it is written.

  // The time of a line without a stamp: now in a live log, else that of the latest stamp in `before`.
  Time assume(std::string_view before);

  bool live() const { return live_; }
  bool since_boot() const { return since_boot_; }  // Its times count from 1970 as if that were the boot.

 private:
  std::optional<Time> resolve(const detect::Written& written);
  Time in_year(const detect::Written& written, int year);
  Time from_local(Time local);

  Time now_;
  bool live_ = false;
  bool since_boot_ = false;
  std::optional<Time> previous_;
  std::optional<Duration> assumed_zone_;
  std::shared_ptr<const Retiming> retiming_;
  Duration earlier_boots_{};
  // The zone's offsets on either side of the last quarter of an hour that was asked about.
  std::int64_t quarter_ = -1;
  Duration first_offset_{};
  Duration second_offset_{};
};

}  // namespace barkonce
