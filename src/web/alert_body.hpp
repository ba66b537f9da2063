#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "barkonce/runtime/posted.hpp"

namespace barkonce::web {

// Removes the alerts that cannot be taken, and says what is wrong with the first of them. Empty if none was.
std::string remove_invalid(std::vector<PostedAlert>& alerts);

// Reads the body of a POST to /api/v2/alerts, and reuses its buffers from one body to the next.
class AlertReader {
 public:
  AlertReader();
  ~AlertReader();

  // The alerts last as long as the call to `take`. Throws Refusal if the body does not fit the schema.
  void read(std::string_view body, const std::function<void(std::vector<PostedAlert>&)>& take);

 private:
  struct Parts;
  std::unique_ptr<Parts> parts_;
};

}  // namespace barkonce::web
