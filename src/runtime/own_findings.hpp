#pragma once

#include "barkonce/runtime/settings.hpp"
#include "barkonce/store/store.hpp"

// The words of barkonce's alerts about its own troubles.
namespace barkonce {

Finding failing_store(const Store::Condition& condition);
Finding repaired_store(const std::string& repair);
Finding lack_of_resources(const std::string& shortage);

// These settings have problems. They are `in_use`, or else only what the next start would find.
Finding faulty_configuration(const Settings& settings, bool in_use);

}  // namespace barkonce
