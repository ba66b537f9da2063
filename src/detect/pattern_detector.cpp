#include <fmt/format.h>

#include <algorithm>
#include <cstring>
#include <deque>
#include <map>

#include "barkonce/detect/detector.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "failure_interval.hpp"
#include "line.hpp"
#include "scanner.hpp"
#include "strings.hpp"

namespace barkonce {
namespace detect {
namespace {

constexpr std::size_t most_instances = 1000;
constexpr const char* other_instances = "(others)";  // Instances past the limit share this one.

// The matches of one instance.
struct Subject {
  std::deque<Time> times;  // The latest `count` matches that fit in a window, in order.
  FailureInterval failure;
  std::int64_t matches = 0;  // The number of matches in this failure.
  Time began;                // The time of the first of them.
  Reason reason;

  // The rest is not stored in a checkpoint.
  std::string line;  // The latest match. It is diagnosed only when a finding or a checkpoint needs it.
  int pattern = 0;
  bool updated = false;  // It has had a line since the last `conclude`.
  bool has_failed = false;
  Tally tally;
};
BARKONCE_STORED_AS(Subject, (times, "times"), (failure, "stretch"), (matches, "matches"), (began, "began"),
                   (reason, "reason"))

// It is called for every line that may match, so it looks at eight bytes at a time.
bool is_ascii(std::string_view text) {
  std::uint64_t bits = 0;
  for (std::uint64_t word = 0; text.size() >= sizeof word; text.remove_prefix(sizeof word)) {
    std::memcpy(&word, text.data(), sizeof word);
    bits |= word;
  }
  for (const unsigned char byte : text) bits |= byte;
  return (bits & 0x8080808080808080U) == 0;
}

int instance_group(const RE2& pattern) {
  const auto found = pattern.NamedCapturingGroups().find("instance");
  return found == pattern.NamedCapturingGroups().end() ? 0 : found->second;
}

// A long line is quoted from a little before its match, so that truncation does not remove the match.
std::string excerpt(const std::string& line, const RE2& pattern) {
  constexpr std::size_t before = 300;
  if (line.size() < 3 * before) return line;
  auto masked = mask_secrets(line);
  re2::StringPiece match;
  if (!pattern.Match(masked, 0, masked.size(), RE2::UNANCHORED, &match, 1)) return masked;
  const std::size_t at = match.data() - masked.data();
  return at < 2 * before ? masked
                         : "…" + masked.substr(std::min(masked.find_first_of(" ,", at - before), at));
}

// Clearing patterns come first, so that a line which matches both kinds clears.
std::vector<std::string> clearing_first(const MatchSettings& settings) {
  auto all = settings.clear_patterns;
  all.insert(all.end(), settings.patterns.begin(), settings.patterns.end());
  return all;
}

// An instance fails while `count` matches lie in one window or, with clearing patterns, until one of those
// matches.
class PatternDetector : public Detector {
 public:
  PatternDetector(MatchSettings settings, Causes causes)
      : settings_(std::move(settings)),
        causes_(std::move(causes)),
        scanner_(clearing_first(settings_), RE2::Quiet) {
    for (const auto& pattern : settings_.ignore) ignored_.emplace_back(pattern, RE2::Quiet);
    for (int index = 0; index < std::ssize(settings_.patterns) + std::ssize(settings_.clear_patterns);
         ++index) {
      const RE2& pattern = scanner_.pattern(index);
      pattern_info_.push_back(
          {instance_group(pattern), pattern.pattern().find_first_of(R"(\^$.|?*+()[]{})") == npos});
    }
    split_ = splits_by_instance(settings_.patterns);
  }

  void read(const Block& block) override {
    std::string repaired;
    scanner_.scan(block.text, [&](std::string_view line, std::span<const int> candidates) {
      const std::string_view text = is_ascii(line) ? line : repaired = valid_utf8(line);
      const auto found = std::ranges::find_if(candidates, [&](int index) { return matches(text, index); });
      if (found == candidates.end()) return;
      if (std::ranges::any_of(ignored_, [&](const RE2& ignored) { return RE2::PartialMatch(text, ignored); }))
        return;
      auto at = effective_time(block, line, stamp_of(block, line), horizon());
      if (!at) return;
      // A newly written line counts as recent, even if its stamp is old.
      if (block.timestamps.live()) at = std::max(*at, block.timestamps.last_poll());
      changed_ = true;
      *found < std::ssize(settings_.clear_patterns) ? clear(*found, *at) : count(text, *found, *at, block);
    });
  }

