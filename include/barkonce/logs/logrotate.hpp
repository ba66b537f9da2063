#pragma once

#include <set>
#include <string>

namespace barkonce::logs {

// The folders to which a configuration of logrotate, with the files that it includes, moves rotated logs.
// One that is not absolute counts from a log's own folder.
std::set<std::string> olddirs_in(const std::string& configuration);

}  // namespace barkonce::logs
