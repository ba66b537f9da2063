#include "barkonce/detect/causes.hpp"

#include <re2/re2.h>

#include <algorithm>
#include <csignal>

#include "barkonce/detect/block.hpp"
#include "barkonce/model/json.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "cause_rules.hpp"

namespace barkonce {
namespace {

using detect::Classification;
using detect::LineTraits;
using detect::Specificity;

constexpr std::size_t lines_read = 400;
constexpr std::size_t bytes_read = 4000;  // The limit for one line.
constexpr int failure_span = 15;          // One failure may spread over this many lines, not counting frames.

// This many ordinary lines after an error show that the program went on. A low-level line counts as three.
constexpr int most_ordinary = 12;

struct OutputLine {
  std::string text;
  LineTraits traits;
  std::size_t index = 0;  // Its position among the lines of the output.
};

// Undoes rsyslog's and JSON's escapes, and drops colours.
std::string plain_text(std::string_view line) {
  static const RE2 colour(R"((\x1b|#033|\\u001b|\\x1b)\[[0-9;]*[A-Za-z])", RE2::Latin1);
  std::string storage;
  std::string head;
  if (line.size() > bytes_read) line = head = masked_part(line, line.substr(0, bytes_read));
  std::string text(with_plain_spaces(line, storage));
  if (text.ends_with('\r')) text.pop_back();
  if (text.find('[') != std::string::npos) RE2::GlobalReplace(&text, colour, "");
  if (text.find("#01") != std::string::npos) {
    text = replace_all(replace_all(replace_all(text, "#011", "\t"), "#012", " "), "#015", "");
  }
  if (text.starts_with('{') && text.find("\\u") != std::string::npos) {
    if (const auto json = parse_json(text); json.is_object()) return dump(json);
  }
  return text;
}

std::optional<Classification> classify_by_user_rules(std::string_view line,
                                                     const std::vector<Causes::CompiledRule>& rules) {
  for (const auto& [pattern, rule] : rules) {
    if (!RE2::PartialMatch(valid_utf8(line), *pattern)) continue;
    const auto retry = rule.kind == CauseClass::transient ? Retry::transient : Retry::none;
    return Classification{rule.kind, retry, Specificity::decisive, rule.advice};
  }
  return std::nullopt;
}

OutputLine read_output_line(std::string_view line, const std::vector<Causes::CompiledRule>& rules) {
  OutputLine output{plain_text(line)};
  const auto classification = classify_by_user_rules(output.text, rules);
  output.traits = classification
                      ? LineTraits{.classification = classification, .by_user_rule = true, .failure = true}
                      : detect::classify_line(output.text);
  return output;
}

Diagnosis make_diagnosis(std::string_view line, const std::optional<Classification>& classification) {
  const auto known = classification.value_or(Classification{});
  return {{known.kind, sanitized(trim(line))}, std::string(known.advice), known.retry};
}

// Masks a line in its context, which may show that it is a secret: a YAML value, or a line of a PEM block.
std::string masked_among(std::span<const std::string_view> lines, const OutputLine& output) {
  constexpr std::size_t neighbours = 3;
  std::string whole;
  for (auto index = output.index - std::min(output.index, neighbours); index < output.index; ++index)
    whole += plain_text(lines[index]) + '\n';
  const auto start = whole.size();
  whole += output.text;
  return masked_part(whole, std::string_view(whole).substr(start));
}

// A program that these signals kill prints nothing about it, so an earlier error is probably unrelated.
bool killed_abruptly(std::optional<int> status) {
  constexpr std::array signals{SIGSEGV, SIGBUS, SIGILL, SIGFPE, SIGKILL};
  return status && std::ranges::count(signals, *status - 128) > 0;
}

// Python prints a line of source under each frame, and Node one above a caret.
bool is_source(std::span<const std::string_view> lines, std::size_t index) {
  if (index > 0 && trim(lines[index - 1]).starts_with("File \"") && lines[index].starts_with(' '))
    return true;
  const auto next = index + 1 < lines.size() ? trim(lines[index + 1]) : "";
  return !next.empty() && next.find_first_not_of("^~") == std::string_view::npos;
}

// Whether `earlier` states the cause of the same failure better than `later`.
bool explains(const LineTraits& earlier, const LineTraits& later) {
  const Classification& first = *earlier.classification;
  const Classification& last = *later.classification;
  if (last.specificity == Specificity::vague) return first.specificity != Specificity::vague;
  if (first.specificity == Specificity::decisive && last.specificity == Specificity::status) {
    return !earlier.fatal || first.kind == last.kind;  // It is the reply's body, not another error.
  }
  if (!later.detail) return false;
  return first.specificity > last.specificity ||
         (first.kind == last.kind && first.retry == last.retry && !earlier.detail);
}

// Takes a program's output from its last line backwards. `take` returns false once the lines no longer belong
// to the failure.
class CauseSearch {
 public:
  explicit CauseSearch(bool killed) : killed_(killed) {}

