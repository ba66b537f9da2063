#include <fmt/format.h>

#include <algorithm>

#include "barkonce/logs/clock_steps.hpp"
#include "barkonce/logs/source.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/system/loop.hpp"
#include "event_recovery.hpp"
#include "streams.hpp"

namespace barkonce::logs {
namespace {

constexpr int rounds_per_poll = 500;
constexpr std::size_t events_docker_keeps = 256;  // Docker's buffer is shared by events of all kinds.

// The names of the members are keys in the checkpoint.
struct DockerCheckpoint {
  Nanos first_sight = 0;
  Nanos looked = 0;  // When everything was last read.
  DockerCursor events;
  DockerStreams::Cursors outputs;
  ContainerLifecycle::Records runs;
  std::string counted;  // The socket for which `runs` has a record of every container.
};
BARKONCE_STORED(DockerCheckpoint, first_sight, looked, events, outputs, runs, counted)

// Follows the events and the output of containers, and reconnects after any failure.
class DockerSource : public Source {
 public:
  DockerSource(DockerSettings settings, const FollowOptions& options)
      : settings_(std::move(settings)), daemon_(options.daemon), horizon_(options.horizon) {
    if (!options.saved.empty()) Json::parse(options.saved).get_to(checkpoint_);
  }

  int descriptor() const override { return connection_ ? connection_->api.descriptor() : -1; }
  std::string save() const override { return dump(checkpoint_); }

  PollResult poll(Time now, const Sink& sink) override {
    polled_ = {};
    timestamps_ = TimestampReader(now, true);
    sink_ = &sink;
    adjust_for_clock_step(now);
    try {
      read(now);
    } catch (const std::runtime_error& error) {
      polled_.blind = fmt::format("cannot read Docker at {}: {}", settings_.socket, error.what());
      polled_.again = 2s;
      connection_.reset();
    }
    deliver();
    polled_.must_save |= polled_.gap.has_value();
    return polled_;
  }

 private:
  // The state that is discarded when the connection ends.
  struct Connection {
    explicit Connection(DockerSource& source)
        : api(source.settings_.socket),
          streams(api, source.checkpoint_.outputs, source.daemon_,
                  std::bind_front(&DockerSource::add, &source)),
          lifecycle(api, source.checkpoint_.runs, !source.settings_.output,
                    std::bind_front(&DockerSource::add, &source)) {}

    DockerApi api;
    DockerStreams streams;
    ContainerLifecycle lifecycle;
    std::unique_ptr<DockerApi::Response> events;
    RepeatFilter is_repeat;
  };

  // After the clock steps back, Docker would withhold everything stamped before the time in our request.
  void adjust_for_clock_step(Time now) {
    const auto step = clock_steps_.detect(wall_time(), steady_time());
    if (step ? step->by > 0ms : connection_ || checkpoint_.looked <= nanos(now + 2s)) return;
    const Nanos earliest = std::max<Nanos>(1, nanos(step ? step->earliest - 1s : now - lookback(now)));
    checkpoint_.events.rewind(earliest);
    for (auto& [id, cursor] : checkpoint_.outputs) cursor.rewind(earliest);
    checkpoint_.first_sight = std::min(checkpoint_.first_sight, earliest);
    checkpoint_.looked = std::min(checkpoint_.looked, earliest);
    polled_.must_save = true;
    connection_.reset();
  }

  Duration lookback(Time now) const { return std::min(horizon_, now.time_since_epoch()); }

