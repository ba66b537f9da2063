#pragma once

#include <cstdint>
#include <memory>

#include "barkonce/model/time.hpp"

namespace barkonce::logs {

// All log checks together get under half of the process's descriptors, so that it can always deliver.
enum class Use : std::uint8_t { held_file, inotify, poll };

// The right to one of those uses, until it is dropped.
using Permit = std::shared_ptr<void>;

Permit ask_for(Use use, Duration patience = 0ms);  // Null if there is none left.

}  // namespace barkonce::logs