  bool take(OutputLine output) {
    const LineTraits& line = output.traits;
    if (line.frame) return true;
    ++distance_;
    if (line.chained) after_bug_ = false;
    if (best_ && distance_ > failure_span) return false;
    if (can_be_cause(line)) return take_classified(std::move(output));
    if ((line.failure || line.bug) && !line.low_level && !line.harmless && !line.detail) {
      take_unclassified(std::move(output));
      return true;
    }
    if (line.shutdown || line.detail) return true;
    if (!output.text.starts_with(' ') && !output.text.starts_with('\t') && output.text.size() > 3)
      ordinary_ += line.low_level ? 3 : 1;
    return (!line.progress || line.hint) && ordinary_ < most_ordinary;
  }

  const std::optional<OutputLine>& found() const { return best_ ? best_ : unclassified_; }

 private:
  bool can_be_cause(const LineTraits& line) const {
    if (!line.classification || after_bug_ || (line.harmless && !line.fatal)) return false;
    if (killed_)
      return line.by_user_rule || (line.classification->kind == CauseClass::resource && !line.low_level);
    if (!line.low_level) return line.failure || ordinary_ < most_ordinary / 3;
    // A warning is the cause only if the program gave up right after it.
    const bool lasting =
        line.classification->retry != Retry::none || line.classification->kind != CauseClass::permanent;
    return !best_ && lasting && (saw_error_ ? distance_ <= 2 : line.shutdown && line.failure);
  }

  bool take_classified(OutputLine output) {
    // curl names the status on a line of its own, and words in the reply's body do not overrule it.
    const bool by_curl = best_ && output.text.starts_with("curl: (22)") &&
                         best_->traits.classification->specificity < Specificity::status;
    if (!best_) distance_ = 0;
    if (!best_ || by_curl || explains(output.traits, best_->traits)) best_ = std::move(output);
    return true;
  }

  void take_unclassified(OutputLine output) {
    const LineTraits& line = output.traits;
    if (best_ || after_bug_ || killed_) return;
    saw_error_ = true;
    distance_ = 0;
    after_bug_ = line.bug;
    const auto weight = [](const LineTraits& one) {
      return one.shutdown && !one.bug ? 0 : 1 + one.fatal + one.bug;
    };
    output.traits.classification.reset();
    if (!unclassified_ || weight(line) > weight(unclassified_->traits)) unclassified_ = std::move(output);
  }

  bool killed_;
  bool saw_error_ = false;
  bool after_bug_ = false;
  int distance_ = 0;
  int ordinary_ = 0;
  std::optional<OutputLine> best_;
  std::optional<OutputLine> unclassified_;
};

}  // namespace

Causes::Causes(const std::vector<CauseRule>& rules) {
  for (const auto& rule : rules)
    user_rules_.push_back({std::make_shared<RE2>(rule.pattern, RE2::Quiet), rule});
}

Diagnosis Causes::diagnose(std::string_view output, std::optional<int> status) const {
  constexpr std::size_t tail = 256 << 10;
  const std::string end = masked_tail(output, tail);
  return diagnose(split(end, '\n'), status);
}

Diagnosis Causes::diagnose(std::span<const std::string_view> lines, std::optional<int> status) const {
  lines = lines.last(std::min(lines.size(), lines_read));
  CauseSearch search(killed_abruptly(status));
  for (auto index = lines.size(); index-- > 0;) {
    if (trim(lines[index]).empty() || is_source(lines, index)) continue;
    OutputLine output = read_output_line(lines[index], user_rules_);
    output.index = index;
    if (!search.take(std::move(output))) break;
  }
  const auto& found = search.found();
  auto classification = found ? found->traits.classification : std::nullopt;
  if (!classification && status) classification = detect::classify_exit(*status);
  return make_diagnosis(found ? masked_among(lines, *found) : "", classification);
}

Diagnosis Causes::explain(std::string_view line) const {
  const auto output = read_output_line(line, user_rules_);
  return make_diagnosis(output.text, output.traits.classification);
}

std::optional<Diagnosis> Causes::by_user_rule(std::string_view line) const {
  const auto classification = classify_by_user_rules(line, user_rules_);
  return classification ? std::optional(make_diagnosis(line, classification)) : std::nullopt;
}

std::optional<std::string> pattern_problem(const std::string& pattern) {
  const RE2 compiled(pattern, RE2::Quiet);
  return compiled.ok() ? std::nullopt : std::optional(compiled.error());
}

}  // namespace barkonce
