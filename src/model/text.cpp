#include "barkonce/model/text.hpp"

#include <fmt/format.h>
#include <fnmatch.h>
#include <re2/re2.h>
#include <utf8cpp/utf8.h>

#include <algorithm>
#include <numeric>

namespace barkonce {
namespace {

constexpr std::string_view ellipsis = "…";

bool starts_character(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) != 0x80U; }

std::size_t utf16_units(char byte) {
  return static_cast<unsigned char>(byte) >= 0xF0U ? 2 : starts_character(byte) ? 1 : 0;
}

// The edit distance, in which swapping two neighbours counts as one edit.
std::size_t distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> older(b.size() + 1);
  std::vector<std::size_t> above(b.size() + 1);
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    older.swap(above);
    above.swap(row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({above[j] + 1, row[j - 1] + 1, above[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string valid_utf8(std::string_view bytes) {
  // The library throws on a sequence that the end cuts short, so the text ends in one more character.
  std::string text = utf8::replace_invalid(std::string(bytes) + ' ');
  text.pop_back();
  return text;
}

std::string printable(std::string_view bytes) {
  if (std::ranges::all_of(bytes, [](char c) { return c >= ' ' && c <= '~'; })) return std::string(bytes);
  // These match terminal sequences and the marks that reverse the direction of text. They are never
  // destroyed, because an abandoned thread may still use them at exit.
  static const RE2& hidden = *new RE2(R"(\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b]*(?:\x07|\x1b\\))"
                                      R"(|[\x{202a}-\x{202e}\x{2066}-\x{2069}])");
  static const RE2& controls = *new RE2(R"([\x00-\x1f\x7f-\x{9f}\x{2028}\x{2029}]+)");
  std::string text = valid_utf8(bytes);
  RE2::GlobalReplace(&text, hidden, "");
  RE2::GlobalReplace(&text, controls, " ");
  return text;
}

std::string cut_bytes(std::string_view text, std::size_t limit) {
  if (text.size() <= limit) return std::string(text);
  if (limit < ellipsis.size()) return {};
  std::size_t end = limit - ellipsis.size();
  while (end > 0 && !starts_character(text[end])) --end;
  return std::string(text.substr(0, end)).append(ellipsis);
}

std::string cut_utf16(std::string_view text, std::size_t limit) {
  if (utf16_length(text) <= limit) return std::string(text);
  if (limit == 0) return {};
  std::size_t end = 0;
  for (std::size_t units = 0; (units += utf16_units(text[end])) < limit;) ++end;
  return std::string(text.substr(0, end)).append(ellipsis);
}

std::size_t utf16_length(std::string_view text) {
  return std::transform_reduce(text.begin(), text.end(), std::size_t{0}, std::plus{}, utf16_units);
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  const auto first = text.find_first_not_of(space);
  if (first == std::string_view::npos) return {};
  return text.substr(first, text.find_last_not_of(space) - first + 1);
}

std::string lower(std::string_view text) {
  std::string lowered(text);
  for (char& c : lowered) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
  return lowered;
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> pieces;
  for (auto end = text.find(separator); end != std::string_view::npos; end = text.find(separator)) {
    pieces.push_back(text.substr(0, end));
    text.remove_prefix(end + 1);
  }
  pieces.push_back(text);
  return pieces;
}

// This runs on whole blocks of logs, so it uses `find` and not the bytewise search of boost::replace_all.
std::string replace_all(std::string text, std::string_view from, std::string_view to) {
  std::string replaced;
  std::size_t done = 0;
  for (auto at = text.find(from); !from.empty() && at != std::string::npos; at = text.find(from, done)) {
    replaced.append(text, done, at - done).append(to);
    done = at + from.size();
  }
  if (done == 0) return text;
  return replaced.append(text, done);
}

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string shell_word(std::string_view word) {
  static const RE2& safe = *new RE2(R"([\w@%+=:,./-]+)");
  return RE2::FullMatch(word, safe) ? std::string(word)
                                    : "'" + replace_all(std::string(word), "'", R"('\'')") + "'";
}

std::string html_escaped(std::string_view text) {
  return replace_all(replace_all(replace_all(std::string(text), "&", "&amp;"), "<", "&lt;"), ">", "&gt;");
}

std::string xml_escaped(std::string_view text) {
  return replace_all(replace_all(html_escaped(text), "\"", "&#34;"), "'", "&#39;");
}

bool glob_match(const std::string& glob, const std::string& text) {
  return glob == text || fnmatch(glob.c_str(), text.c_str(), 0) == 0;
}

std::string glob_for(std::string_view text) {
  std::string glob(text);
  for (const char* special : {"\\", "*", "?", "["})
    glob = replace_all(std::move(glob), special, std::string("\\") + special);
  return glob;
}

bool resembles(std::string_view word, std::string_view other) {
  const std::size_t most_edits = other.size() > 4 ? 2 : 1;
  return word.size() <= other.size() + most_edits && distance(lower(word), lower(other)) <= most_edits;
}

std::optional<std::string> nearest(std::string_view word, const std::vector<std::string>& candidates) {
  constexpr std::size_t longest = 200;
  const std::string wanted = lower(word.substr(0, longest));
  std::optional<std::string> best;
  std::pair<bool, std::size_t> best_score{true, std::string::npos};
  for (const auto& candidate : candidates) {
    const std::string lowered = lower(std::string_view(candidate).substr(0, longest));
    const auto edits = distance(wanted, lowered);
    const bool close = edits <= 1 || (wanted.size() > 2 && lowered.find(wanted) != std::string::npos);
    if (const std::pair score{!close, edits}; score < best_score) {
      best_score = score;
      best = candidate;
    }
  }
  return best;
}

}  // namespace barkonce
