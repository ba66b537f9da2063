#include "chain.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/system/loop.hpp"
#include "runner.hpp"

namespace barkonce {
namespace {

constexpr std::size_t output_examined = 64 << 10;

class ChainRunner {
 public:
  ChainRunner(const Job& job, const BreakerUpdate& update_breaker)
      : job_(job),
        update_breaker_(update_breaker),
        runner_(job.retry.attempts > 1 || job.values.size() > 1) {}

  ChainResult run() {
    for (const auto& value : job_.values.empty() ? std::vector<std::string>(1) : job_.values) {
      const Retry last = try_value(value);
      if ((last != Retry::transient && last != Retry::request) || result_.cut_off ||
          runner_.stop_signal() != 0)
        break;
    }
    if (result_.status != 0 && runner_.stop_signal() == SIGINT) result_.observation.reset();
    return std::move(result_);
  }

 private:
  // Returns the class of the last failure, or `none` after a success.
  Retry try_value(const std::string& value) {
    for (int tries = 1; breaker_allows(value); ++tries) {
      const Retry retry = attempt(value);
      update_breaker_(value, [&](Breaker& breaker) {
        if (retry == Retry::transient || retry == Retry::account) {
          if (probing_) breaker.open_until.reset();
          breaker.fail(job_.breaker, wall_time());
        } else {
          breaker = {};
        }
      });
      const bool may_repeat = !result_.cut_off && (job_.retry_timeout || !timed_out_);
      if (retry != Retry::transient || tries >= job_.retry.attempts || !may_repeat) return retry;
      const Duration wait = backoff(job_.retry, tries, random_jitter());
      print_notice(
          fmt::format("{} failed, but that can heal; trying again in {}", job_.name, human_duration(wait)));
      runner_.sleep(wait);
      if (const int signal = runner_.stop_signal(); signal != 0) {
        result_.signal = signal;
        break;
      }
    }
    return Retry::transient;
  }

  // When a cooldown is over, one process tries the job while the breaker stays open for the others.
  bool breaker_allows(const std::string& value) {
    std::optional<Duration> wait;
    const Time now = wall_time();
    update_breaker_(value, [&](Breaker& breaker) {
      // A time further ahead than any cooldown means that the clock went back.
      probing_ = breaker.open_until &&
                 (*breaker.open_until <= now || *breaker.open_until > now + job_.breaker.max_cooldown);
      wait = breaker.open_until && !probing_ ? std::optional(*breaker.open_until - now) : std::nullopt;
      if (probing_) breaker.open_until = now + job_.breaker.cooldown;
    });
    if (!wait) return true;

    const std::string message = fmt::format("not run{}: it keeps failing, so its breaker is open for {} more",
                                            with_value(value), human_duration(*wait));
    print_notice(job_.name + " " + message);
    result_.attempts.push_back({sanitized(value), now, Result::transient, 0, sanitized(message)});
    if (!result_.observation) fail(1, message, {.cause = {CauseClass::transient}});
    return false;
  }

  Retry attempt(const std::string& value) {
    auto arguments = job_.arguments;
    if (!job_.values.empty()) {
      for (auto& argument : arguments) argument = replace_all(std::move(argument), "{}", value);
    }
    const Time began = wall_time();
    auto [exit, output] = runner_.run(std::move(arguments), job_.timeout);
    const std::string_view printed = output.view();
    if (exit.succeeded() && (has_expected(printed) || has_expected(exit.errors))) {
      result_ = {{.output = std::move(output), .observation = Observation{}}};
      return Retry::none;
    }

    // The output of a failed attempt must not reach a pipeline, but a person will want to read it.
    write_all(STDERR_FILENO, printed);
    if (!printed.empty() && !printed.ends_with('\n')) write_all(STDERR_FILENO, "\n");
    const std::string tail = masked_tail(printed, output_examined);
    Diagnosis diagnosis = job_.causes.diagnose(tail + '\n' + exit.errors,
                                               exit.timed_out ? std::nullopt : std::optional(exit.status));
    std::string message = describe(exit);
    if (exit.succeeded()) {
      message = fmt::format("exit 0, but its output lacks /{}/", *job_.expect);
      print_notice(job_.name + ": " + message);
      diagnosis.retry = Retry::none;
    } else if (exit.timed_out) {
      message += " after " + human_duration(*job_.timeout);
      // A job that prints a known cause and then hangs keeps that cause.
      if (diagnosis.cause.kind == CauseClass::unknown)
        diagnosis = {.cause = {CauseClass::transient, message}};
      if (diagnosis.retry != Retry::account) diagnosis.retry = Retry::transient;
    }
    timed_out_ = exit.timed_out;
    // The last line of standard error is the best guess at the cause, even if it matches no rule.
    if (diagnosis.cause.line.empty()) diagnosis.cause.line = sanitized_last_line(exit.errors);
    if (runner_.stop_signal() != 0 || exit.signal != 0) diagnosis.retry = Retry::none;

    result_.signal = exit.signal;
    result_.cut_off = !job_.key.empty() && (exit.timed_out || exit.signal != 0 || runner_.stop_signal() != 0);
    result_.attempts.push_back({sanitized(value), began, named<Result>(name_of(diagnosis.retry)), exit.status,
                                sanitized(diagnosis.cause.line.empty() ? message : diagnosis.cause.line)});
    fail(exit.succeeded() ? 1 : exit.status, fmt::format("failed{}: {}", with_value(value), message),
         diagnosis);
    return diagnosis.retry;
  }

  bool has_expected(std::string_view output) const {
    return !job_.expect ||
           RE2::PartialMatch({output.data(), output.size()}, RE2("(?m)" + *job_.expect, RE2::Quiet));
  }

  void fail(int status, const std::string& message, const Diagnosis& diagnosis) {
    const auto tries = std::ssize(result_.attempts);
    Finding finding{.summary = fmt::format("{} {}{}", job_.name, message,
                                           tries > 1 ? fmt::format(" ({} attempts)", tries) : ""),
                    .headline = job_.name + " failed",
                    .cause = diagnosis.cause};
    finding.detail = trim(finding.summary + ". " + diagnosis.advice);
    result_.status = status;
    result_.observation = {.verdict = Verdict::failing, .finding = std::move(finding)};
  }

  static std::string with_value(const std::string& value) { return value.empty() ? "" : " with " + value; }

  const Job& job_;
  const BreakerUpdate& update_breaker_;
  JobRunner runner_;
  ChainResult result_;
  bool probing_ = false;
  bool timed_out_ = false;  // Whether the latest attempt timed out.
};

}  // namespace

void print_notice(std::string_view text) {
  write_all(STDERR_FILENO, fmt::format("barkonce: {}\n", sanitized(text)));
}

ChainResult run_chain(const Job& job, const BreakerUpdate& update_breaker) {
  return ChainRunner(job, update_breaker).run();
}

}  // namespace barkonce
