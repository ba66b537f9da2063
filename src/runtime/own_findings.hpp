#pragma once

#include "barkonce/runtime/settings.hpp"
#include "barkonce/store/store.hpp"

// The texts of barkonce's alerts about itself.
namespace barkonce {

Finding failing_store(const Store::Condition& condition);
Finding repaired_store(const std::string& repair);
Finding lack_of_resources(const std::string& shortage);

// Describes the problems of `settings`. Unless they are `in_use`, only the next start would load them.
Finding faulty_configuration(const Settings& settings, bool in_use);

}  // namespace barkonce
