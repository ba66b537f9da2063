#include "docker_streams.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "barkonce/model/text.hpp"
#include "barkonce/system/loop.hpp"
#include "spare_descriptors.hpp"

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
  // One that has stopped needs its place only for a moment.
  container.running ? waiting_.push_back(container) : waiting_.push_front(container);
}

// Returns whether it asked Docker something, which takes in more of every reply.
bool DockerStreams::read(Stream& stream, Nanos now) {
  auto& reply = *stream.reply;
  long status = 0;
  if (!reply.body.empty()) curl_easy_getinfo(reply.easy, CURLINFO_RESPONSE_CODE, &status);
  // Some log drivers cannot be read: Docker then answers 501, and Podman 500.
  if (status != 200) reply.body.clear();
  const auto cursor = cursors_.find(stream.container.id);
  std::optional<std::pair<Nanos, Nanos>> hole;
  stream.output.take(reply.body, [&](Nanos at, std::string_view line) {
    if (at != 0 && stream.is_repeat(at, now)) return;
    if (at != 0 && cursor != cursors_.end()) {
      if (!std::exchange(stream.has_news, true) && stream.is_repeat.expects_more())
        hole = {cursor->second.at, at};
      cursor->second.advance(at);
    }
    visit_(stream.container, at, line);
  });
  if (hole) note_hole(stream.container, hole->first, hole->second);
  return hole.has_value();
}

// The last line that was read is gone. A reboot or a person may have emptied the log with nothing lost, but
// Docker rotates it only when much has been written.
void DockerStreams::note_hole(const Container& container, Nanos from, Nanos until) {
  if (!read_inspection(api_.get(fmt::format("/containers/{}/json", container.id))->body).rotates_log) return;
  gap_ = fmt::format("the output of {} from {} to {} was rotated away before it was read", container.name,
                     local_time(time_of(from)), local_time(time_of(until)));
}

bool DockerStreams::take(Nanos now) {
  bool asked = false;
  for (auto next = open_.begin(); next != open_.end();) {
    auto& [id, stream] = *next;
    while (read(stream, now)) asked = true;
    const auto& reply = *stream.reply;
    const bool failed = reply.over && reply.status == 0;
    if (failed) {
      obstacle_ = reply.error;
      retry_at_ = steady_time() + stream_pause;
    }
    if (failed || reply.cut) wanted_.insert(id);
    if (reply.over && wanted_.contains(id)) waiting_.push_front(stream.container);
    next = reply.over ? open_.erase(next) : std::next(next);
  }
  return open_more() || asked;
}

bool DockerStreams::open_more() {
  const Duration now = steady_time();
  if (waiting_.empty() || now < retry_at_) return false;
  obstacle_.reset();
  std::size_t unanswered = std::ranges::count_if(
      open_, [&](const auto& one) { return !one.second.reply->begun && now < one.second.opened + 1s; });
  const std::size_t before = open_.size();
  for (; !waiting_.empty() && open_.size() < most_followed && unanswered < most_unanswered;
       waiting_.pop_front()) {
    if (const auto lack = lack_of_descriptors(descriptors_for_alerts)) {
      obstacle_ = lack.message();
      break;
    }
    const Container& container = waiting_.front();
    wanted_.erase(container.id);
    const auto cursor = cursors_.find(container.id);
    if (cursor == cursors_.end()) continue;  // It has been removed.
    auto reply =
        api_.open(fmt::format("/containers/{}/logs?stdout=1&stderr=1&timestamps=1&follow={:d}&since={}",
                              container.id, daemon_, cursor->second.since()));
    open_.emplace(container.id, Stream{container, std::move(reply), Repeats(cursor->second), now});
    last_opened_ = now;
    ++unanswered;
  }
  return open_.size() > before;
}

void DockerStreams::report(Polled& polled) {
  if (gap_) polled.gap = std::exchange(gap_, std::nullopt);
  if (waiting_.empty()) return;
  const Duration now = steady_time();
  const auto who =
      fmt::format("{}, such as {}", counted(std::ssize(waiting_), "container"), waiting_.back().name);
  if (obstacle_) polled.blind = fmt::format("cannot follow the output of {}: {}", who, *obstacle_);
  const bool full = open_.size() >= most_followed && now >= last_opened_ + stream_pause;
  if (!full) polled.again = std::min(polled.again.value_or(stream_pause), stream_pause);
  if (!full || now < quiet_until_) return;
  polled.gap =
      fmt::format("only {} containers are followed at a time, which leaves out {}; narrow `containers`",
                  most_followed, who);
  quiet_until_ = now + 10min;
}

}  // namespace barkonce::logs
