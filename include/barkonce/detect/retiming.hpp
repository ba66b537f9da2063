#pragma once

#include "barkonce/detect/block.hpp"

namespace barkonce {

// The interval in which some new lines must have been written, whatever their stamps say.
struct WriteInterval {
  Time looked;   // The previous poll of their file, which none of them precedes.
  Time written;  // The best estimate for the last of them.
  Time now;
  bool first_sight = false;  // The file is new to barkonce, so stamps are trusted unless they are too late.
};

// Appends the stamps of a block's lines. Its calendar must not be live, because a live one adjusts them.
void add_readings(const Block& block, std::vector<LineTime>& readings);

// Computes how far to move stamps that lie outside their interval. One file can hold the stamps of several
// clocks, so each group of stamps that lie close together is moved separately, and keeps its gaps.
class Retiming {
 public:
  // The readings are in the order of their lines. A sample of them is enough.
  Retiming(const std::vector<LineTime>& readings, const WriteInterval& interval);

  Duration shift(const LineTime& reading) const;
  Time looked() const { return interval_.looked; }

 private:
  struct Group {
    LineTime newest;
    Time oldest;
    std::size_t first_line = 0;
    std::size_t last_line = 0;
    Duration shift{};
  };

  // `next` is the group whose lines and stamps both follow this stamp's, if there is one.
  Duration choose(const LineTime& reading, const Group* next) const;
  Duration choose_on_first_sight(const LineTime& reading, const Group* next) const;
  bool at_last_write(Time at) const;

  WriteInterval interval_;
  std::vector<Group> groups_;  // Stamps with a zone first, and then by time.
};

}  // namespace barkonce
