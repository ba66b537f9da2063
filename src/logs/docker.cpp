#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "barkonce/logs/source.hpp"
#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/system/loop.hpp"
#include "docker_api.hpp"
#include "docker_output.hpp"

namespace barkonce::logs {
namespace {

constexpr std::size_t short_id = 12;
constexpr int rounds_per_slice = 500;
constexpr std::size_t most_followed = 500;

Nanos nanos(Time time) { return std::chrono::nanoseconds(time.time_since_epoch()).count(); }
Time time_of(Nanos at) { return Time(Duration(at / 1'000'000)); }
std::string query_time(Nanos at) { return fmt::format("{}.{:09}", at / 1'000'000'000, at % 1'000'000'000); }

// Asking for what came since a time gives what came at that time again.
struct Cursor {
  Nanos at = 0;
  int count = 0;     // How many were read with that very time,
  int repeated = 0;  // and how many of those have come again.

  bool is_new(Nanos time) {
    if (time < at || (time == at && ++repeated <= count)) return false;
    count = repeated = time == at ? count + 1 : 1;
    at = time;
    return true;
  }
};
BARKONCE_STORED(Cursor, at, count)

struct DockerMemory {
  Nanos first_sight = 0;
  Nanos looked = 0;  // When all had last been read.
  Cursor events;
  std::map<std::string, Cursor> outputs;  // By container.
};
BARKONCE_STORED(DockerMemory, first_sight, looked, events, outputs)

struct Container {
  std::string id;
  std::string name;
};

class Docker : public Source {
 public:
  Docker(DockerSettings settings, const Following& following)
      : settings_(std::move(settings)),
        daemon_(following.daemon),
        horizon_(following.horizon),
        api_(settings_.socket) {
    if (!following.saved.empty()) Json::parse(following.saved).get_to(memory_);
  }

  int descriptor() const override { return api_.descriptor(); }
  std::string save() const override { return dump(memory_); }

  Polled poll(Time now, const Sink& sink) override {
    polled_ = {};
    calendar_ = Calendar(now, true);
    sink_ = &sink;
    try {
      read(now);
    } catch (const std::runtime_error& error) {
      polled_.blind = fmt::format("cannot read Docker at {}: {}", settings_.socket, error.what());
      polled_.again = 2s;
      events_.reset();
      followed_.clear();
    }
    deliver();
    return polled_;
  }

 private:
  struct Stream {
    Container container;
    std::unique_ptr<DockerApi::Reply> reply;
    DockerOutput output;
    // The two streams of one reply are not quite in order, so only what came before the reply is a repeat.
    Cursor seen;
  };

  void read(Time now) {
    const bool connecting = !events_;
    if (connecting) connect(now);
    // Without the daemon each reply ends, and is waited for.
    const auto deadline = steady_time() + 5s;
    for (int round = 0; events_; ++round) {
      const bool awaited = !daemon_ && !followed_.empty();
      const bool news = api_.pump(awaited ? 100ms : daemon_ ? (connecting ? 50ms : 0ms) : 500ms);
      take_output();
      take_events();
      polled_.more = round == rounds_per_slice;
      if (polled_.more || (!news && !awaited)) break;
      if (!news && steady_time() > deadline) throw std::runtime_error("it does not answer");
    }
    if (polled_.more) return;
    memory_.looked = nanos(now);
    if (!daemon_) polled_.moved = true;
    if (!events_->over || !daemon_) return;
    events_.reset();
    polled_.again = 500ms;
  }

  void connect(Time now) {
    const Json containers = parse_json(api_.get("/containers/json?all=1"));
    if (memory_.first_sight == 0) {
      memory_.first_sight = nanos(now);
      memory_.events.at = memory_.looked =
          std::max<Nanos>(0, nanos(now - std::min<Duration>(horizon_, now.time_since_epoch())));
      polled_.must_save = true;
    }
    memory_.events.repeated = 0;
    events_ = api_.open(fmt::format("/events?since={}{}&filters=%7B%22type%22%3A%5B%22container%22%5D%7D",
                                    query_time(memory_.events.at),
                                    daemon_ ? "" : "&until=" + query_time(nanos(now))));
    std::set<std::string> present;
    for (const Json& one : containers.is_array() ? containers : Json::array()) {
      const Json& names = member(one, "Names");
      const auto name = names.is_array() && !names.empty() ? text_of(names[0]) : "";
      present.insert(text_of(member(one, "Id")));
      follow({text_of(member(one, "Id")), name.substr(name.rfind('/') + 1)});
    }
    std::erase_if(memory_.outputs, [&](const auto& one) { return !present.contains(one.first); });
  }

  bool wanted(const Container& container) const {
    const bool usable = !container.id.empty() && std::ranges::all_of(container.id, [](unsigned char c) {
      return std::isalnum(c) || c == '-' || c == '_';
    });
    return usable &&
           (settings_.containers.empty() || std::ranges::any_of(settings_.containers, [&](const auto& glob) {
              return glob_match(glob, container.name);
            }));
  }