  void conclude(Time now, const std::optional<std::vector<std::string>>& open) override {
    auto wanted = open.value_or(std::vector<std::string>{});
    if (open && !split_) wanted.emplace_back();
    std::ranges::sort(wanted);
    for (const auto& instance : wanted) subjects_.try_emplace(instance);
    for (auto next = subjects_.begin(); next != subjects_.end();) {
      auto& [instance, subject] = *next;
      FailureInterval& failure = subject.failure;
      const bool required = std::ranges::binary_search(wanted, instance) || (open && failure.failing);
      const bool updated = std::exchange(subject.updated, false) || failure.unreported;
      if (updated || required) advance(instance, subject, now);
      if (required || (updated && (failure.failing || failure.last_reported)))
        failure.report(now, emitter(instance, subject));
      next = !updated && !required && idle(subject, now) ? subjects_.erase(next) : std::next(next);
    }
    if (!std::exchange(overflowed_, false)) overflowing_.clear();
  }

  void forget(const std::string& instance) override {
    const auto found = subjects_.find(instance);
    if (found == subjects_.end()) return;
    found->second.times.clear();
    found->second.failure.forget();
    changed_ = true;
  }

  void shift(Duration step) override {
    for (auto& [instance, subject] : subjects_) {
      for (Time& at : subject.times) at += step;
      subject.began += step;
      subject.failure.shift(step);
    }
    changed_ = true;
  }

  std::vector<Observation> take() override { return std::exchange(observations_, {}); }

  std::optional<Time> next_change() const override { return soonest_end(subjects_); }

  Duration horizon() const override { return settings_.window; }
  bool changed() const override { return changed_; }

  std::string save() override {
    changed_ = false;
    for (auto& [instance, subject] : subjects_) diagnose(subject);
    return dump(subjects_);
  }

  void restore(std::string_view saved) override {
    Json::parse(saved).get_to(subjects_);
    // The settings may have changed.
    for (auto& [instance, subject] : subjects_) {
      while (subject.times.size() > settings_.count) subject.times.pop_front();
      if (!subject.times.empty()) subject.failure.until = until(subject);
    }
  }

  std::vector<Tally> tallies() const override {
    std::vector<Tally> all;
    for (const auto& [instance, subject] : subjects_) all.emplace_back(subject.tally).instance = instance;
    return all;
  }

  std::optional<std::string> overflow() const override {
    if (overflowing_.empty()) return std::nullopt;
    return fmt::format("more than {} instances match, and the rest share the alert {}; the latest: {}",
                       most_instances, other_instances, fmt::join(overflowing_, ", "));
  }

 private:
  using Subjects = std::map<std::string, Subject, std::less<>>;
  struct PatternInfo {
    int group;     // The number of the group named `instance`, or 0.
    bool literal;  // The pattern is plain text, which is found faster without RE2.
  };

  bool matches(std::string_view text, int index) {
    const auto& [group, literal] = pattern_info_[index];
    const int wanted = group > 0 ? group + 1 : 0;
    captured_.resize(wanted);
    matched_ = text;
    if (literal) return has(text, scanner_.pattern(index).pattern());
    return scanner_.pattern(index).Match(text, 0, text.size(), RE2::UNANCHORED, captured_.data(), wanted);
  }

  std::string_view capture() const {
    return captured_.empty() ? std::string_view() : std::string_view(captured_.back());
  }

  std::string captured_instance() const {
    return holds_secret(matched_, capture()) ? alias_of(capture()) : sanitized(capture(), 200);
  }

  bool idle(const Subject& subject, Time now) const {
    return !subject.failure.failing &&
           (subject.times.empty() || subject.times.back() + settings_.window <= now);
  }

  Subjects::value_type& subject_for(Time at, bool live) {
    auto found = subjects_.find(capture());
    if (found == subjects_.end()) {
      const std::string instance = captured_instance();
      if (subjects_.size() >= most_instances && !subjects_.contains(instance)) make_room(at, live);
      const bool fits = subjects_.size() < most_instances || subjects_.contains(instance);
      if (!fits) record_overflow(instance);
      found = subjects_.try_emplace(fits ? instance : other_instances).first;
    }
    return *found;
  }

  // The shared alert may be firing already, so the new instances are named in `overflow`.
  void record_overflow(const std::string& instance) {
    constexpr std::size_t most_named = 5;
    overflowed_ = true;
    if (std::ranges::count(overflowing_, instance) > 0) return;
    if (overflowing_.size() == most_named) overflowing_.pop_front();
    overflowing_.push_back(instance);
  }

  void make_room(Time at, bool live) {
    // After a search that freed nothing, the next one waits for many more refusals.
    if (refused_++ % most_instances != 0) return;
    for (auto& [instance, subject] : subjects_) advance(instance, subject, at);
    std::erase_if(subjects_,
                  [&](const auto& one) { return idle(one.second, at) && (live || !one.second.has_failed); });
    if (subjects_.size() < most_instances) refused_ = 0;
  }

