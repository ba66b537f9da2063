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

using detect::Firmness;
using detect::Meaning;
using detect::Reading;

constexpr std::size_t lines_read = 400;
constexpr std::size_t bytes_read = 4000;  // Of one line.
constexpr int reach = 15;                 // How many lines, frames aside, one failure may spread over.

// Lines after an error that show the program to have gone on; one at a level counts thrice.
constexpr int most_ordinary = 12;

struct Said {
  std::string text;
  Reading reading;
  std::size_t index = 0;  // Among the lines of the output.
};

// Undoes rsyslog's and JSON's escapes, and drops colours.
std::string plain_text(std::string_view line) {
  static const RE2 colour(R"((\x1b|#033|\\u001b|\\x1b)\[[0-9;]*[A-Za-z])", RE2::Latin1);
  std::string room;
  std::string head;
  if (line.size() > bytes_read) line = head = masked_part(line, line.substr(0, bytes_read));
  std::string text(with_plain_spaces(line, room));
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

std::optional<Meaning> own_meaning(std::string_view line, const std::vector<Causes::Own>& own) {
  for (const auto& [pattern, rule] : own) {
    if (!RE2::PartialMatch(valid_utf8(line), *pattern)) continue;
    const auto retry = rule.kind == CauseClass::transient ? Retry::transient : Retry::none;
    return Meaning{rule.kind, retry, Firmness::decisive, rule.advice};
  }
  return std::nullopt;
}

Said read(std::string_view line, const std::vector<Causes::Own>& own) {
  Said said{plain_text(line)};
  const auto meaning = own_meaning(said.text, own);
  said.reading = meaning ? Reading{.meaning = meaning, .users_own = true, .failure = true}
                         : detect::read_output(said.text);
  return said;
}

Diagnosis told(std::string_view line, const std::optional<Meaning>& meaning) {
  const auto known = meaning.value_or(Meaning{});
  return {{known.kind, quotable(trim(line))}, std::string(known.advice), known.retry};
}

// The lines before it may show that it is a secret: a value of YAML, say, or a line of a PEM block.
std::string masked_among(std::span<const std::string_view> lines, const Said& said) {
  constexpr std::size_t neighbours = 3;
  std::string whole;
  for (auto index = said.index - std::min(said.index, neighbours); index < said.index; ++index)
    whole += plain_text(lines[index]) + '\n';
  const auto start = whole.size();
  whole += said.text;
  return masked_part(whole, std::string_view(whole).substr(start));
}

// A program that is struck down has no last words, so an error before that is most likely unrelated.
bool struck_down(std::optional<int> status) {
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

// Whether `earlier` says better what `later` says.
bool explains(const Reading& earlier, const Reading& later) {
  const Meaning& first = *earlier.meaning;
  const Meaning& last = *later.meaning;
  if (last.firmness == Firmness::vague) return first.firmness != Firmness::vague;
  if (first.firmness == Firmness::decisive && last.firmness == Firmness::status) {
    return !earlier.fatal || first.kind == last.kind;  // The body of the reply, not an error of its own.
  }
  if (!later.detail) return false;
  return first.firmness > last.firmness ||
         (first.kind == last.kind && first.retry == last.retry && !earlier.detail);
}

// Goes through a program's output from its end, for as long as the lines belong to its failure.
class Search {
 public:
  explicit Search(bool struck) : struck_(struck) {}

  bool take(Said said) {
    const Reading& line = said.reading;
    if (line.frame) return true;
    ++distance_;
    if (line.chained) after_bug_ = false;
    if (best_ && distance_ > reach) return false;
    if (counts(line)) return take_known(std::move(said));
    if ((line.failure || line.bug) && !line.mild && !line.harmless && !line.detail) {
      take_unknown(std::move(said));
      return true;
    }
    if (line.farewell || line.detail) return true;
    if (!said.text.starts_with(' ') && !said.text.starts_with('\t') && said.text.size() > 3)
      ordinary_ += line.mild ? 3 : 1;
    return (!line.progress || line.hint) && ordinary_ < most_ordinary;
  }

  const std::optional<Said>& found() const { return best_ ? best_ : unknown_; }

 private:
  bool counts(const Reading& line) const {
    if (!line.meaning || after_bug_ || (line.harmless && !line.fatal)) return false;
    if (struck_) return line.users_own || (line.meaning->kind == CauseClass::resource && !line.mild);
    if (!line.mild) return line.failure || ordinary_ < most_ordinary / 3;
    // A warning is the cause only if the program gave up right after it.
    const bool lasting = line.meaning->retry != Retry::none || line.meaning->kind != CauseClass::permanent;
    return !best_ && lasting && (gave_up_ ? distance_ <= 2 : line.farewell && line.failure);
  }

  bool take_known(Said said) {
    // curl names the status on a line of its own, and words in the reply's body do not overrule it.
    const bool by_curl =
        best_ && said.text.starts_with("curl: (22)") && best_->reading.meaning->firmness < Firmness::status;
    if (!best_) distance_ = 0;
    if (!best_ || by_curl || explains(said.reading, best_->reading)) best_ = std::move(said);
    return true;
  }

  void take_unknown(Said said) {
    const Reading& line = said.reading;
    if (best_ || after_bug_ || struck_) return;
    gave_up_ = true;
    distance_ = 0;
    after_bug_ = line.bug;
    const auto weight = [](const Reading& one) {
      return one.farewell && !one.bug ? 0 : 1 + one.fatal + one.bug;
    };
    said.reading.meaning.reset();
    if (!unknown_ || weight(line) > weight(unknown_->reading)) unknown_ = std::move(said);
  }

  bool struck_;
  bool gave_up_ = false;
  bool after_bug_ = false;
  int distance_ = 0;
  int ordinary_ = 0;
  std::optional<Said> best_;
  std::optional<Said> unknown_;
};

}  // namespace

Causes::Causes(const std::vector<CauseRule>& rules) {
  for (const auto& rule : rules) own_.push_back({std::make_shared<RE2>(rule.pattern, RE2::Quiet), rule});
}

Diagnosis Causes::diagnose(std::string_view output, std::optional<int> status) const {
  constexpr std::size_t tail = 256 << 10;
  const std::string end = masked_tail(output, tail);
  return diagnose(split(end, '\n'), status);
}

Diagnosis Causes::diagnose(std::span<const std::string_view> lines, std::optional<int> status) const {
  lines = lines.last(std::min(lines.size(), lines_read));
  Search search(struck_down(status));
  for (auto index = lines.size(); index-- > 0;) {
    if (trim(lines[index]).empty() || is_source(lines, index)) continue;
    Said said = read(lines[index], own_);
    said.index = index;
    if (!search.take(std::move(said))) break;
  }
  const auto& found = search.found();
  auto meaning = found ? found->reading.meaning : std::nullopt;
  if (!meaning && status) meaning = detect::meaning_of_exit(*status);
  return told(found ? masked_among(lines, *found) : "", meaning);
}

Diagnosis Causes::explain(std::string_view line) const {
  const auto said = read(line, own_);
  return told(said.text, said.reading.meaning);
}

std::optional<Diagnosis> Causes::by_own_rule(std::string_view line) const {
  const auto meaning = own_meaning(line, own_);
  return meaning ? std::optional(told(line, meaning)) : std::nullopt;
}

std::optional<std::string> pattern_problem(const std::string& pattern) {
  const RE2 compiled(pattern, RE2::Quiet);
  return compiled.ok() ? std::nullopt : std::optional(compiled.error());
}

}  // namespace barkonce
