#include <fmt/format.h>

#include <algorithm>
#include <deque>
#include <map>

#include "barkonce/detect/detector.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "bytes.hpp"
#include "line.hpp"
#include "overflow.hpp"
#include "scanner.hpp"
#include "stretch.hpp"
#include "words.hpp"

namespace barkonce {
namespace detect {
namespace {

struct Subject {
  std::deque<Time> times;  // Of the latest `count` matches that fit in a window, in order.
  Stretch stretch;
  std::int64_t matches = 0;  // In this stretch.
  Time began;                // The first of them.
  Reason reason;

  std::string line;  // The latest match as it was read, until a finding needs it.
  int pattern = 0;
  bool heard = false;
  bool has_failed = false;
  Tally tally;
};
BARKONCE_STORED(Subject, times, stretch, matches, began, reason)

int instance_group(const RE2& pattern) {
  const auto found = pattern.NamedCapturingGroups().find("instance");
  return found == pattern.NamedCapturingGroups().end() ? 0 : found->second;
}

// A long line is quoted from a little before its match, which could else be cut off.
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

class Matches : public Detector {
 public:
  explicit Matches(MatchSettings settings)
      : settings_(std::move(settings)), scanner_(clearing_first(settings_), RE2::Quiet) {
    for (const auto& pattern : settings_.ignore) ignored_.emplace_back(pattern, RE2::Quiet);
    for (int index = 0; index < std::ssize(settings_.patterns) + std::ssize(settings_.clear_patterns);
         ++index) {
      const RE2& pattern = scanner_.pattern(index);
      shapes_.push_back(
          {instance_group(pattern), pattern.pattern().find_first_of(R"(\^$.|?*+()[]{})") == npos});
    }
    split_ = splits_by_instance(settings_.patterns);
  }

