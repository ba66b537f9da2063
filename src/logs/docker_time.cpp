#include "docker_time.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>

#include "barkonce/detect/stamp.hpp"

namespace barkonce::logs {
namespace {

constexpr Nanos disorder = nanos(1s);  // A container's two streams are not quite in order, nor are events.

}  // namespace

Nanos read_docker_time(std::string_view word) {
  constexpr std::size_t seconds_end = 19;
  if (word.size() <= seconds_end || word[10] != 'T') return 0;
  const auto zone = word.find_first_of("Z+-", seconds_end);
  const auto stamp = zone != std::string_view::npos ? Calendar().read(word) : std::nullopt;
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
  if (time < at && time > at - disorder) return;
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

// Podman reads the time as a float, and leaves out what came at that very time.
std::string DockerCursor::since() const { return query_time(std::max<Nanos>(1, earliest() - nanos(1ms))); }

bool Repeats::operator()(Nanos time, Nanos now) {
  const bool stepped = cursor_.at <= cursor_.highest;
  if (time == cursor_.at && cursor_.count > 0) {
    if (--cursor_.count == 0 && stepped) cursor_ = {};
    return true;
  }
  if (time < cursor_.earliest()) return true;
  if (!stepped || time > cursor_.highest) return false;
  // Some times have come twice, so only the order tells. With no last line to go by, the future is old.
  return cursor_.count > 0 || time > now + disorder;
}

}  // namespace barkonce::logs