  std::optional<Time> until(const Subject& subject) const {
    return settings_.clear_patterns.empty() ? std::optional(subject.times.front() + settings_.window)
                                            : std::nullopt;
  }

  void count(std::string_view text, int pattern, Time at, const Block& block) {
    auto& [instance, subject] = subject_for(at, block.timestamps.live());
    advance(instance, subject, at);
    auto& times = subject.times;
    // After the clock steps back, the matches that were counted lie in the future.
    if (!subject.failure.failing && !times.empty() && at + settings_.window < times.front()) times.clear();
    times.insert(times.empty() || times.back() <= at ? times.end() : std::ranges::upper_bound(times, at), at);
    while (times.size() > settings_.count || times.back() - times.front() >= settings_.window)
      times.pop_front();
    subject.tally.include(at);
    ++subject.tally.count;
    subject.line = text;
    subject.pattern = pattern;
    subject.updated = true;
    ++subject.matches;
    if (times.size() < settings_.count) return;
    subject.failure.until = until(subject);
    if (subject.failure.failing) {
      if (subject.failure.unreported && !block.backlog)
        subject.failure.report(at, emitter(instance, subject));
      return;
    }
    subject.matches = std::ssize(times);
    subject.began = times.front();
    subject.has_failed = true;
    subject.failure.begin(times.back(), block.backlog, emitter(instance, subject));
  }

  void clear(int pattern, Time at) {
    const auto clear_one = [&](const std::string& instance, Subject& subject) {
      if (!subject.times.empty() && subject.times.back() > at + 1s)
        return;  // The line is from an older file.
      subject.times.clear();
      subject.updated = true;
      if (subject.failure.failing) subject.failure.end(at, emitter(instance, subject));
    };
    if (pattern_info_[pattern].group == 0 || !split_) {
      for (auto& [instance, subject] : subjects_) clear_one(instance, subject);
    } else {
      // The failing line may have shown the instance to be a secret, although this line does not.
      for (const auto& name : {sanitized(capture(), 200), alias_of(capture())}) {
        if (const auto found = subjects_.find(name); found != subjects_.end())
          clear_one(found->first, found->second);
      }
    }
  }

  void advance(const std::string& instance, Subject& subject, Time at) {
    if (!subject.failure.over_by(at)) return;
    changed_ = true;
    subject.failure.end(*subject.failure.until, emitter(instance, subject));
  }

  void diagnose(Subject& subject) const {
    if (subject.line.empty()) return;
    const auto line = excerpt(std::exchange(subject.line, {}), scanner_.pattern(subject.pattern));
    subject.reason = Reason(causes_.explain(line));
  }

  Finding finding(const std::string& instance, Subject& subject) const {
    diagnose(subject);
    const auto title = instance.empty() ? settings_.name : fmt::format("{} ({})", settings_.name, instance);
    auto lines = counted(subject.matches, "matching line");
    if (subject.matches > 1 && !subject.times.empty()) {
      lines += " in " + human_duration(span_of(subject.began, subject.times.back()));
    }
    return {.summary = fmt::format("{}: {}", title, lines),
            .headline = title + " was seen in the log",
            .detail = std::string(trim(fmt::format("{}. {}", lines, subject.reason.advice))),
            .cause = subject.reason.cause()};
  }

  FailureInterval::Emit emitter(const std::string& instance, Subject& subject) {
    return [this, &instance, &subject](Verdict verdict, Time at) {
      observations_.push_back({.instance = instance,
                               .verdict = verdict,
                               .finding = verdict == Verdict::failing
                                              ? finding(instance, subject)
                                              : Finding{.summary = "no recent matches"},
                               .at = at});
    };
  }

  MatchSettings settings_;
  Causes causes_;
  Scanner scanner_;
  std::deque<RE2> ignored_;
  std::vector<PatternInfo> pattern_info_;
  bool split_ = false;
  std::vector<re2::StringPiece> captured_;
  std::string_view matched_;  // The line that `captured_` points into.
  Subjects subjects_;
  std::size_t refused_ = 0;
  std::deque<std::string> overflowing_;  // The latest instances past the limit.
  bool overflowed_ = false;              // There was such an instance since the last `conclude`.
  std::vector<Observation> observations_;
  bool changed_ = false;
};

}  // namespace
}  // namespace detect

std::unique_ptr<Detector> detect_matches(MatchSettings settings, Causes causes) {
  return std::make_unique<detect::PatternDetector>(std::move(settings), std::move(causes));
}

bool splits_by_instance(const std::vector<std::string>& patterns) {
  return std::ranges::any_of(patterns, [](const std::string& pattern) {
    return pattern.find("<instance>") != std::string::npos &&
           detect::instance_group(RE2(pattern, RE2::Quiet)) > 0;
  });
}

}  // namespace barkonce
