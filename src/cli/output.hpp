#pragma once

#include <nlohmann/json_fwd.hpp>
#include <string>
#include <vector>

namespace barkonce::cli {

enum class Colour { none = 0, bold = 1, dim = 2, red = 31, green = 32, yellow = 33 };

// Only on a terminal, and not under NO_COLOR.
std::string coloured(std::string_view text, Colour colour);
Colour colour_of(std::string_view state);  // Of an alert, an event or a channel.

void print_line(std::string_view line);
void print_warning(std::string_view text);  // To standard error. A failure to write is ignored.
void print_json(const nlohmann::ordered_json& value);
void print_csv(const std::vector<std::string>& fields);

// Aligns by the width of characters on screen, and fits the terminal by cutting the widest columns.
// The first 1,000 rows determine the widths, and later rows are printed as they are added.
class Table {
 public:
  struct Cell {
    Cell(std::string_view words, Colour shade = Colour::none);
    Cell(const std::string& words) : Cell(std::string_view(words)) {}
    Cell(const char* words) : Cell(std::string_view(words)) {}

    std::string text;
    Colour colour;
  };

  explicit Table(const std::vector<std::string>& headings);

  void add(std::vector<Cell> row);
  void finish(std::string_view if_empty);

 private:
  void flush();
  void print(const std::vector<Cell>& row) const;

  std::vector<std::vector<Cell>> rows_;
  std::vector<int> widths_;
  int terminal_width_;  // The width of the terminal, or 0 if there is none.
};

}  // namespace barkonce::cli
