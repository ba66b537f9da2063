#include "output.hpp"

#include <fmt/format.h>
#include <sys/ioctl.h>
#include <unistd.h>
#include <utf8cpp/utf8.h>

#include <clocale>
#include <cwchar>
#include <numeric>

#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/runtime/places.hpp"

namespace barkonce::cli {
namespace {

constexpr int gap = 2;
constexpr std::size_t rows_measured = 1000;

int terminal_width() {
  if (const int columns = std::atoi(environment("COLUMNS").c_str()); columns > 0) return columns;
  winsize size{};
  return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

int width_of(char32_t character) {
  if (character < 0x80) return 1;
  // Whatever the user's locale, our text is UTF-8.
  [[maybe_unused]] static auto* const before = uselocale(newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr));
  return std::abs(wcwidth(static_cast<wchar_t>(character)));
}

// The longest beginning of `text` that takes no more than `limit` cells, and how many it takes.
std::pair<std::string_view, int> fit_to_width(std::string_view text,
                                              int limit = std::numeric_limits<int>::max()) {
  int width = 0;
  const auto* end = text.begin();
  for (const auto* next = end; next != text.end(); end = next) {
    const int more = width_of(utf8::next(next, text.end()));
    if (width + more > limit) break;
    width += more;
  }
  return {{text.begin(), end}, width};
}

}  // namespace

std::string coloured(std::string_view text, Colour colour) {
  static const bool enabled =
      isatty(STDOUT_FILENO) == 1 && environment("NO_COLOR").empty() && environment("TERM") != "dumb";
  return enabled && colour != Colour::none ? fmt::format("\x1b[{}m{}\x1b[0m", static_cast<int>(colour), text)
                                           : std::string(text);
}

Colour colour_of(std::string_view state) {
  const auto among = [&](std::string_view words) { return std::ranges::count(split(words, ' '), state) > 0; };
  if (among("ok recovered delivered")) return Colour::green;
  if (among("firing escalated open halted failing dead")) return Colour::red;
  return among("pending unknown reminder half-open") ? Colour::yellow : Colour::none;
}

void print_line(std::string_view line) { fmt::print("{}\n", line); }

void print_warning(std::string_view text) { std::fputs(fmt::format("barkonce: {}\n", text).c_str(), stderr); }

void print_json(const Json& value) { print_line(dump(value)); }

void print_csv(const std::vector<std::string>& fields) {
  std::vector<std::string> cells;
  for (std::string field : fields) {
    // A spreadsheet would run a cell that begins like a formula.
    if (field.find_first_of("=+-@\t\r") == 0) field.insert(0, "'");
    const bool plain = field.find_first_of("\",;\r\n") == std::string::npos;
    cells.push_back(plain ? field : '"' + replace_all(field, "\"", "\"\"") + '"');
  }
  print_line(fmt::to_string(fmt::join(cells, ",")));
}

Table::Cell::Cell(std::string_view words, Colour shade) : text(printable(words)), colour(shade) {}

Table::Table(const std::vector<std::string>& headings) : rows_(1), terminal_width_(terminal_width()) {
  for (const auto& heading : headings) rows_.front().emplace_back(heading, Colour::bold);
}

void Table::add(std::vector<Cell> row) {
  if (!widths_.empty()) return print(row);
  rows_.push_back(std::move(row));
  if (rows_.size() > rows_measured) flush();
}

void Table::finish(std::string_view if_empty) {
  if (rows_.size() == 1) return print_line(if_empty);
  if (widths_.empty()) flush();
}

void Table::flush() {
  widths_.resize(rows_.front().size());
  for (const auto& row : rows_) {
    for (std::size_t i = 0; i < row.size(); ++i)
      widths_[i] = std::max(widths_[i], fit_to_width(row[i].text).second);
  }
  const int gaps = gap * (static_cast<int>(widths_.size()) - 1);
  for (int excess =
           terminal_width_ > 0 ? std::accumulate(widths_.begin(), widths_.end(), gaps) - terminal_width_ : 0;
       excess > 0; --excess) {
    int& widest = *std::max_element(widths_.rbegin(), widths_.rend());
    widest = std::max(1, widest - 1);
  }
  for (const auto& row : std::exchange(rows_, {})) print(row);
}

void Table::print(const std::vector<Cell>& row) const {
  std::string line;
  for (std::size_t i = 0; i < row.size(); ++i) {
    std::string text = row[i].text;
    if (terminal_width_ > 0 && fit_to_width(text).second > widths_[i])
      text = std::string(fit_to_width(text, widths_[i] - 1).first) + "…";
    line += coloured(text, row[i].colour) +
            std::string(std::max(0, widths_[i] - fit_to_width(text).second) + gap, ' ');
  }
  print_line(line.substr(0, line.find_last_not_of(' ') + 1));
}

}  // namespace barkonce::cli
