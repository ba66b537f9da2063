#include "scanner.hpp"

#include <algorithm>
#include <numeric>
#include <stdexcept>

#include "alternatives.hpp"
#include "words.hpp"

namespace barkonce::detect {
namespace {

constexpr int shortest_clue = 2;
constexpr int longest_clue = 64;
constexpr std::size_t tolerable_gap = 20'000;  // Bytes between hits.

// RE2 takes quadratic time to name a pattern's strings. So one with more alternatives is asked about in
// shares, and a longer one is tried on every line.
constexpr std::size_t most_alternatives = 500;
constexpr std::size_t longest_filtered = 200'000;

// RE2 gives its strings in lower case, and Vectorscan ignores the case of ASCII only. So the part of one
// that can be searched for is its longest run of ASCII and of the East Asian scripts, which have no case.
// Vectorscan takes a string that begins with NUL for an empty one, and no line holds a newline.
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
  return std::string(best.substr(0, longest_clue));
}

// The ASCII text with which every match begins, in its own letter case.
std::string opening_of(const RE2& pattern) {
  // RE2 answers for a match at the start of a text, where a word's boundary is not as it is elsewhere.
  if (has(pattern.pattern(), "\\b") || has(pattern.pattern(), "\\B")) return {};
  std::string least;
  std::string most;
  if (!pattern.PossibleMatchRange(&least, &most, longest_clue)) return {};
  const auto shared = [](char one, char other) { return one == other && one >= ' ' && one <= '~'; };
  return {least.begin(), std::ranges::mismatch(least, most, shared).in1};
}

// How often each run of three bytes occurs in a sample of a log, whatever its letter case.
class Trigrams {
 public:
  explicit Trigrams(std::string_view sample) {
    for (std::size_t end = 3; end <= sample.size(); ++end) ++counts_[slot(sample, end)];
  }

  // Vectorscan looks for a string's last few bytes first, and pays for each false alarm. So a clue is
  // cut where it ends most rarely, if what is left is not itself in the sample.
  std::size_t best_end(std::string_view clue, std::size_t shortest) const {
    const auto cost = [&](std::size_t end) {
      const auto last = counts_[slot(clue, end)];
      const auto before = counts_[slot(clue, end - 1)];
      return 8 * std::min(last, before) + 2 * last + before;
    };
    std::size_t best = clue.size();
    for (std::size_t end = 3, unseen = 0; end < clue.size(); ++end) {
      unseen += counts_[slot(clue, end)] == 0 ? 1 : 0;
      if (end >= shortest && unseen > 0 && cost(end) < cost(best)) best = end;
    }
    return best;
  }

 private:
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
                 ClueSearch::Method method)
    : method_(method) {
  for (const auto& text : patterns) {
    const auto shares = split_alternatives(text, most_alternatives);
    for (const auto& share : shares) add(share, options);
    whole_.push_back(shares.size() == 1 ? &patterns_.back().filter->GetRE2(0)
                                        : &split_.emplace_back(text, options));
  }
}

void Scanner::add(const std::string& text, const RE2::Options& options) {
  Pattern pattern{static_cast<int>(whole_.size()), std::make_unique<re2::FilteredRE2>(shortest_clue)};
  int id = 0;
  if (pattern.filter->Add(text, options, &id) != RE2::NoError)
    throw std::invalid_argument("bad pattern: " + text);
  std::vector<std::string> atoms;
  if (text.size() <= longest_filtered) pattern.filter->Compile(&atoms);
  for (const auto& atom : atoms) pattern.clues.push_back(clue_for(searchable(atom), false));
  patterns_.push_back(std::move(pattern));
}

int Scanner::clue_for(const std::string& text, bool exact) {
  if (text.size() < shortest_clue) return -1;
  const auto [known, added] = numbers_.try_emplace({text, exact}, clues_.size());
  if (added) clues_.push_back({text, exact});
  return known->second;
}

// Leaves out clues, the worst first, for as long as a line with only those cannot match.
std::optional<std::vector<int>> Scanner::choose_atoms(const Pattern& pattern) const {
  if (pattern.clues.empty()) return std::nullopt;
  const auto worth = [&](int atom) {
    if (pattern.clues[atom] < 0) return std::pair(-2.0, std::size_t{0});
    const Clue& clue = clues_[pattern.clues[atom]];
    return std::pair(-clue.rate(), clue.text.size());
  };
  std::vector<int> atoms(pattern.clues.size());
  std::iota(atoms.begin(), atoms.end(), 0);
  std::ranges::sort(atoms, {}, worth);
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
    if (pattern.clues[atom] < 0) return std::nullopt;
    left_out.pop_back();
    chosen.push_back(pattern.clues[atom]);
  }
  return chosen;
}

