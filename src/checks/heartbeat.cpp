#include <fmt/format.h>

#include "barkonce/model/crypto.hpp"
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

struct HeartbeatState {
  std::optional<Time> first_watched;
  std::optional<Time> succeeded;
  std::optional<Time> started;  // It is reset when the job ends.
  std::optional<Time> excused;  // When barkonce resumed after a downtime in which it may have missed a ping.
  std::optional<std::string> failure;
  CauseClass failure_class = CauseClass::unknown;
  std::string failure_detail;
  std::string failure_command;
  std::optional<Severity> failure_severity;
  bool late = false;   // It stays set until a success, whatever the clock or a restart does.
  std::string daemon;  // The id of the daemon's process, which distinguishes a reload from a restart.
  bool operator==(const HeartbeatState&) const = default;
};
BARKONCE_STORED(HeartbeatState, first_watched, succeeded, started, excused, failure, failure_class,
                failure_detail, failure_command, failure_severity, late, daemon)

const std::string& this_daemon() {
  static const std::string id = random_hex(8);
  return id;
}

HeartbeatState parse_state(const std::string& checkpoint) {
  try {
    return parse_json(checkpoint).get<HeartbeatState>();
  } catch (const std::exception&) {
    return {};  // The checkpoint belongs to another kind of check under this name.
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
    stored_ = state_ = parse_state(start.checkpoint);
    if (!start.daemon) return;
    wake_ = start.wake;
    may_have_missed_ping_ = std::exchange(state_.daemon, this_daemon()) != this_daemon();
  }

  void stop() override { timer_.reset(); }

  void ping(const Ping& ping, Time at) override {
    if (ping.kind == Ping::Kind::success) {
      state_ = {.first_watched = state_.first_watched, .succeeded = at, .daemon = state_.daemon};
    } else if (ping.kind == Ping::Kind::start) {
      state_.started = state_.started.value_or(at);
    } else {
      const Finding reported = ping.finding.value_or(Finding{});
      const Cause cause = ping.finding ? reported.cause.value_or(Cause{})
                                       : causes_.diagnose(ping.message, std::nullopt).cause;
      state_.failure = sanitized(cause.line.empty() ? ping.message : cause.line);
      state_.failure_class = cause.kind;
      state_.failure_detail = sanitized(reported.detail);
      state_.failure_command = sanitized(reported.command);
      state_.failure_severity = ping.severity;
      state_.started.reset();
    }
  }

  // An alert that is closed by hand starts a new period.
  bool forget(const std::string&) override {
    if (!state_.late && !state_.failure) return false;
    state_ = {.daemon = state_.daemon};
    return true;
  }

  std::optional<std::string> checkpoint(const std::string&) override {
    return std::exchange(stored_, state_) != state_ ? std::optional(dump(state_)) : std::nullopt;
  }

  void clock_stepped(Duration step) override {
    may_have_missed_ping_ |= cron_ && step > 0s;  // The job's time may have been stepped over.
    if (state_.started) *state_.started += step;
    if (cron_) return;
    for (auto* stamp : {&state_.first_watched, &state_.succeeded, &state_.excused}) {
      if (*stamp) **stamp += step;
    }
  }

  void probe(IoServices& io, const Run& run, Done done) override {
    state_.first_watched = state_.first_watched.value_or(run.now);
    for (auto* stamp : {&state_.first_watched, &state_.succeeded, &state_.excused, &state_.started}) {
      // A time in the future would suppress the alert until then.
      if (*stamp > run.now + (cron_ ? 3h : 0h)) *stamp = run.now;
    }
    const bool may_have_missed =
        std::exchange(may_have_missed_ping_, false) && (run.now > expected() || state_.started);
    if (may_have_missed && !state_.late && !state_.excused) {
      state_.excused = run.now;
      state_.started.reset();
    }
    // If the timer is this late, barkonce has stalled, and the ping may be waiting in its socket.
    if (timer_ && !catching_up_until_ && run.now > deadline() + time_to_catch_up)
      catching_up_until_ = run.now + time_to_catch_up;
    if (run.now <= deadline()) catching_up_until_.reset();
    const Time due = catching_up_until_.value_or(deadline());
    state_.late |= run.now > due;
    if (wake_ && !state_.late) timer_ = io.loop().after(due - run.now + 1ms, wake_);

    done({.observations = {evaluate(run.now)}, .checkpoint = checkpoint({})});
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
    const Time from = state_.excused.value_or(state_.succeeded.value_or(*state_.first_watched));
    return cron_ ? cron_->next(from + clock_skew) : from + period_;
  }

  // A job that has reported its start must also end within `grace`, if the user has set that.
  Time deadline() const {
    const Time due = expected() + grace_.value_or(cron_ ? 5min : std::min<Duration>(period_ / 10, 1h));
    return state_.started && grace_ > 0s ? std::min(due, *state_.started + *grace_) : due;
  }

  Observation evaluate(Time now) const {
    if (state_.failure) {
      Finding finding{.summary = "The job reported a failure",
                      .headline = name_ + " has failed",
                      .detail = state_.failure_detail,
                      .command = state_.failure_command};
      if (!state_.failure->empty()) {
        finding.summary += ": " + *state_.failure;
        finding.cause = Cause{state_.failure_class, *state_.failure};
      }
      return {.verdict = Verdict::failing, .finding = finding, .severity = state_.failure_severity};
    }
    const auto last = state_.succeeded ? "the last success was at " + local_time(*state_.succeeded)
                                       : "none has come since " + local_time(*state_.first_watched);
    if (!state_.late) {
      return observed(Level::ok,
                      {fmt::format("The next ping is due at {}; {}", local_time(expected()), last)});
    }
    if (state_.started) {
      return observed(Level::critical, {.summary = fmt::format("The job started {} ago and has not ended",
                                                               human_duration(now - *state_.started)),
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

  HeartbeatState state_;
  HeartbeatState stored_;
  bool may_have_missed_ping_ = false;
  std::optional<Time> catching_up_until_;
  Task wake_;
  Loop::Handle timer_;
};

}  // namespace

checks::CheckPtr checks::heartbeat(const config::Section& section) {
  return std::make_shared<HeartbeatCheck>(section);
}

}  // namespace barkonce
