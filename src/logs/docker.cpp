#include <fmt/format.h>

#include <algorithm>

#include "barkonce/logs/source.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/system/loop.hpp"
#include "clock_steps.hpp"
#include "docker_recount.hpp"
#include "docker_streams.hpp"

namespace barkonce::logs {
namespace {

constexpr int rounds_per_slice = 500;
constexpr std::size_t events_docker_keeps = 256;  // Of all kinds together.

struct DockerMemory {
  Nanos first_sight = 0;
  Nanos looked = 0;  // When all had last been read.
  DockerCursor events;
  DockerStreams::Cursors outputs;
  DockerRuns::Records runs;
  std::string counted;  // The socket of which `runs` has every container.
};
BARKONCE_STORED(DockerMemory, first_sight, looked, events, outputs, runs, counted)

class Docker : public Source {
 public:
  Docker(DockerSettings settings, const Following& following)
      : settings_(std::move(settings)), daemon_(following.daemon), horizon_(following.horizon) {
    if (!following.saved.empty()) Json::parse(following.saved).get_to(memory_);
  }

  int descriptor() const override { return link_ ? link_->api.descriptor() : -1; }
  std::string save() const override { return dump(memory_); }

  Polled poll(Time now, const Sink& sink) override {
    polled_ = {};
    calendar_ = Calendar(now, true);
    sink_ = &sink;
    heed_clock(now);
    try {
      read(now);
    } catch (const std::runtime_error& error) {
      polled_.blind = fmt::format("cannot read Docker at {}: {}", settings_.socket, error.what());
      polled_.again = 2s;
      link_.reset();
    }
    deliver();
    polled_.must_save |= polled_.gap.has_value();
    return polled_;
  }

 private:
  // All that ends when the connection does.
  struct Link {
    explicit Link(Docker& source)
        : api(source.settings_.socket),
          streams(api, source.memory_.outputs, source.daemon_, std::bind_front(&Docker::add, &source)),
          runs(api, source.memory_.runs, !source.settings_.output, std::bind_front(&Docker::add, &source)) {}

    DockerApi api;
    DockerStreams streams;
    DockerRuns runs;
    std::unique_ptr<DockerApi::Reply> events;
    Repeats is_repeat;
  };

  // After a step back, Docker would hold back all that is stamped before the time that it was asked for.
  void heed_clock(Time now) {
    const auto step = steps_.look(wall_time(), steady_time());
    if (step ? step->by > 0ms : link_ || memory_.looked <= nanos(now + 2s)) return;
    const Nanos earliest = std::max<Nanos>(1, nanos(step ? step->earliest - 1s : now - reach(now)));
    memory_.events.rewind(earliest);
    for (auto& [id, cursor] : memory_.outputs) cursor.rewind(earliest);
    memory_.first_sight = std::min(memory_.first_sight, earliest);
    memory_.looked = std::min(memory_.looked, earliest);
    polled_.must_save = true;
    link_.reset();
  }

  Duration reach(Time now) const { return std::min(horizon_, now.time_since_epoch()); }

  void read(Time now) {
    const bool connecting = !link_;
    if (connecting) connect(now);
    auto& [api, streams, runs, events, is_repeat] = *link_;
    // Without the daemon each reply ends, and is waited for.
    auto heard = steady_time();
    for (int round = 0; !polled_.more; ++round) {
      const bool awaited = !daemon_ && streams.busy();
      bool news = api.pump(awaited ? 100ms : daemon_ ? (connecting ? 50ms : 0ms) : 500ms);
      news |= streams.take(nanos(wall_time()));
      const auto latest = read_events();
      if (!latest.empty()) runs.forget_answers();
      take(latest);
      // Asking about an event takes in what else has come.
      news |= !latest.empty();
      if (!news && !awaited) break;
      if (news) heard = steady_time();
      if (steady_time() > heard + 5s) throw std::runtime_error("it does not answer");
      polled_.more = round == rounds_per_slice;
    }
    if (polled_.more) return;
    if (settings_.events && runs.settle()) polled_.again = 5s;
    runs.forget_answers();
    // That asked Docker too, and the descriptor does not tell of what came meanwhile.
    if (streams.take(nanos(wall_time())) || events->body.find('\n') != std::string::npos) polled_.again = 0ms;
    streams.report(polled_);
    memory_.looked = nanos(now);
    if (!daemon_) polled_.moved = true;
    if (!events->over || !daemon_ || polled_.again == 0ms) return;
    link_.reset();
    polled_.again = 500ms;
  }

  void connect(Time now) {
    link_.emplace(*this);
    const auto list = link_->api.get("/containers/json?all=1");
    if (!list->error.empty()) throw std::runtime_error(list->error);
    const auto listed = read_containers(list->body);
    if (list->cut) {
      polled_.gap =
          fmt::format("Docker's list of containers is longer than {} MiB, so only {} of them are known",
                      DockerApi::largest_reply >> 20, listed.size());
    }
    const bool first_sight = memory_.first_sight == 0;
    if (first_sight) {
      memory_.first_sight = nanos(now);
      memory_.events.at = memory_.looked = nanos(now - reach(now));
      polled_.must_save = true;
    }
    std::vector<Container> wanted;
    std::ranges::copy_if(listed, std::back_inserter(wanted),
                         [&](const Container& one) { return one.matches(settings_.containers); });
    for (const Container& container : wanted) follow(container, memory_.looked);
    const auto kept = catch_up(now, wanted, first_sight);
    take(kept);
    if (!list->cut) keep_only(listed, kept);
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
    std::erase_if(memory_.outputs, gone);
    std::erase_if(memory_.runs, gone);
    if (!settings_.events) return;
    for (const auto& id : present) memory_.runs.try_emplace(id);
    memory_.counted = settings_.socket;
  }