// RE2's strings ignore letter case, so a log that is full of "error" is searched for "ERROR" itself.
std::optional<std::vector<int>> Scanner::choose(const Pattern& pattern) {
  auto chosen = choose_atoms(pattern);
  double rate = chosen ? 0 : 1;
  for (const int clue : chosen.value_or(std::vector<int>{})) rate += clues_[clue].rate();
  if (rate * tolerable_gap < 1) return chosen;
  const int opening = clue_for(opening_of(*whole_[pattern.index]), true);
  // It is not cut to end rarely, as the others are, so it must spare many hits to be worth its false alarms.
  return opening >= 0 && 2 * clues_[opening].rate() < rate ? std::vector{opening} : chosen;
}

void Scanner::compile() {
  clueless_.clear();
  for (auto& clue : clues_) clue.patterns.clear();
  for (const Pattern& pattern : patterns_) {
    const auto join = [&](std::vector<int>& indexes) {
      if (indexes.empty() || indexes.back() != pattern.index) indexes.push_back(pattern.index);
    };
    const auto chosen = choose(pattern);
    if (!chosen) join(clueless_);
    for (const int clue : chosen.value_or(std::vector<int>{})) join(clues_[clue].patterns);
  }
  std::vector<int> ids;
  std::vector<ClueSearch::Wanted> wanted;
  for (int id = 0; id < std::ssize(clues_); ++id) {
    if (clues_[id].patterns.empty()) continue;
    ids.push_back(id);
    wanted.push_back({id, clues_[id].text, clues_[id].exact});
  }
  if (ids == searched_) return;
  search_ = wanted.empty() ? nullptr : ClueSearch::make(wanted, method_);
  searched_ = std::move(ids);
}

void Scanner::search(std::string_view text) {
  hits_.clear();
  if (!search_) return;
  search_->find(text, hits_);
  for (const auto& hit : hits_) ++clues_[hit.clue].hits;
  for (const auto id : searched_) clues_[id].bytes += static_cast<double>(text.size());
}

// A clue that proves common in this log gives way to another of the same pattern.
void Scanner::reconsider(std::size_t bytes) {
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
  if (!search_ && clueless_.empty()) {
    if (constexpr std::size_t fair_sample = 64 << 10; text.size() >= fair_sample) {
      const Trigrams trigrams(text);
      // For many strings Vectorscan uses a method that filters on all of the last eight bytes.
      const std::size_t shortest = patterns_.size() > 48 ? 8 : 5;
      for (auto& clue : clues_) clue.text.resize(trigrams.best_end(clue.text, shortest));
    }
    compile();
  }
  search(text);
  std::vector<int> merged;
  std::vector<int> spare;
  auto hit = hits_.begin();
  for (std::size_t at = 0; clueless_.empty() ? hit != hits_.end() : at < text.size();) {
    auto line = clueless_.empty() ? hit->line : text.substr(at, text.find('\n', at) - at);
    at += line.size() + 1;
    std::span<const int> candidates = clueless_;
    for (; hit != hits_.end() && hit->line.data() == line.data(); ++hit) {
      const auto& more = clues_[hit->clue].patterns;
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
  reconsider(text.size());
}

}  // namespace barkonce::detect
