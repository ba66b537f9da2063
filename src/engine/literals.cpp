#include "literals.hpp"

#include <fmt/format.h>
#include <re2/filtered_re2.h>
#include <re2/re2.h>

#include <algorithm>

#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

// A label is `\1NAME\2VALUE\1`, and the key is a label without a name. So a literal can be anchored.
constexpr char label_mark = '\1';
constexpr char value_mark = '\2';
constexpr std::size_t most_atoms = 100;  // Sorting them into sets takes cubic time at worst.

std::string marked(std::string_view name, std::string_view value) {
  return fmt::format("{}{}{}{}{}", label_mark, name, value_mark, value, label_mark);
}

// RE2 gives its literals in lower case, and takes the Kelvin sign and the long s for ASCII letters.
std::string case_folded(std::string_view text) {
  return replace_all(replace_all(lower(text), "\u212A", "k"), "\u017F", "s");
}

// Other letters are not folded in the text, so only a stretch without any is sure to be found there.
std::string caseless_part(const std::string& atom) {
  static const RE2 caseless(R"(([[:ascii:]\p{Lo}]+))");
  re2::StringPiece rest(atom);
  std::string longest;
  for (std::string part; RE2::FindAndConsume(&rest, caseless, &part);) {
    if (part.size() > longest.size()) longest = part;
  }
  return longest;
}

void add_glob_literals(std::string glob, std::vector<AnyOf>& needed) {
  const auto open = glob.find('[');
  if (const auto close = glob.rfind(']'); close != std::string::npos && open < close)
    glob.replace(open, close - open + 1, "*");
  std::ranges::replace_if(
      glob, [](char c) { return c == '?' || c == '[' || c == '\\'; }, '*');
  const std::string text = case_folded(marked("", glob));
  for (const auto piece : split(text, '*')) {
    if (!piece.empty()) needed.push_back({std::string(piece)});
  }
}

// RE2 lists a pattern's literals, its atoms, and tells whether a text that has some of them could match.
void add_regex_literals(const Matcher& matcher, std::vector<AnyOf>& needed) {
  re2::FilteredRE2 filter(1);
  int id = 0;
  const auto pattern = marked(RE2::QuoteMeta(matcher.name), "(?:" + matcher.value + ")");
  if (filter.Add(pattern, RE2::Quiet, &id) != RE2::NoError) return;
  std::vector<std::string> atoms;
  filter.Compile(&atoms);
  if (atoms.size() > most_atoms) return;
  const auto could_match = [&](const std::vector<int>& present) {
    std::vector<int> patterns;
    filter.AllPotentials(present, &patterns);
    return !patterns.empty();
  };

  // Take as many atoms as still cannot match. A text that matches must have one of the others.
  for (std::vector<int> used; used.size() < atoms.size() && !could_match(used);) {
    std::vector<int> too_few = used;
    AnyOf others;
    for (int atom = 0; atom < std::ssize(atoms); ++atom) {
      if (std::ranges::count(used, atom) > 0) continue;
      too_few.push_back(atom);
      if (!could_match(too_few)) continue;
      too_few.pop_back();
      used.push_back(atom);
      others.insert(caseless_part(atoms[atom]));
    }
    if (others.empty()) return;
    if (!others.contains("")) needed.push_back(std::move(others));
  }
}

}  // namespace

std::string searchable_text(std::string_view key, const Labels& labels) {
  std::string text = marked("", key);
  for (const auto& [name, value] : labels) ((text.append(name) += value_mark) += value) += label_mark;
  return case_folded(text);
}

std::vector<AnyOf> literals_of(const Silence& silence) {
  std::vector<AnyOf> needed;
  if (!silence.glob.empty()) add_glob_literals(silence.glob, needed);
  for (const Matcher& matcher : silence.matchers) {
    if (matcher.matches("")) continue;  // An alert without the label will do.
    if (!matcher.equal) {
      needed.push_back({case_folded(label_mark + matcher.name + value_mark)});
    } else if (matcher.regex) {
      add_regex_literals(matcher, needed);
    } else {
      needed.push_back({case_folded(marked(matcher.name, matcher.value))});
    }
  }
  std::erase(needed, AnyOf{std::string(1, label_mark)});  // Every text has that.
  // In one order, silences that have literals in common share their way through the index.
  std::ranges::sort(needed, [](const AnyOf& one, const AnyOf& other) {
    return one.size() != other.size() ? one.size() < other.size() : one < other;
  });
  return needed;
}

}  // namespace barkonce
