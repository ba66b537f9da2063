#pragma once

#include <re2/filtered_re2.h>
#include <re2/re2.h>

#include <deque>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <string_view>

#include "clue_search.hpp"

namespace barkonce::detect {

// Finds the few lines of a block that may match any of many patterns, in one pass.
// RE2 names strings that every match must contain, and the rarest of them are searched for.
class Scanner {
 public:
  // Gets a line without its line ending, and the patterns worth trying on it, in ascending order.
  using Visit = std::function<void(std::string_view line, std::span<const int> candidates)>;

  Scanner(const std::vector<std::string>& patterns, const RE2::Options& options,
          ClueSearch::Method method = ClueSearch::Method::fastest);

  const RE2& pattern(int index) const { return *whole_[index]; }
  void scan(std::string_view text, const Visit& visit);

 private:
  struct Clue {
    std::string text;
    bool exact = false;         // Letter case counts.
    std::vector<int> patterns;  // Those that rely on it; empty if it is not searched for.
    double hits = 0;
    double bytes = 0;  // How much was searched for it.

    double rate() const { return std::min(1.0, hits / (bytes + 1)); }
  };
  // A pattern, or a share of its alternatives.
  struct Pattern {
    int index;
    std::unique_ptr<re2::FilteredRE2> filter;
    std::vector<int> clues;  // By the filter's own numbering; -1 for a string that cannot be searched for.
  };

  void add(const std::string& text, const RE2::Options& options);
  int clue_for(const std::string& text, bool exact);  // -1 if it is too short.
  std::optional<std::vector<int>> choose_atoms(const Pattern& pattern) const;
  std::optional<std::vector<int>> choose(const Pattern& pattern);
  void compile();
  void search(std::string_view text);
  void reconsider(std::size_t bytes);

  ClueSearch::Method method_;
  std::vector<Pattern> patterns_;
  std::vector<const RE2*> whole_;  // In `patterns_`, or if it was split, in `split_`.
  std::deque<RE2> split_;
  std::vector<Clue> clues_;
  std::map<std::pair<std::string, bool>, int> numbers_;  // Of the clues, by their whole text and exactness.
  std::vector<int> clueless_;                            // Patterns to try on every line.
  std::vector<int> searched_;
  std::unique_ptr<ClueSearch> search_;
  std::vector<ClueSearch::Hit> hits_;
  std::size_t recent_bytes_ = 0;
  std::size_t recent_hits_ = 0;
  std::size_t review_after_ = 1 << 20;
};

}  // namespace barkonce::detect
