#pragma once

#include <memory>
#include <string_view>
#include <vector>

namespace barkonce::detect {

// Finds the lines that contain any of many literals. One thread uses it at a time.
class LiteralSearch {
 public:
  enum class Method { fastest, portable };
  struct Wanted {
    int literal;
    std::string_view text;
    bool exact;  // If set, a line that has the text in another letter case need not be found.
  };
  struct Hit {
    std::string_view line;
    int literal;
  };

  // The fastest method is Vectorscan. If this CPU cannot run it, or it refuses the literals, RE2 is used.
  static std::unique_ptr<LiteralSearch> make(const std::vector<Wanted>& wanted, Method method);
  virtual ~LiteralSearch() = default;

  // Appends hits in the order of the lines, with each literal once for a line. There may be false positives.
  virtual void find(std::string_view text, std::vector<Hit>& hits) = 0;
};

}  // namespace barkonce::detect
