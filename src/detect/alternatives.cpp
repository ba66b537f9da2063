#include "alternatives.hpp"

#include <re2/re2.h>

#include <algorithm>

namespace barkonce::detect {
namespace {

// Returns the offset of each alternative of the longest list, followed by the offset past its end.
std::vector<std::size_t> longest_list(const std::string& pattern) {
  static const RE2 token(R"re((?s)(\\Q.*?(?:\\E|$)|\\.|\[\^?\]?(?:\[:\^?\w+:\]|\\.|[^\]\\])*\]|)re"
                         R"re(\(\?[\w-]*\)|\((?:\?[\w-]*:|\?P?<\w+>)?|.))re",
                         RE2::Latin1);
  std::vector<std::size_t> longest;
  std::vector<std::vector<std::size_t>> open{{0}};
  const std::string closed = pattern + ")";
  re2::StringPiece rest(closed);
  for (re2::StringPiece next; !open.empty() && RE2::Consume(&rest, token, &next);) {
    const std::size_t end = closed.size() - rest.size();
    if (next.starts_with("(") && !next.ends_with(")")) open.push_back({end});
    if (next == "|" || next == ")") open.back().push_back(end);
    if (next != ")") continue;
    if (open.back().size() > longest.size()) longest = std::move(open.back());
    open.pop_back();
  }
  return longest;
}

}  // namespace

std::vector<std::string> split_alternatives(const std::string& pattern, std::size_t most) {
  if (static_cast<std::size_t>(std::ranges::count(pattern, '|')) < most) return {pattern};
  const auto starts = longest_list(pattern);
  if (starts.size() <= most + 1) return {pattern};
  const std::size_t count = starts.size() - 1;
  const std::size_t parts = (count + most - 1) / most;
  std::vector<std::string> copies;
  for (std::size_t part = 0; part < parts; ++part) {
    const std::size_t from = starts[count * part / parts];
    const std::size_t to = starts[count * (part + 1) / parts] - 1;
    copies.push_back(pattern.substr(0, starts.front()) + pattern.substr(from, to - from) +
                     pattern.substr(starts.back() - 1));
  }
  return copies;
}

}  // namespace barkonce::detect
