#include "syntax.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <span>

#include "barkonce/model/text.hpp"

namespace barkonce::config {
namespace {

using Lines = std::span<std::string>;

constexpr int most_conflicts = 100;

std::optional<toml::parse_error> error_in(Lines lines) try {
  static_cast<void>(toml::parse(fmt::to_string(fmt::join(lines, "\n"))));
  return std::nullopt;
} catch (const toml::parse_error& error) {
  return error;
}

// A shell's `[ -e file ]` inside a long string is not a heading.
bool is_heading(const std::string& line) {
  static const RE2& heading = *new RE2(R"(^\s*\[\[?(?:\w|\s*[\w-]+\s*[.\]]))");
  return RE2::PartialMatch(line, heading);
}

// Returns the key that the line sets, or an empty string.
std::string key_in(const std::string& line) {
  static const RE2& assignment = *new RE2(R"(^\s*([\w-]+(?:\.[\w-]+)*)\s*=)");
  std::string key;
  RE2::PartialMatch(line, assignment, &key);
  return key;
}

// The first line, and those that follow it up to the next for which `begins` holds.
Lines first_part(Lines lines, const auto& begins) {
  return {lines.begin(), std::find_if(lines.begin() + 1, lines.end(), begins)};
}

void blank(Lines lines) { std::ranges::fill(lines, ""); }

// Turns a text into valid TOML by blanking the lines that cannot be parsed, and reports each error.
class Repair {
 public:
  Repair(std::string_view text, const SyntaxError& report) : report_(report) {
    for (const auto line : split(text, '\n'))
      lines_.emplace_back(line.substr(0, line.find_last_not_of('\r') + 1));
  }

  std::string text() {
    for (Lines rest = lines_; !rest.empty();) {
      const Lines section = first_part(rest, is_heading);
      if (error_in(section)) repair_section(section);
      rest = rest.subspan(section.size());
    }
    // What is left is a key or a heading that comes twice. The first one counts.
    for (int conflicts = 0; const auto error = error_in(lines_); ++conflicts) {
      const auto line = report(*error, lines_);
      blank(conflicts < most_conflicts ? first_part(Lines(lines_).subspan(line), is_heading) : lines_);
    }
    return fmt::to_string(fmt::join(lines_, "\n"));
  }

 private:
  void repair_section(Lines section) {
    for (Lines rest = section; !rest.empty();) {
      const Lines statement = first_part(rest, [](const auto& line) { return !key_in(line).empty(); });
      rest = rest.subspan(statement.size());
      const auto error = error_in(statement);
      if (!error) continue;
      report(*error, statement);
      blank(statement.subspan(1));
      if (!error_in(statement)) continue;
      if (is_heading(statement.front())) return blank(section);
      const std::string key = key_in(statement.front());
      statement.front() = key.empty() ? "" : key + " = 00:00:00";  // No setting accepts a time of day.
    }
  }

  // Returns the error's index in the file.
  std::size_t report(const toml::parse_error& error, Lines parsed) const {
    const auto index = parsed.data() - lines_.data() +
                       std::clamp<std::size_t>(error.source().begin.line, 1, parsed.size()) - 1;
    report_(index + 1, error.description());
    return index;
  }

  const SyntaxError& report_;
  std::vector<std::string> lines_;
};

}  // namespace

toml::table parse_leniently(std::string_view text, const std::string& name, const SyntaxError& report) try {
  return toml::parse(text, name);
} catch (const toml::parse_error& first) {
  bool reported = false;
  const SyntaxError note = [&](unsigned line, std::string_view description) {
    reported = true;
    report(line, description);
  };
  toml::table table = toml::parse(Repair(text, note).text(), name);
  if (!reported) report(first.source().begin.line, first.description());
  return table;
}

}  // namespace barkonce::config
