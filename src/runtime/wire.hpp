#pragma once

#include "barkonce/runtime/commands.hpp"
#include "barkonce/system/message_socket.hpp"

// Commands and responses as JSON, for the sockets and the spool.
namespace barkonce::control {

std::string encode(const Remote& command);
std::string encode(const Response& response);
Remote decode_command(std::string_view text);  // Throws if it is not a command that this version knows.

// Unset if the server closed the connection without a response.
std::optional<Response> ask_through(const MessageClient& client, const Remote& command);

}  // namespace barkonce::control