  // Docker keeps its last events in memory. Nothing is missing if the last one that was read is among them.
  std::vector<DockerEvent> catch_up(Time now, const std::vector<Container>& containers, bool first_sight) {
    DockerCursor cursor = memory_.events;
    const bool bounded = !daemon_ && std::max(cursor.at, cursor.highest) < nanos(now);
    link_->events = link_->api.open(
        fmt::format("/events?since={}{}", cursor.since(), bounded ? "&until=" + query_time(nanos(now)) : ""));
    std::vector<DockerEvent> kept;
    bool whole = false;
    const auto began = steady_time();
    for (auto heard = began; !whole && !link_->events->over && steady_time() < began + 3s;) {
      if (link_->api.pump(50ms) || !link_->events->begun) heard = steady_time();
      for (DockerEvent& event : parse_events()) {
        whole |= event.at == cursor.at && cursor.count > 0;
        kept.push_back(std::move(event));
      }
      if (steady_time() > heard + 300ms) break;
    }
    const bool overflowed = !whole && kept.size() >= events_docker_keeps;
    if (!whole && cursor.at <= cursor.highest) cursor.count = 0;
    link_->is_repeat = Repeats(cursor);
    drop_repeats(kept);

    if (settings_.events) {
      for (const Container& container : containers) link_->runs.say(container, 0, "is listed");
    }
    const bool counted = memory_.counted == settings_.socket;
    if (settings_.events && (!whole || !counted)) {
      const Nanos until = kept.empty() ? nanos(now) : kept.front().at;
      const LostEvents lost{.from = whole ? until : std::min(memory_.looked, until),
                            .until = until,
                            .kept = kept,
                            .asked = nanos(now),
                            .ended = bounded && link_->events->over,
                            .overflowed = overflowed,
                            .counted = counted};
      const auto doubt = recount(lost, containers, link_->runs, memory_.runs);
      if (doubt && overflowed && !first_sight) {
        polled_.gap = fmt::format("Docker has forgotten its events from {} to {}, and {}",
                                  local_time(time_of(lost.from)), local_time(time_of(until)), *doubt);
      }
    }
    return kept;
  }

  std::vector<DockerEvent> parse_events() {
    auto& reply = *link_->events;
    if (!reply.error.empty()) throw std::runtime_error(reply.error);
    const auto end = reply.body.rfind('\n') + 1;
    std::vector<DockerEvent> events;
    for (const auto line : split(std::string_view(reply.body).substr(0, end), '\n')) {
      if (auto event = read_docker_event(line)) events.push_back(std::move(*event));
    }
    reply.body.erase(0, end);
    return events;
  }

  void drop_repeats(std::vector<DockerEvent>& events) {
    const Nanos now = nanos(wall_time());
    std::erase_if(events, [&](const DockerEvent& event) { return link_->is_repeat(event.at, now); });
  }

  std::vector<DockerEvent> read_events() {
    auto events = parse_events();
    drop_repeats(events);
    return events;
  }

  void take(const std::vector<DockerEvent>& events) {
    for (const DockerEvent& event : events) {
      const Container& container = event.container;
      if (container.matches(settings_.containers)) {
        if (event.action == "start") follow(container, std::min(memory_.looked, event.at));
        if (settings_.events) link_->runs.take(event);
      } else if (settings_.events) {
        link_->runs.pass_over(event);
      }
      if (event.action == "destroy") memory_.outputs.erase(container.id);
      memory_.events.advance(event.at);  // Only now, since asking about an event can fail.
      // A saved cursor that Docker has forgotten would make the time that was missed seem longer.
      polled_.moved |= ++events_read_ % (events_docker_keeps / 2) == 0;
    }
  }

  void follow(const Container& container, Nanos since) {
    if (settings_.output) link_->streams.follow(container, std::max<Nanos>(0, since - nanos(5s)));
  }

  void add(const Container& container, Nanos at, std::string_view line) {
    const bool backlog = at != 0 && at < memory_.first_sight;
    if (backlog != backlog_ || messages_.text.size() > (256 << 10)) deliver();
    backlog_ = backlog;
    Entry entry{.speaker = container.id.empty() ? "docker events" : "",
                .unit = container.name,
                .container = container.short_id()};
    if (at != 0) entry.at = backlog ? time_of(at) : steps_.corrected(time_of(at));
    messages_.add(std::move(entry), line);
    polled_.moved = true;
  }

  void deliver() {
    if (!messages_.text.empty()) (*sink_)({messages_.text, messages_.entries, "docker", calendar_, backlog_});
    messages_.clear();
  }

  DockerSettings settings_;
  bool daemon_;
  Duration horizon_;
  DockerMemory memory_;
  std::optional<Link> link_;
  ClockSteps steps_;
  std::size_t events_read_ = 0;
  Polled polled_;
  Calendar calendar_;
  Messages messages_;
  bool backlog_ = false;
  const Sink* sink_ = nullptr;
};

}  // namespace

std::unique_ptr<Source> follow_docker(DockerSettings settings, const Following& following) {
  return std::make_unique<Docker>(std::move(settings), following);
}

}  // namespace barkonce::logs
