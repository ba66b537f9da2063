#pragma once

#include <bitset>

#include "barkonce/model/zone.hpp"

namespace barkonce {

// The five fields of a crontab line, read as Debian's cron reads them.
class Cron {
 public:
  // Throws std::runtime_error, with a sentence for the user.
  Cron(std::string_view expression, Zone zone);

  Time next(Time after) const;  // Returns the first scheduled time that is later than `after`.

 private:
  using Field = std::bitset<60>;

  bool runs_on(std::chrono::local_days day) const;
  std::optional<LocalTime> next_local(LocalTime after) const;

  Field minutes_, hours_, days_, months_, weekdays_;
  bool either_day_ = false;  // If both day fields are restricted, a match of either is enough.
  Zone zone_;
};

}  // namespace barkonce
