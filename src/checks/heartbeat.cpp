#include <fmt/format.h>

#include "barkonce/model/digest.hpp"
#include "barkonce/model/json.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/url.hpp"
#include "cron.hpp"
#include "kinds.hpp"
#include "probe.hpp"

namespace barkonce {
namespace {

constexpr Duration clock_skew = 5s;  // A job on another machine may ping this much before its time here.

constexpr Duration time_to_catch_up = 1s;

struct Pulse {
  std::optional<Time> first_watched;
  std::optional<Time> succeeded;
  std::optional<Time> started;  // And not ended since.
  std::optional<Time> excused;  // When barkonce came back, after the ping may have found nobody listening.
  std::optional<std::string> failure;
  CauseClass failure_class = CauseClass::unknown;
  std::string failure_detail;
  std::string failure_command;
  std::optional<Severity> failure_severity;
  bool late = false;   // Stays until a success, whatever the clock or a restart does.
  std::string daemon;  // Tells a reload from a restart.
  bool operator==(const Pulse&) const = default;
};
BARKONCE_STORED(Pulse, first_watched, succeeded, started, excused, failure, failure_class, failure_detail,
                failure_command, failure_severity, late, daemon)

const std::string& this_daemon() {
  static const std::string id = random_hex(8);
  return id;
}

Pulse recall(const std::string& checkpoint) {
  try {
    return parse_json(checkpoint).get<Pulse>();
  } catch (const std::exception&) {
    return {};  // It was another kind of check under this name.
  }
}

class HeartbeatCheck final : public Probe {
 public:
  explicit HeartbeatCheck(const config::Section& section)
      : name_(section.name()),
        period_(section.duration("period", 100ms).value_or(0s)),
        grace_(section.duration("grace")),
        ping_id_(section.secret("ping_id").value_or("")) {
    if (section.has("period") == section.has("cron"))
      section.error("period", "or cron is required, but not both");
    if (url_encoded(ping_id_) != ping_id_)
      section.error("ping_id", "may hold only letters, digits, -, _ and .");
    read_cron(section);
  }

  bool takes_pings() const override { return true; }
  std::string ping_id() const override { return ping_id_; }

  void start(const Start& start) override {
    stored_ = pulse_ = recall(start.checkpoint);
    if (!start.daemon) return;
    wake_ = start.wake;
    was_away_ = std::exchange(pulse_.daemon, this_daemon()) != this_daemon();
  }

  void stop() override { alarm_.reset(); }

  void ping(const Ping& ping, Time at) override {
    if (ping.kind == Ping::Kind::success) {
      pulse_ = {.first_watched = pulse_.first_watched, .succeeded = at, .daemon = pulse_.daemon};
    } else if (ping.kind == Ping::Kind::start) {
      pulse_.started = pulse_.started.value_or(at);
    } else {
      const Finding told = ping.finding.value_or(Finding{});
      const Cause cause =
          ping.finding ? told.cause.value_or(Cause{}) : causes_.diagnose(ping.message, std::nullopt).cause;
      pulse_.failure = quotable(cause.line.empty() ? ping.message : cause.line);
      pulse_.failure_class = cause.kind;
      pulse_.failure_detail = quotable(told.detail);
      pulse_.failure_command = quotable(told.command);
      pulse_.failure_severity = ping.severity;
      pulse_.started.reset();
    }
  }

  // Closed by hand, it starts afresh.
  bool forget(const std::string&) override {
    if (!pulse_.late && !pulse_.failure) return false;
    pulse_ = {.daemon = pulse_.daemon};
    return true;
  }

  std::optional<std::string> checkpoint(const std::string&) override {
    return std::exchange(stored_, pulse_) != pulse_ ? std::optional(dump(pulse_)) : std::nullopt;
  }

  void clock_stepped(Duration step) override {
    was_away_ |= cron_ && step > 0s;  // The job's time may have been stepped over.
    if (pulse_.started) *pulse_.started += step;
    if (cron_) return;
    for (auto* stamp : {&pulse_.first_watched, &pulse_.succeeded, &pulse_.excused}) {
      if (*stamp) **stamp += step;
    }
  }

