#pragma once

#include "barkonce/runtime/commands.hpp"
#include "barkonce/runtime/settings.hpp"

// How a process reaches the owner of a database, which is the one process that has its state in memory.
namespace barkonce {

// Has the running owner execute the command, or else becomes the owner for as long as that takes.
// If the database is another user's, only a report can reach its owner.
control::Response submit(const Settings& settings, const control::Remote& command);

// Unset if no owner is running, or if it exited without a response.
std::optional<control::Response> ask_owner(const std::string& database, const control::Remote& command,
                                           Duration timeout);

bool takes_local_reports(const Settings& settings);  // An owner is running, and takes other users' reports.

}  // namespace barkonce
