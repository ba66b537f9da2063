#pragma once

#include <deque>

#include "attribution.hpp"

namespace barkonce::detect {

// Keeps the most recent blocks of all logs, so that a service's output can be found after it crashes. Lines
// are parsed only then. An offset counts all bytes ever added, from 1. Nothing here is stored in a
// checkpoint.
class LineHistory {
 public:
  std::uint64_t add(const Block& block);  // Returns the offset of the block's first byte.
  bool holds(std::uint64_t offset) const { return !chunks_.empty() && offset >= chunks_.front().offset; }
  void add_boundary(const SupervisorEvent& event, std::string_view name);
  void shift(Duration step);

  // Searches backwards from `offset`. The result is valid until the next call of `add`.
  RunOutput output_of(const ServiceRun& run, std::uint64_t offset);
  std::string container_name(std::string_view id) const;  // Empty if no entry gives it.

 private:
  struct Chunk {
    std::uint64_t offset;
    std::string text;
    std::vector<Entry> entries;
    std::string source;
    TimestampReader timestamps;
    Duration step{};  // How far the wall clock has stepped since the chunk was read.
  };

  std::vector<PastLine> lines_before(std::uint64_t offset, std::uint64_t floor);

  std::deque<Chunk> chunks_;
  std::deque<RunBoundary> boundaries_;
  std::uint64_t end_ = 1;
  // How many lines may still be parsed. It grows with the input, and bounds the cost of a storm of crashes.
  std::size_t line_budget_ = 500'000;
};

}  // namespace barkonce::detect