  void probe(World& world, const Run& run, Done done) override {
    pulse_.first_watched = pulse_.first_watched.value_or(run.now);
    for (auto* stamp : {&pulse_.first_watched, &pulse_.succeeded, &pulse_.excused, &pulse_.started}) {
      // A stamp from the future would mute it until then.
      if (*stamp > run.now + (cron_ ? 3h : 0h)) *stamp = run.now;
    }
    const bool may_have_missed = std::exchange(was_away_, false) && (run.now > expected() || pulse_.started);
    if (may_have_missed && !pulse_.late && !pulse_.excused) {
      pulse_.excused = run.now;
      pulse_.started.reset();
    }
    // If the alarm is this late, barkonce has stalled, and the ping may be waiting in its socket.
    if (alarm_ && !catching_up_until_ && run.now > deadline() + time_to_catch_up)
      catching_up_until_ = run.now + time_to_catch_up;
    if (run.now <= deadline()) catching_up_until_.reset();
    const Time due = catching_up_until_.value_or(deadline());
    pulse_.late |= run.now > due;
    if (wake_ && !pulse_.late) alarm_ = world.loop().after(due - run.now + 1ms, wake_);

    CheckResult report{.observations = {judge(run.now)}};
    if (std::exchange(stored_, pulse_) != pulse_) report.checkpoint = dump(pulse_);
    done(std::move(report));
  }

 private:
  void read_cron(const config::Section& section) {
    const auto zone_name = section.text("timezone");
    const auto zone = zone_name ? Zone::named(*zone_name) : Zone();
    if (!zone) section.error("timezone", R"(must be the name of a zone, like "Europe/Berlin")");
    if (zone_name && !section.has("cron")) section.error("timezone", "goes only with cron");
    try {
      if (const auto expression = section.text("cron")) cron_.emplace(*expression, zone.value_or(Zone()));
    } catch (const std::runtime_error& error) {
      section.error("cron", error.what());
    }
  }

  Time expected() const {
    const Time from = pulse_.excused.value_or(pulse_.succeeded.value_or(*pulse_.first_watched));
    return cron_ ? cron_->next(from + clock_skew) : from + period_;
  }

  // A job that has said that it started must also end within a `grace` that the user chose.
  Time deadline() const {
    const Time due = expected() + grace_.value_or(cron_ ? 5min : std::min<Duration>(period_ / 10, 1h));
    return pulse_.started && grace_ > 0s ? std::min(due, *pulse_.started + *grace_) : due;
  }

  Observation judge(Time now) const {
    if (pulse_.failure) {
      Finding finding{.summary = "The job reported a failure",
                      .headline = name_ + " has failed",
                      .detail = pulse_.failure_detail,
                      .command = pulse_.failure_command};
      if (!pulse_.failure->empty()) {
        finding.summary += ": " + *pulse_.failure;
        finding.cause = Cause{pulse_.failure_class, *pulse_.failure};
      }
      return {.verdict = Verdict::failing, .finding = finding, .severity = pulse_.failure_severity};
    }
    const auto last = pulse_.succeeded ? "the last success was at " + local_time(*pulse_.succeeded)
                                       : "none has come since " + local_time(*pulse_.first_watched);
    if (!pulse_.late) {
      return observed(Level::ok,
                      {fmt::format("The next ping is due at {}; {}", local_time(expected()), last)});
    }
    if (pulse_.started) {
      return observed(Level::critical, {.summary = fmt::format("The job started {} ago and has not ended",
                                                               spoken(now - *pulse_.started)),
                                        .headline = name_ + " has not finished"});
    }
    return observed(Level::critical,
                    {.summary = "The ping is overdue; " + last, .headline = name_ + " has not checked in"});
  }

  std::string name_;
  Duration period_;
  std::optional<Cron> cron_;
  std::optional<Duration> grace_;
  std::string ping_id_;

  Pulse pulse_;
  Pulse stored_;
  bool was_away_ = false;
  std::optional<Time> catching_up_until_;
  Task wake_;
  Loop::Handle alarm_;
};

}  // namespace

checks::Made checks::heartbeat(const config::Section& section) {
  return std::make_shared<HeartbeatCheck>(section);
}

}  // namespace barkonce
