#pragma once

#include <span>

#include "barkonce/runtime/settings.hpp"

// The readers of a configuration's sections.
namespace barkonce {

void read_channels(const config::Section& root, Settings& settings);
void read_checks(const config::Section& root, Settings& settings);  // After the channels.
Maintenance read_maintenance(const config::Section& section);

// Whether a section can be used in spite of its errors: they are in keys that have usable defaults, or are
// unknown keys that resemble no other. Call it once all its keys have been read.
bool is_usable(const config::Section& section, std::span<const std::string_view> keys_with_defaults);

// Records an error unless `name` is one of `known`, which are `what`.
bool expect_name(const config::Section& section, std::string_view key, const std::string& name,
                 const std::vector<std::string>& known, std::string_view what);

// A path from `start` back to itself, as "a -> b -> a"; empty if there is none.
std::string cycle_through(const std::string& start, const std::multimap<std::string, std::string>& edges);

}  // namespace barkonce