  void read(Time now) {
    const bool connecting = !connection_;
    if (connecting) connect(now);
    auto& [api, streams, lifecycle, events, is_repeat] = *connection_;
    // Outside the daemon, every response is finite and is read to its end.
    auto last_received = steady_time();
    for (int round = 0; !polled_.more; ++round) {
      const bool awaited = !daemon_ && streams.busy();
      bool progress = api.receive(awaited ? 100ms : daemon_ ? (connecting ? 50ms : 0ms) : 500ms);
      progress |= streams.consume(nanos(wall_time()));
      const auto latest = read_events();
      if (!latest.empty()) lifecycle.clear_cache();
      consume(latest);
      // Handling an event makes requests, during which more data may arrive.
      progress |= !latest.empty();
      if (!progress && !awaited) break;
      if (progress) last_received = steady_time();
      if (steady_time() > last_received + 5s) throw std::runtime_error("it does not answer");
      polled_.more = round == rounds_per_poll;
    }
    if (polled_.more) return;
    if (settings_.events && lifecycle.report_given_up()) polled_.again = 5s;
    lifecycle.clear_cache();
    // Those calls made requests too, and the descriptor does not signal data that was received meanwhile.
    if (streams.consume(nanos(wall_time())) || events->body.find('\n') != std::string::npos)
      polled_.again = 0ms;
    streams.report(polled_);
    checkpoint_.looked = nanos(now);
    if (!daemon_) polled_.moved = true;
    if (!events->finished || !daemon_ || polled_.again == 0ms) return;
    connection_.reset();
    polled_.again = 500ms;
  }

  void connect(Time now) {
    connection_.emplace(*this);
    const auto list = connection_->api.get("/containers/json?all=1");
    if (!list->error.empty()) throw std::runtime_error(list->error);
    const auto listed = read_containers(list->body);
    if (list->truncated) {
      polled_.gap =
          fmt::format("Docker's list of containers is longer than {} MiB, so only {} of them are known",
                      DockerApi::largest_reply >> 20, listed.size());
    }
    const bool first_sight = checkpoint_.first_sight == 0;
    if (first_sight) {
      checkpoint_.first_sight = nanos(now);
      checkpoint_.events.at = checkpoint_.looked = nanos(now - lookback(now));
      polled_.must_save = true;
    }
    std::vector<Container> wanted;
    std::ranges::copy_if(listed, std::back_inserter(wanted),
                         [&](const Container& one) { return one.matches(settings_.containers); });
    for (const Container& container : wanted) follow(container, checkpoint_.looked);
    const auto kept = catch_up(now, wanted, first_sight);
    consume(kept);
    if (!list->truncated) keep_only(listed, kept);
  }

  // An event may be about a container that is newer than the list.
  void keep_only(const std::vector<Container>& listed, const std::vector<DockerEvent>& events) {
    std::set<std::string> present;
    for (const Container& container : listed) present.insert(container.id);
    for (const DockerEvent& event : events) {
      if (event.action == "start") present.insert(event.container.id);
      if (event.action == "destroy") present.erase(event.container.id);
    }
    const auto gone = [&](const auto& one) { return !present.contains(one.first); };
    std::erase_if(checkpoint_.outputs, gone);
    std::erase_if(checkpoint_.runs, gone);
    if (!settings_.events) return;
    for (const auto& id : present) checkpoint_.runs.try_emplace(id);
    checkpoint_.counted = settings_.socket;
  }

  // Docker keeps its last events in memory. Nothing is missing if the last one that was read is among them.
  std::vector<DockerEvent> catch_up(Time now, const std::vector<Container>& containers, bool first_sight) {
    DockerCursor cursor = checkpoint_.events;
    const bool bounded = !daemon_ && std::max(cursor.at, cursor.highest) < nanos(now);
    connection_->events = connection_->api.open(
        fmt::format("/events?since={}{}", cursor.since(), bounded ? "&until=" + query_time(nanos(now)) : ""));
    std::vector<DockerEvent> kept;
    bool whole = false;
    const auto began = steady_time();
    for (auto last_received = began;
         !whole && !connection_->events->finished && steady_time() < began + 3s;) {
      if (connection_->api.receive(50ms) || !connection_->events->started) last_received = steady_time();
      for (DockerEvent& event : parse_events()) {
        whole |= event.at == cursor.at && cursor.count > 0;
        kept.push_back(std::move(event));
      }
      if (steady_time() > last_received + 300ms) break;
    }
    const bool overflowed = !whole && kept.size() >= events_docker_keeps;
    if (!whole && cursor.at <= cursor.highest) cursor.count = 0;
    connection_->is_repeat = RepeatFilter(cursor);
    drop_repeats(kept);

    if (settings_.events) {
      for (const Container& container : containers) connection_->lifecycle.emit(container, 0, "is listed");
    }
    const bool counted = checkpoint_.counted == settings_.socket;
    if (settings_.events && (!whole || !counted)) {
      const Nanos until = kept.empty() ? nanos(now) : kept.front().at;
      const LostEvents lost{.from = whole ? until : std::min(checkpoint_.looked, until),
                            .until = until,
                            .kept = kept,
                            .requested_at = nanos(now),
                            .ended = bounded && connection_->events->finished,
                            .overflowed = overflowed,
                            .all_recorded = counted};
      const auto unrecovered = recover_events(lost, containers, connection_->lifecycle, checkpoint_.runs);
      if (unrecovered && overflowed && !first_sight) {
        polled_.gap = fmt::format("Docker has forgotten its events from {} to {}, and {}",
                                  local_time(time_of(lost.from)), local_time(time_of(until)), *unrecovered);
      }
    }
    return kept;
  }

