#pragma once

#include "barkonce/checks/check.hpp"

// Each is defined in the file of its name; `nagios` is in command.cpp, `tcp` and `tls` in port.cpp.
namespace barkonce::checks {

using CheckPtr = std::shared_ptr<Check>;

CheckPtr command(const config::Section& section);
CheckPtr crashloop(const config::Section& section);
CheckPtr disk(const config::Section& section);
CheckPtr file(const config::Section& section);
CheckPtr heartbeat(const config::Section& section);
CheckPtr http(const config::Section& section);
CheckPtr log(const config::Section& section);
CheckPtr memory(const config::Section& section);
CheckPtr nagios(const config::Section& section);
CheckPtr process(const config::Section& section);
CheckPtr systemd(const config::Section& section);
CheckPtr tcp(const config::Section& section);
CheckPtr tls(const config::Section& section);

}  // namespace barkonce::checks
