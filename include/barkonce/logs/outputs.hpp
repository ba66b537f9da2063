#pragma once

#include <map>

#include "barkonce/detect/detector.hpp"
#include "barkonce/model/exchange.hpp"

namespace barkonce::logs {

// Reads the last output of a service from its own log file, to find the cause of a crash.
class ServiceOutputReader {
 public:
  // Each pair is a glob for services and a glob for their log files.
  explicit ServiceOutputReader(Pairs configured) : configured_(std::move(configured)) {}

  OwnOutput operator()(const OutputQuery& query);

 private:
  std::optional<std::string> glob_for(const OutputQuery& query) const;

  Pairs configured_;
  std::map<std::string, std::pair<std::uint64_t, std::uint64_t>> read_;  // The last range read, by path.
};

}  // namespace barkonce::logs
