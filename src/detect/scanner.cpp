#include "scanner.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>

#include "alternatives.hpp"
#include "strings.hpp"

namespace barkonce::detect {
namespace {

constexpr int shortest_literal = 2;
constexpr int longest_literal = 64;
constexpr std::size_t tolerable_gap = 20'000;  // A literal is common if fewer bytes lie between its hits.

// RE2 takes quadratic time to list a pattern's literals. So a pattern with more alternatives is split into
// parts, and a longer pattern is tried on every line.
constexpr std::size_t most_alternatives = 500;
constexpr std::size_t longest_filtered = 200'000;

// RE2 gives its literals in lower case, and Vectorscan ignores the case of ASCII only. So this returns the
// longest run of ASCII and of the East Asian scripts, which have no case. It excludes NUL, because Vectorscan
// takes a literal that begins with it for an empty one, and the newline, which no line contains.
std::string searchable(std::string_view atom) {
  std::string_view best;
  std::size_t start = 0;
  for (std::size_t at = 0; at < atom.size();) {
    const auto lead = static_cast<unsigned char>(atom[at]);
    at = std::min(atom.size(), at + (lead < 0x80 ? 1 : lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4));
    const bool caseless = lead < 0x80 || (lead >= 0xE3 && lead <= 0xED && lead != 0xEA);
    if (!caseless || lead == '\0' || lead == '\n') start = at;
    if (at - start > best.size()) best = atom.substr(start, at - start);
  }
  return std::string(best.substr(0, longest_literal));
}

// The ASCII text with which every match begins, in its own letter case.
std::string exact_prefix(const RE2& pattern) {
  // RE2 answers for a match at the start of a text, where a word's boundary is not as it is elsewhere.
  if (has(pattern.pattern(), "\\b") || has(pattern.pattern(), "\\B")) return {};
  std::string least;
  std::string most;
  if (!pattern.PossibleMatchRange(&least, &most, longest_literal)) return {};
  const auto shared = [](char one, char other) { return one == other && one >= ' ' && one <= '~'; };
  return {least.begin(), std::ranges::mismatch(least, most, shared).in1};
}

// Counts each sequence of three bytes in a sample of a log, ignoring letter case. On real logs, shortening
// the literals by these counts saves from a sixth to a half of the time at 20 patterns or more.
class Trigrams {
 public:
  explicit Trigrams(std::string_view sample) {
    for (std::size_t end = 3; end <= sample.size(); ++end) ++counts_[slot(sample, end)];
  }

  // Vectorscan filters on the last `width` bytes of a literal, and pays for each false positive. Returns the
  // length at which those bytes are rarest. A prefix qualifies only if it does not occur in the sample.
  std::size_t best_length(std::string_view literal, std::size_t width) const {
    const auto cost = [&](std::size_t length) {
      double sum = 0;
      for (std::size_t end = length - width + 3; end <= length; ++end)
        sum = sum / 2 + std::log1p(counts_[slot(literal, end)]);
      return sum;
    };
    std::size_t best = literal.size();
    bool absent = false;
    for (std::size_t length = 3; length < literal.size(); ++length) {
      absent |= counts_[slot(literal, length)] == 0;
      if (absent && length >= std::max(width, shortest_prefix) && cost(length) < cost(best)) best = length;
    }
    return best;
  }

 private:
  static constexpr std::size_t shortest_prefix = 5;

  static std::size_t slot(std::string_view text, std::size_t end) {
    const auto bits = [&](std::size_t back) {
      return (text[end - back] & 0x1FU) | ((text[end - back] & 0x40U) >> 1U);
    };
    return bits(3) << 12U | bits(2) << 6U | bits(1);
  }

