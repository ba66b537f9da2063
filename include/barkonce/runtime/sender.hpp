#pragma once

#include "barkonce/delivery/outbox.hpp"
#include "barkonce/system/io_services.hpp"

namespace barkonce {

// One attempt at one message: renders it, sends it and reads the answer. `done` comes later, on the loop.
void send_message(IoServices& io, OutgoingMessage message, std::function<void(SendResult)> done);

}  // namespace barkonce
