#pragma once

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace barkonce::detect {

constexpr std::size_t most_instances = 1000;
constexpr const char* other_instances = "(others)";

// The instances of a `log` check that found no room. The alert that they share may be ON already, and then
// says nothing of a new one.
class Overflow {
 public:
  void add(const std::string& instance) {
    constexpr std::size_t most_named = 5;
    in_this_read_ = true;
    if (std::ranges::count(latest_, instance) > 0) return;
    if (latest_.size() == most_named) latest_.erase(latest_.begin());
    latest_.push_back(instance);
  }

  // They are news until a whole read has had none of them.
  void end_read() {
    if (!std::exchange(in_this_read_, false)) latest_.clear();
  }

  std::optional<std::string> news() const {
    if (latest_.empty()) return std::nullopt;
    return fmt::format("more than {} instances match, and the rest share the alert {}; the latest: {}",
                       most_instances, other_instances, fmt::join(latest_, ", "));
  }

 private:
  std::vector<std::string> latest_;
  bool in_this_read_ = false;
};

}  // namespace barkonce::detect
