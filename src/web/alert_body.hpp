#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "barkonce/runtime/posted.hpp"

namespace barkonce::web {

// Removes invalid alerts. Returns what is wrong with the first of them, or an empty text if all are valid.
std::string remove_invalid(std::vector<PostedAlert>& alerts);

// Reads the body of a POST to /api/v2/alerts, and reuses its buffers from one body to the next.
class AlertReader {
 public:
  AlertReader();
  ~AlertReader();

  // The alerts last as long as the call to `consume`. Throws HttpError if the body does not fit the schema.
  void read(std::string_view body, const std::function<void(std::vector<PostedAlert>&)>& consume);

 private:
  struct Buffers;
  std::unique_ptr<Buffers> buffers_;
};

}  // namespace barkonce::web