  std::vector<DockerEvent> parse_events() {
    auto& response = *connection_->events;
    if (!response.error.empty()) throw std::runtime_error(response.error);
    const auto end = response.body.rfind('\n') + 1;
    std::vector<DockerEvent> events;
    for (const auto line : split(std::string_view(response.body).substr(0, end), '\n')) {
      if (auto event = read_docker_event(line)) events.push_back(std::move(*event));
    }
    response.body.erase(0, end);
    return events;
  }

  void drop_repeats(std::vector<DockerEvent>& events) {
    const Nanos now = nanos(wall_time());
    std::erase_if(events, [&](const DockerEvent& event) { return connection_->is_repeat(event.at, now); });
  }

  std::vector<DockerEvent> read_events() {
    auto events = parse_events();
    drop_repeats(events);
    return events;
  }

  void consume(const std::vector<DockerEvent>& events) {
    for (const DockerEvent& event : events) {
      const Container& container = event.container;
      if (container.matches(settings_.containers)) {
        if (event.action == "start") follow(container, std::min(checkpoint_.looked, event.at));
        if (settings_.events) connection_->lifecycle.consume(event);
      } else if (settings_.events) {
        connection_->lifecycle.track_unwatched(event);
      }
      if (event.action == "destroy") checkpoint_.outputs.erase(container.id);
      checkpoint_.events.advance(event.at);  // This comes last, because handling an event can throw.
      // If Docker had discarded the saved cursor's event, a gap would seem longer than it was.
      polled_.moved |= ++events_read_ % (events_docker_keeps / 2) == 0;
    }
  }

  void follow(const Container& container, Nanos since) {
    if (settings_.output) connection_->streams.follow(container, std::max<Nanos>(0, since - nanos(5s)));
  }

  void add(const Container& container, Nanos at, std::string_view line) {
    const bool backlog = at != 0 && at < checkpoint_.first_sight;
    if (backlog != backlog_ || messages_.text.size() > (256 << 10)) deliver();
    backlog_ = backlog;
    Entry entry{.identifier = container.id.empty() ? "docker events" : "",
                .unit = container.name,
                .container = container.short_id()};
    if (at != 0) entry.at = backlog ? time_of(at) : clock_steps_.corrected(time_of(at));
    messages_.add(std::move(entry), line);
    polled_.moved = true;
  }

  void deliver() {
    if (!messages_.text.empty())
      (*sink_)({messages_.text, messages_.entries, "docker", timestamps_, backlog_});
    messages_.clear();
  }

  DockerSettings settings_;
  bool daemon_;
  Duration horizon_;
  DockerCheckpoint checkpoint_;
  std::optional<Connection> connection_;
  ClockSteps clock_steps_;
  std::size_t events_read_ = 0;
  PollResult polled_;
  TimestampReader timestamps_;
  Messages messages_;
  bool backlog_ = false;
  const Sink* sink_ = nullptr;
};

}  // namespace

std::unique_ptr<Source> follow_docker(DockerSettings settings, const FollowOptions& options) {
  return std::make_unique<DockerSource>(std::move(settings), options);
}

}  // namespace barkonce::logs
