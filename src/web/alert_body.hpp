#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "barkonce/model/time.hpp"

namespace barkonce::web {

// Sorted by name, each name once.
using LabelViews = std::vector<std::pair<std::string_view, std::string_view>>;
std::string_view value_of(const LabelViews& labels, std::string_view name);  // Empty if absent.

// One element of a POST to /api/v2/alerts. Its texts are valid UTF-8.
struct PostedAlert {
  LabelViews labels;  // None has an empty value.
  LabelViews annotations;
  std::optional<Time> starts;
  std::optional<Time> ends;
  std::string_view generator;

  std::string problem() const;  // Why it cannot be taken; empty if it can.
};

// Reads those bodies, and keeps its memory from one to the next.
class AlertReader {
 public:
  AlertReader();
  ~AlertReader();

  // The alerts last as long as the call to `take`. Throws Refusal if the body does not fit the schema.
  void read(std::string_view body, const std::function<void(const std::vector<PostedAlert>&)>& take);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace barkonce::web
