#include "streams.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "barkonce/model/text.hpp"
#include "barkonce/system/loop.hpp"
#include "barkonce/system/shortage.hpp"

namespace barkonce::logs {
namespace {

constexpr std::size_t most_followed = 500;
constexpr std::size_t most_unanswered = 32;         // More could overflow the socket's queue.
constexpr std::size_t descriptors_for_alerts = 16;  // These stay free, so that an alert can still be sent.
constexpr Duration stream_pause = 2s;

}  // namespace

void DockerStreams::follow(const Container& container, Nanos since) {
  cursors_.try_emplace(container.id, DockerCursor{since});
  if (!wanted_.insert(container.id).second || open_.contains(container.id)) return;
  // A stopped container goes first, since it needs a stream only for a moment.
  container.running ? waiting_.push_back(container) : waiting_.push_front(container);
}

// Returns true if it made a request, during which more data may have arrived for every stream.
bool DockerStreams::read(Stream& stream, Nanos now) {
  auto& response = *stream.response;
  // Some log drivers cannot be read: Docker then answers 501, and Podman 500.
  if (response.status != 200) response.body.clear();
  const auto cursor = cursors_.find(stream.container.id);
  std::optional<std::pair<Nanos, Nanos>> gap;
  stream.output.consume(response.body, [&](Nanos at, std::string_view line) {
    if (at != 0 && stream.is_repeat(at, now)) return;
    if (at != 0 && cursor != cursors_.end()) {
      if (!std::exchange(stream.got_new_line, true) && stream.is_repeat.expects_more())
        gap = {cursor->second.at, at};
      cursor->second.advance(at);
    }
    visit_(stream.container, at, line);
  });
  if (gap) note_gap(stream.container, gap->first, gap->second);
  return gap.has_value();
}

// The last line that was read is gone. That counts as a gap only if Docker rotates the log, since a reboot or
// a person may have emptied it with nothing lost.
void DockerStreams::note_gap(const Container& container, Nanos from, Nanos until) {
  if (!api_.inspect(container.id).rotates_log) return;
  gap_ = fmt::format("the output of {} from {} to {} was rotated away before it was read", container.name,
                     local_time(time_of(from)), local_time(time_of(until)));
}

bool DockerStreams::consume(Nanos now) {
  bool asked = false;
  for (auto next = open_.begin(); next != open_.end();) {
    auto& [id, stream] = *next;
    while (read(stream, now)) asked = true;
    const auto& response = *stream.response;
    const bool failed = response.finished && response.status == 0;
    if (failed) {
      open_error_ = response.error;
      retry_at_ = steady_time() + stream_pause;
    }
    if (failed || response.truncated) wanted_.insert(id);
    if (response.finished && wanted_.contains(id)) waiting_.push_front(stream.container);
    next = response.finished ? open_.erase(next) : std::next(next);
  }
  return open_more() || asked;
}

bool DockerStreams::open_more() {
  const Duration now = steady_time();
  if (waiting_.empty() || now < retry_at_) return false;
  open_error_.reset();
  std::size_t unanswered = std::ranges::count_if(
      open_, [&](const auto& one) { return !one.second.response->started && now < one.second.opened + 1s; });
  const std::size_t before = open_.size();
  for (; !waiting_.empty() && open_.size() < most_followed && unanswered < most_unanswered;
       waiting_.pop_front()) {
    if (const auto shortage = check_free_descriptors(descriptors_for_alerts)) {
      open_error_ = shortage.message();
      break;
    }
    const Container& container = waiting_.front();
    wanted_.erase(container.id);
    const auto cursor = cursors_.find(container.id);
    if (cursor == cursors_.end()) continue;  // It has been removed.
    auto response =
        api_.open(fmt::format("/containers/{}/logs?stdout=1&stderr=1&timestamps=1&follow={:d}&since={}",
                              container.id, daemon_, cursor->second.since()));
    open_.emplace(container.id, Stream{container, std::move(response), RepeatFilter(cursor->second), now});
    last_opened_ = now;
    ++unanswered;
  }
  return open_.size() > before;
}

void DockerStreams::report(PollResult& polled) {
  if (gap_) polled.gap = std::exchange(gap_, std::nullopt);
  if (waiting_.empty()) return;
  const Duration now = steady_time();
  const auto who =
      fmt::format("{}, such as {}", counted(std::ssize(waiting_), "container"), waiting_.back().name);
  if (open_error_) polled.blind = fmt::format("cannot follow the output of {}: {}", who, *open_error_);
  const bool full = open_.size() >= most_followed && now >= last_opened_ + stream_pause;
  if (!full) polled.again = std::min(polled.again.value_or(stream_pause), stream_pause);
  if (!full || now < quiet_until_) return;
  polled.gap =
      fmt::format("only {} containers are followed at a time, which leaves out {}; narrow `containers`",
                  most_followed, who);
  quiet_until_ = now + 10min;
}

}  // namespace barkonce::logs
