#pragma once

#include "barkonce/channels/channel.hpp"

// Each is defined in the file of its name.
namespace barkonce::channels {

using Made = std::shared_ptr<const Channel>;

Made console(const config::Section& section);
Made telegram(const config::Section& section);
Made webhook(const config::Section& section);

}  // namespace barkonce::channels
