#pragma once

#include "barkonce/channels/channel.hpp"

// Each is defined in the file of its name.
namespace barkonce::channels {

using Made = std::shared_ptr<const Channel>;

Made alertmanager(const config::Section& section);
Made command(const config::Section& section);
Made console(const config::Section& section);
Made dingtalk(const config::Section& section);
Made discord(const config::Section& section);
Made email(const config::Section& section);
Made feishu(const config::Section& section);
Made ntfy(const config::Section& section);
Made pagerduty(const config::Section& section);
Made slack(const config::Section& section);
Made telegram(const config::Section& section);
Made webhook(const config::Section& section);

}  // namespace barkonce::channels
