#pragma once

#include "barkonce/runtime/settings.hpp"

// The readers of a configuration's sections.
namespace barkonce {

std::vector<Destination> read_channels(const config::Section& root);
void read_checks(const config::Section& root, Settings& settings);  // After the channels.
Maintenance read_maintenance(const config::Section& section);

// Records an error unless `name` is one of `known`, which are `what`.
bool expect_name(const config::Section& section, std::string_view key, const std::string& name,
                 const std::vector<std::string>& known, std::string_view what);

// A way from `start` back to itself, as "a -> b -> a"; empty if there is none.
std::string cycle_through(const std::string& start, const std::multimap<std::string, std::string>& edges);

}  // namespace barkonce