  void read(const Block& block) override {
    constexpr std::size_t ahead = 2048;  // Where most lines are hit, one look serves many.
    std::size_t ascii_until = 0;
    std::string mended;
    scanner_.scan(block.text, [&](std::string_view line, std::span<const int> candidates) {
      const std::size_t start = line.data() - block.text.data();
      const auto end = start + line.size();
      if (ascii_until < end)
        ascii_until = start + ascii_length(block.text.substr(start, line.size() + ahead));
      const std::string_view text = ascii_until >= end ? line : mended = valid_utf8(line);
      const auto found = std::ranges::find_if(candidates, [&](int index) { return matches(text, index); });
      if (found == candidates.end()) return;
      if (std::ranges::any_of(ignored_, [&](const RE2& ignored) { return RE2::PartialMatch(text, ignored); }))
        return;
      auto at = judged_at(block, line, stamp_of(block, line), horizon());
      if (!at) return;
      // A line that is new is news, even if the gaps between the stamps put it long ago.
      if (block.calendar.live()) at = std::max(*at, block.calendar.last_look());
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
      const bool asked = std::ranges::binary_search(wanted, instance) || (open && subject.stretch.failing);
      const bool heard = std::exchange(subject.heard, false) || subject.stretch.unsaid;
      if (heard || asked) advance(instance, subject, now);
      if (asked || (heard && (subject.stretch.failing || subject.stretch.said))) {
        subject.stretch.repeat(now, sayer(instance, subject));
      }
      next = !heard && !asked && idle(subject, now) ? subjects_.erase(next) : std::next(next);
    }
    latest_ = nullptr;
    overflow_.end_read();
  }

  void forget(const std::string& instance) override {
    const auto found = subjects_.find(instance);
    if (found == subjects_.end()) return;
    found->second.times.clear();
    found->second.stretch.forget();
    changed_ = true;
  }

  void shift(Duration step) override {
    for (auto& [instance, subject] : subjects_) {
      for (Time& at : subject.times) at += step;
      subject.began += step;
      subject.stretch.shift(step);
    }
    changed_ = true;
  }

  std::vector<Observation> take() override { return std::exchange(observations_, {}); }

  std::optional<Time> next_change() const override { return soonest_end(subjects_); }

  Duration horizon() const override { return settings_.window; }
  bool changed() const override { return changed_; }

  std::string save() override {
    changed_ = false;
    for (auto& [instance, subject] : subjects_) quote(subject);
    return dump(subjects_);
  }

  void restore(std::string_view saved) override {
    Json::parse(saved).get_to(subjects_);
    // The settings may have changed.
    for (auto& [instance, subject] : subjects_) {
      while (subject.times.size() > settings_.count) subject.times.pop_front();
      if (!subject.times.empty()) subject.stretch.until = until(subject);
    }
  }

  std::vector<Tally> tallies() const override {
    std::vector<Tally> all;
    for (const auto& [instance, subject] : subjects_) all.emplace_back(subject.tally).instance = instance;
    return all;
  }

  std::optional<std::string> overflow() const override { return overflow_.news(); }

 private:
  using Subjects = std::map<std::string, Subject, std::less<>>;
  struct Shape {
    int group;     // Of `instance`, or 0.
    bool literal;  // It is plain text, which is found sooner without RE2.
  };

  bool matches(std::string_view text, int index) {
    const auto& [group, literal] = shapes_[index];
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
    return holds_secret(matched_, capture()) ? alias_of(capture()) : quotable(capture(), 200);
  }

  bool idle(const Subject& subject, Time now) const {
    return !subject.stretch.failing &&
           (subject.times.empty() || subject.times.back() + settings_.window <= now);
  }

  Subjects::value_type& subject_for(Time at, bool live) {
    if (latest_ != nullptr && latest_->first == capture()) return *latest_;
    auto found = subjects_.find(capture());
    if (found == subjects_.end()) {
      const std::string instance = captured_instance();
      if (subjects_.size() >= most_instances && !subjects_.contains(instance)) make_room(at, live);
      const bool fits = subjects_.size() < most_instances || subjects_.contains(instance);
      if (!fits) overflow_.add(instance);
      found = subjects_.try_emplace(fits ? instance : other_instances).first;
    }
    return *(latest_ = &*found);
  }

  void make_room(Time at, bool live) {
    // Once it has found none, going through them all is worth it only now and then.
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
    auto& [instance, subject] = subject_for(at, block.calendar.live());
    advance(instance, subject, at);
    auto& times = subject.times;
    // After a step back of the clock, what was counted lies in the future.
    if (!subject.stretch.failing && !times.empty() && at + settings_.window < times.front()) times.clear();
    times.insert(times.empty() || times.back() <= at ? times.end() : std::ranges::upper_bound(times, at), at);
    while (times.size() > settings_.count || times.back() - times.front() >= settings_.window)
      times.pop_front();
    subject.tally.include(at);
    ++subject.tally.count;
    subject.line = text;
    subject.pattern = pattern;
    subject.heard = true;
    ++subject.matches;
    if (times.size() < settings_.count) return;
    subject.stretch.until = until(subject);
    if (subject.stretch.failing) {
      if (subject.stretch.unsaid && !block.backlog) subject.stretch.repeat(at, sayer(instance, subject));
      return;
    }
    subject.matches = std::ssize(times);
    subject.began = times.front();
    subject.has_failed = true;
    subject.stretch.begin(times.back(), block.backlog, sayer(instance, subject));
  }

  void clear(int pattern, Time at) {
    const auto one = [&](const std::string& instance, Subject& subject) {
      if (!subject.times.empty() && subject.times.back() > at + 1s) return;  // It is from an older file.
      subject.times.clear();
      subject.heard = true;
      if (subject.stretch.failing) subject.stretch.end(at, sayer(instance, subject));
    };
    if (shapes_[pattern].group == 0 || !split_) {
      for (auto& [instance, subject] : subjects_) one(instance, subject);
    } else {
      // The line that failed may have shown the instance to be a secret, and this one not.
      for (const auto& name : {quotable(capture(), 200), alias_of(capture())}) {
        if (const auto found = subjects_.find(name); found != subjects_.end())
          one(found->first, found->second);
      }
    }
  }

  void advance(const std::string& instance, Subject& subject, Time at) {
    if (!subject.stretch.over_by(at)) return;
    changed_ = true;
    subject.stretch.end(*subject.stretch.until, sayer(instance, subject));
  }

  void quote(Subject& subject) const {
    if (subject.line.empty()) return;
    const auto line = excerpt(std::exchange(subject.line, {}), scanner_.pattern(subject.pattern));
    subject.reason = Reason(settings_.causes.explain(line));
  }

  Finding finding(const std::string& instance, Subject& subject) const {
    quote(subject);
    const auto whose = instance.empty() ? settings_.name : fmt::format("{} ({})", settings_.name, instance);
    auto lines = counted(subject.matches, "matching line");
    if (subject.matches > 1 && !subject.times.empty()) {
      lines += " in " + spoken(span_of(subject.began, subject.times.back()));
    }
    return {.summary = fmt::format("{}: {}", whose, lines),
            .headline = whose + " was seen in the log",
            .detail = std::string(trim(fmt::format("{}. {}", lines, subject.reason.advice))),
            .cause = subject.reason.cause()};
  }

  Stretch::Say sayer(const std::string& instance, Subject& subject) {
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
  Scanner scanner_;
  std::deque<RE2> ignored_;
  std::vector<Shape> shapes_;  // Of each pattern.
  bool split_ = false;
  std::vector<re2::StringPiece> captured_;
  std::string_view matched_;  // The line that they lie in.
  Subjects subjects_;
  Subjects::value_type* latest_ = nullptr;
  std::size_t refused_ = 0;
  Overflow overflow_;
  std::vector<Observation> observations_;
  bool changed_ = false;
};

}  // namespace
}  // namespace detect

std::unique_ptr<Detector> detect_matches(MatchSettings settings) {
  return std::make_unique<detect::Matches>(std::move(settings));
}

bool splits_by_instance(const std::vector<std::string>& patterns) {
  return std::ranges::any_of(patterns, [](const std::string& pattern) {
    return pattern.find("<instance>") != std::string::npos &&
           detect::instance_group(RE2(pattern, RE2::Quiet)) > 0;
  });
}

}  // namespace barkonce
