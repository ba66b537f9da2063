#pragma once

#include <bitset>

#include "barkonce/model/zone.hpp"

namespace barkonce {

// The five fields of a crontab line, read as Debian's cron reads them.
class Cron {
 public:
  // Throws std::runtime_error, with a sentence for the user.
  Cron(std::string_view expression, Zone zone);

  Time next(Time after) const;

 private:
  using Field = std::bitset<60>;

  bool runs_on(std::chrono::local_days day) const;
  std::optional<LocalTime> next_local(LocalTime after) const;

  Field minutes_, hours_, days_, months_, weekdays_;
  bool either_day_ = false;  // With both days restricted, one that fits is enough.
  Zone zone_;
};

}  // namespace barkonce
