#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <system_error>

#include "barkonce/model/time.hpp"

// Budgets for threads, processes and descriptors, and reports of running out of them. All of it is
// thread-safe.
namespace barkonce {

bool is_shortage(int error);  // Whether this errno means that a resource has run out.

// Code that is refused a resource notes it here and continues as well as it can. The runtime raises an alert.
void note_shortage(std::string what);
std::optional<std::string> take_shortage();

// Returns the error if `count` more descriptors cannot be opened. libcurl and libsystemd hide that error.
std::error_code check_free_descriptors(std::size_t count);

// How many descriptors one kind of work may hold. It is a fifth of the limit, so that some are always left
// for the store and for delivery.
std::size_t descriptor_share();

// The uses for which log checks need a permit. Together they get less than half of the descriptors.
enum class DescriptorUse : std::uint8_t { open_log, inotify, poll };
using Permit = std::shared_ptr<void>;                           // Dropping it returns it.
Permit acquire_permit(DescriptorUse use, Duration wait = 0ms);  // Returns null if none became free in time.

}  // namespace barkonce