  void follow(const Container& container) {
    if (!settings_.output || !wanted(container)) return;
    if (followed_.contains(container.id)) return void(again_.insert(container.id));
    if (followed_.size() >= most_followed)
      throw std::runtime_error(fmt::format("more than {} containers; narrow `containers`", most_followed));
    const Cursor cursor =
        memory_.outputs
            .try_emplace(container.id,
                         Cursor{memory_.looked - std::min<Nanos>(memory_.looked, 5'000'000'000)})
            .first->second;
    const auto path = fmt::format("/containers/{}/logs?stdout=1&stderr=1&timestamps=1&follow={:d}&since={}",
                                  container.id, daemon_, query_time(cursor.at));
    followed_[container.id] = {container, api_.open(path), {}, {cursor.at, cursor.count}};
  }

  void take_output() {
    std::vector<Container> restarted;
    for (auto next = followed_.begin(); next != followed_.end();) {
      auto& [id, one] = *next;
      Cursor& cursor = memory_.outputs[id];
      if (!one.reply->error.empty()) one.reply->body.clear();
      one.output.take(one.reply->body, [&, &one = one](Nanos at, std::string_view line) {
        if (at != 0 && (at < one.seen.at || (at == one.seen.at && one.seen.count-- > 0))) return;
        cursor.repeated = cursor.count;
        cursor.is_new(at);
        add(one.container, at, line);
      });
      if (one.reply->over && again_.erase(id) > 0) restarted.push_back(one.container);
      next = one.reply->over ? followed_.erase(next) : std::next(next);
    }
    for (const auto& container : restarted) follow(container);
  }

  void take_events() {
    if (!events_->error.empty()) throw std::runtime_error(events_->error);
    const auto end = events_->body.rfind('\n') + 1;
    const std::string lines = events_->body.substr(0, end);
    events_->body.erase(0, end);
    for (const auto line : split(lines, '\n')) {
      const Json event = parse_json(line);
      const Json& stamp = member(event, "timeNano");
      if (member(event, "Type") != "container" || !stamp.is_number_integer()) continue;
      Cursor cursor = memory_.events;
      if (cursor.is_new(stamp.get<Nanos>())) take_event(event, cursor.at);
      memory_.events = cursor;  // Only now, since asking about an event can fail.
    }
  }

  void take_event(const Json& event, Nanos at) {
    const Json& attributes = member(member(event, "Actor"), "Attributes");
    const auto id = text_of(member(member(event, "Actor"), "ID"));
    const auto name = text_of(member(attributes, "name"));
    const Container container{id, name.empty() ? id.substr(0, short_id) : name};
    const auto action = text_of(member(event, "Action"));
    if (action == "destroy") memory_.outputs.erase(id);
    if (action == "start") follow(container);
    if (!settings_.events || !wanted(container)) return;
    const auto say = [&](std::string_view words) {
      add({}, at, fmt::format("container {} ({}) {}", container.name, id.substr(0, short_id), words));
    };
    // A signal that only asks for a reload is no request to stop.
    const auto signal = text_of(member(attributes, "signal"));
    if (action == "stop" || (action == "kill" && signal != "1" && signal != "10" && signal != "12"))
      say("was asked to stop");
    if (action == "start") say("started");
    if (action == "oom") say("ran out of memory");
    if (action != "die") return;
    if (!settings_.output) take_last_words(container, at);
    const auto code = text_of(member(attributes, "exitCode"));
    say(code.empty() ? "died" : "died with exit code " + code);
    const Json details = parse_json(api_.get(fmt::format("/containers/{}/json", id)));
    const Json& policy = member(member(member(details, "HostConfig"), "RestartPolicy"), "Name");
    if (policy == "no" || (policy.is_string() && text_of(policy).empty())) say("is not to be restarted");
  }

  // Docker takes the tail before it filters by time, so for an earlier exit this may find nothing.
  void take_last_words(const Container& container, Nanos until) {
    auto bytes = api_.get(fmt::format("/containers/{}/logs?stdout=1&stderr=1&timestamps=1&tail=300&until={}",
                                      container.id, query_time(until + 1'000'000'000)));
    const Nanos since = std::exchange(last_exits_[container.id], until);
    if (last_exits_.size() > most_followed) last_exits_.clear();
    DockerOutput().take(bytes, [&](Nanos at, std::string_view line) {
      if (at == 0 || (at > since && at <= until)) add(container, at == 0 ? until : at, line);
    });
  }

  void add(const Container& container, Nanos at, std::string_view line) {
    const bool backlog = at != 0 && at < memory_.first_sight;
    if (backlog != backlog_ || messages_.text.size() > (256 << 10)) deliver();
    backlog_ = backlog;
    Entry entry{.speaker = container.id.empty() ? "docker events" : "",
                .unit = container.name,
                .container = container.id.substr(0, short_id)};
    if (at != 0) entry.at = time_of(at);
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
  DockerApi api_;
  std::unique_ptr<DockerApi::Reply> events_;
  std::map<std::string, Stream> followed_;
  std::set<std::string> again_;  // Containers that started again before their last reply had ended.
  std::map<std::string, Nanos> last_exits_;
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
