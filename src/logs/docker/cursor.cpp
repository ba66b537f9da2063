#include "cursor.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "barkonce/detect/stamp.hpp"

namespace barkonce::logs {
namespace {

// Events, and a container's two streams, can be this far out of order.
constexpr Nanos reorder_window = nanos(1s);

}  // namespace

Nanos read_docker_time(std::string_view word) {
  constexpr std::size_t seconds_end = 19;
  if (word.size() <= seconds_end || word[10] != 'T') return 0;
  const auto zone = word.find_first_of("Z+-", seconds_end);
  const auto stamp = zone != std::string_view::npos ? TimestampReader().read(word) : std::nullopt;
  if (!stamp || stamp->at <= Time()) return 0;
  std::string fraction(word.substr(seconds_end + 1, std::max(zone, seconds_end + 1) - seconds_end - 1));
  fraction.resize(9, '0');
  Nanos rest = 0;
  std::from_chars(fraction.data(), fraction.data() + fraction.size(), rest);
  const Time capped = std::min(stamp->at, Time(std::chrono::years(200)));
  return nanos(std::chrono::floor<std::chrono::seconds>(capped)) + rest;
}

std::string query_time(Nanos at) { return fmt::format("{}.{:09}", at / nanos(1s), at % nanos(1s)); }

void DockerCursor::advance(Nanos time) {
  if (time < at && time > at - reorder_window) return;
  if (time < at) highest = std::max(highest, at);
  count = time == at ? count + 1 : 1;
  at = time;
  from = 0;
}

void DockerCursor::rewind(Nanos to) {
  if (at <= to) return;
  highest = std::max(highest, at);
  from = std::max<Nanos>(1, std::min(to, earliest()));
}

// Podman parses the time as a float, and leaves out entries with exactly that time.
std::string DockerCursor::since() const { return query_time(std::max<Nanos>(1, earliest() - nanos(1ms))); }

bool RepeatFilter::operator()(Nanos time, Nanos now) {
  const bool stepped = cursor_.at <= cursor_.highest;
  if (time == cursor_.at && cursor_.count > 0) {
    if (--cursor_.count == 0 && stepped) cursor_ = {};
    return true;
  }
  if (time < cursor_.earliest()) return true;
  if (!stepped || time > cursor_.highest) return false;
  // The clock passed these times twice, so only the order can tell old from new. If no last entry is known,
  // an entry from the future is old.
  return cursor_.count > 0 || time > now + reorder_window;
}

}  // namespace barkonce::logs
