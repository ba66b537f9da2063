#pragma once

#include <deque>
#include <functional>

#include "lookout.hpp"

namespace barkonce::detect {

constexpr Duration last_words_within = 45s;  // What a service said longer before its end did not end it.

struct Point {
  std::uint64_t place = 0;
  Time at;
};

// One run of a service, whose last words are wanted.
struct Suspect {
  const Supervisor* supervisor;
  std::string name;
  std::string id;
  std::string speaker;  // Of the supervisor's lines,
  int pid = 0;          // with their process id
  std::string source;   // and their log.
  std::optional<Point> start;
  std::optional<Point> end_before;  // Of the run before.
  Point end;
  std::optional<int> status;
  std::function<bool(std::string_view)> is_neighbour;  // Whether another service has this name.
};

struct Testimony {
  std::vector<std::string_view> lines;  // They hold until the next block is added.
  bool sure = false;                    // They carry the service's name or id.
  std::string_view killed;              // The kernel's word that it ran out of memory.
  bool cut_short = false;               // The search ended at a limit, among lines that could be its own.
};

// The lines most recently read. They are taken apart only when a service has crashed.
class Evidence {
 public:
  std::uint64_t add(const Block& block);  // Returns the place of its first byte.
  bool holds(std::uint64_t place) const { return !chunks_.empty() && place >= chunks_.front().place; }

  // Any service's start or end: it tells whose the lines around it are.
  void mark(const Notice& notice, std::string_view name);

  // Looks back from `place`.
  Testimony about(const Suspect& suspect, std::uint64_t place);
  void shift(Duration step);
  std::string container_name(std::string_view id) const;

  struct Mark {
    std::uint64_t place;
    const Supervisor* supervisor;
    std::size_t name;  // A hash.
    bool end;
  };
  struct Heard : Line {
    std::uint64_t place;
    std::string_view source;
  };

 private:
  struct Chunk {
    std::uint64_t place;
    std::string text;
    std::vector<Entry> entries;
    std::string source;
    Calendar calendar;
    Duration step{};  // Of the clock, since it was read.
  };

  std::vector<Heard> lines_before(std::uint64_t place, std::uint64_t floor);

  std::deque<Chunk> chunks_;
  std::deque<Mark> marks_;
  std::uint64_t end_ = 1;
  std::size_t allowance_ = 500'000;  // Lines that may yet be looked back at; reading earns more.
};

}  // namespace barkonce::detect