  std::vector<std::uint32_t> counts_ = std::vector<std::uint32_t>(1 << 18);
};

}  // namespace

Scanner::Scanner(const std::vector<std::string>& patterns, const RE2::Options& options,
                 LiteralSearch::Method method)
    : method_(method) {
  for (const auto& text : patterns) {
    const auto parts = split_alternatives(text, most_alternatives);
    for (const auto& part : parts) add(part, options);
    whole_.push_back(parts.size() == 1 ? &prefilters_.back().filter->GetRE2(0)
                                       : &split_.emplace_back(text, options));
  }
}

void Scanner::add(const std::string& text, const RE2::Options& options) {
  Prefilter pattern{static_cast<int>(whole_.size()), std::make_unique<re2::FilteredRE2>(shortest_literal)};
  int id = 0;
  if (pattern.filter->Add(text, options, &id) != RE2::NoError)
    throw std::invalid_argument("bad pattern: " + text);
  std::vector<std::string> atoms;
  if (text.size() <= longest_filtered) pattern.filter->Compile(&atoms);
  for (const auto& atom : atoms) pattern.literals.push_back(literal_id(searchable(atom), false));
  prefilters_.push_back(std::move(pattern));
}

int Scanner::literal_id(const std::string& text, bool exact) {
  if (text.size() < shortest_literal) return -1;
  const auto [known, added] = literal_ids_.try_emplace({text, exact}, literals_.size());
  if (added) literals_.push_back({text, exact});
  return known->second;
}

// Leaves out literals, the commonest first, for as long as a line with only those cannot match. Returns the
// rest, or nothing if the pattern must be tried on every line.
std::optional<std::vector<int>> Scanner::choose_atoms(const Prefilter& pattern) const {
  if (pattern.literals.empty()) return std::nullopt;
  const auto rarity = [&](int atom) {
    if (pattern.literals[atom] < 0) return std::pair(-2.0, std::size_t{0});
    const Literal& literal = literals_[pattern.literals[atom]];
    return std::pair(-literal.rate(), literal.text.size());
  };
  std::vector<int> atoms(pattern.literals.size());
  std::iota(atoms.begin(), atoms.end(), 0);
  std::ranges::sort(atoms, {}, rarity);
  std::vector<int> left_out;
  const auto could_match = [&] {
    std::vector<int> passed;
    pattern.filter->AllPotentials(left_out, &passed);
    return !passed.empty();
  };
  if (could_match()) return std::nullopt;
  std::vector<int> chosen;
  for (const int atom : atoms) {
    left_out.push_back(atom);
    if (!could_match()) continue;
    if (pattern.literals[atom] < 0) return std::nullopt;
    left_out.pop_back();
    chosen.push_back(pattern.literals[atom]);
  }
  return chosen;
}

// RE2's literals ignore letter case. In a log that is full of "error", the exact prefix "ERROR" is better.
std::optional<std::vector<int>> Scanner::choose_literals(const Prefilter& pattern) {
  auto chosen = choose_atoms(pattern);
  double rate = chosen ? 0 : 1;
  for (const int literal : chosen.value_or(std::vector<int>{})) rate += literals_[literal].rate();
  if (rate * tolerable_gap < 1) return chosen;
  const int prefix = literal_id(exact_prefix(*whole_[pattern.index]), true);
  // The prefix is not shortened as the other literals are, so it must avoid many hits to be worth using.
  return prefix >= 0 && 2 * literals_[prefix].rate() < rate ? std::vector{prefix} : chosen;
}

void Scanner::compile() {
  unfiltered_.clear();
  for (auto& literal : literals_) literal.patterns.clear();
  for (const Prefilter& pattern : prefilters_) {
    const auto join = [&](std::vector<int>& indexes) {
      if (indexes.empty() || indexes.back() != pattern.index) indexes.push_back(pattern.index);
    };
    const auto chosen = choose_literals(pattern);
    if (!chosen) join(unfiltered_);
    for (const int literal : chosen.value_or(std::vector<int>{})) join(literals_[literal].patterns);
  }
  std::vector<int> ids;
  std::vector<LiteralSearch::Wanted> wanted;
  for (int id = 0; id < std::ssize(literals_); ++id) {
    if (literals_[id].patterns.empty()) continue;
    ids.push_back(id);
    wanted.push_back({id, literals_[id].text, literals_[id].exact});
  }
  if (ids == searched_) return;
  search_ = wanted.empty() ? nullptr : LiteralSearch::make(wanted, method_);
  searched_ = std::move(ids);
}

void Scanner::search(std::string_view text) {
  hits_.clear();
  if (!search_) return;
  search_->find(text, hits_);
  for (const auto& hit : hits_) ++literals_[hit.literal].hits;
  for (const auto id : searched_) literals_[id].bytes += static_cast<double>(text.size());
}

// A literal that proves common in this log is replaced by another of the same pattern.
void Scanner::adapt(std::size_t bytes) {
  recent_bytes_ += bytes;
  recent_hits_ += hits_.size();
  if (recent_bytes_ < review_after_) return;
  if (recent_hits_ > recent_bytes_ / tolerable_gap) {
    compile();
    review_after_ *= 2;
  }
  recent_bytes_ = recent_hits_ = 0;
}

void Scanner::scan(std::string_view text, const Visit& visit) {
  if (!search_ && unfiltered_.empty()) {
    if (constexpr std::size_t fair_sample = 64 << 10; text.size() >= fair_sample) {
      const Trigrams trigrams(text);
      // For many literals, Vectorscan changes to an algorithm that filters on more bytes.
      const std::size_t width = prefilters_.size() > 48 ? 8 : 4;
      for (auto& literal : literals_) literal.text.resize(trigrams.best_length(literal.text, width));
    }
    compile();
  }
  search(text);
  std::vector<int> merged;
  std::vector<int> spare;
  auto hit = hits_.begin();
  for (std::size_t at = 0; unfiltered_.empty() ? hit != hits_.end() : at < text.size();) {
    auto line = unfiltered_.empty() ? hit->line : text.substr(at, text.find('\n', at) - at);
    at += line.size() + 1;
    std::span<const int> candidates = unfiltered_;
    for (; hit != hits_.end() && hit->line.data() == line.data(); ++hit) {
      const auto& more = literals_[hit->literal].patterns;
      if (candidates.empty()) {
        candidates = more;
      } else {
        spare.clear();
        std::ranges::set_union(candidates, more, std::back_inserter(spare));
        merged.swap(spare);
        candidates = merged;
      }
    }
    if (line.ends_with('\r')) line.remove_suffix(1);
    visit(line, candidates);
  }
  adapt(text.size());
}

}  // namespace barkonce::detect
