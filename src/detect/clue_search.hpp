#pragma once

#include <memory>
#include <string_view>
#include <vector>

namespace barkonce::detect {

// Finds the lines that hold any of many short strings.
class ClueSearch {
 public:
  enum class Method { fastest, portable };
  struct Wanted {
    int clue;
    std::string_view text;
    bool exact;  // A line with it in another letter case may be left out.
  };
  struct Hit {
    std::string_view line;
    int clue;
  };

  // The fastest method is Vectorscan. Where this CPU cannot run it, or it refuses the strings, RE2 does the
  // work.
  static std::unique_ptr<ClueSearch> make(const std::vector<Wanted>& wanted, Method method);
  virtual ~ClueSearch() = default;

  // Adds hits in the order of the lines, and each clue once for a line. Some may be false.
  virtual void find(std::string_view text, std::vector<Hit>& hits) = 0;
};

}  // namespace barkonce::detect
