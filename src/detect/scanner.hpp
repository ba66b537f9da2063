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

#include "literal_search.hpp"

namespace barkonce::detect {

// Finds the few lines of a block that may match any of many patterns, in one pass. RE2 names literals that
// every match must contain, and the scanner searches for the rarest of them. It never misses a matching line,
// but the caller must confirm each candidate. One thread uses it at a time.
class Scanner {
 public:
  // Receives a line without its line ending, and the indexes of its candidate patterns in ascending order.
  using Visit = std::function<void(std::string_view line, std::span<const int> candidates)>;

  // Throws std::invalid_argument if a pattern is not valid.
  Scanner(const std::vector<std::string>& patterns, const RE2::Options& options,
          LiteralSearch::Method method = LiteralSearch::Method::fastest);

  const RE2& pattern(int index) const { return *whole_[index]; }
  void scan(std::string_view text, const Visit& visit);

 private:
  struct Literal {
    std::string text;
    bool exact = false;         // Letter case counts.
    std::vector<int> patterns;  // The patterns that rely on it; empty if it is not searched for.
    double hits = 0;
    double bytes = 0;  // How many bytes were searched for it.

    double rate() const { return std::min(1.0, hits / (bytes + 1)); }
  };
  // The filter of a pattern, or of a part of its alternatives.
  struct Prefilter {
    int index;
    std::unique_ptr<re2::FilteredRE2> filter;
    std::vector<int> literals;  // Indexed by the filter's atoms; -1 for one that cannot be searched for.
  };

  void add(const std::string& text, const RE2::Options& options);
  int literal_id(const std::string& text, bool exact);  // Returns -1 if the text is too short.
  std::optional<std::vector<int>> choose_atoms(const Prefilter& pattern) const;
  std::optional<std::vector<int>> choose_literals(const Prefilter& pattern);
  void compile();
  void search(std::string_view text);
  void adapt(std::size_t bytes);

  LiteralSearch::Method method_;
  std::vector<Prefilter> prefilters_;
  std::vector<const RE2*> whole_;  // Each is owned by `prefilters_` or, if it was split, by `split_`.
  std::deque<RE2> split_;
  std::vector<Literal> literals_;
  std::map<std::pair<std::string, bool>, int> literal_ids_;  // By whole text and exactness.
  std::vector<int> unfiltered_;  // The patterns without a usable literal, which are tried on every line.
  std::vector<int> searched_;
  std::unique_ptr<LiteralSearch> search_;
  std::vector<LiteralSearch::Hit> hits_;
  std::size_t recent_bytes_ = 0;
  std::size_t recent_hits_ = 0;
  std::size_t review_after_ = 1 << 20;
};

}  // namespace barkonce::detect
