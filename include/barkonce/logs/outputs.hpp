#pragma once

#include <map>

#include "barkonce/detect/detector.hpp"
#include "barkonce/model/exchange.hpp"

namespace barkonce::logs {

// Reads the end of the file to which a service writes its own output.
class Outputs {
 public:
  // The pairs are globs, of services and of paths.
  explicit Outputs(Pairs configured) : configured_(std::move(configured)) {}

  OwnOutput operator()(const OutputQuery& query);

 private:
  std::optional<std::string> glob_for(const OutputQuery& query) const;

  Pairs configured_;
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> read_;  // The last range, by path.
};

}  // namespace barkonce::logs
