#pragma once

#include "barkonce/checks/check.hpp"

// Each is defined in the file of its name.
namespace barkonce::checks {

using Made = std::shared_ptr<Check>;

Made command(const config::Section& section);
Made crashloop(const config::Section& section);
Made http(const config::Section& section);
Made log(const config::Section& section);

}  // namespace barkonce::checks
