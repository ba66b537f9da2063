#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "barkonce/model/time.hpp"

// Requests to servers and programs, and their results, as plain values.
namespace barkonce {

using Pairs = std::vector<std::pair<std::string, std::string>>;

// One exchange through libcurl: HTTP, or SMTP when `mail_to` is set.
struct Request {
  std::string url;
  std::string method = "POST";
  Pairs headers;
  std::string body;
  Duration timeout = 30s;
  std::size_t reply_limit = 1 << 20;  // A longer reply is truncated.
  std::optional<std::string> proxy;   // Unset: as the environment says. Empty: none.
  std::string ca_file;
  bool connect_only = false;  // Ends once TCP, and for https TLS, is up.
  std::string username;
  std::string password;
  std::string mail_from;
  std::vector<std::string> mail_to;
  bool starttls = true;  // Mail to smtp:// goes only over TLS.
};

struct Reply {
  enum class Fault : std::uint8_t { network, certificate, ours };

  int status = 0;                // HTTP or SMTP; 0 if none came.
  std::string error;             // Why the exchange itself failed; empty if it did not.
  Fault fault = Fault::network;  // The origin of `error`.
  std::string body;
  Pairs headers;            // Names in lower case.
  bool maybe_sent = false;  // The request was written, so the service may have acted on it.
  std::optional<Duration> retry_after;
  Duration elapsed{};
  std::optional<Time> certificate_expiry;  // With `connect_only`: the earliest in the chain.
};

struct Command {
  std::vector<std::string> arguments;
  std::string input;
  Pairs environment;  // Added to the environment of barkonce.
  std::string directory;
  Duration timeout = 10s;
};

struct Exit {
  std::string launch_error;  // Why it could not be started; empty if it was.
  bool timed_out = false;
  int status = 0;  // 128 + the signal, if one killed it.
  int signal = 0;
  std::string output;  // This and `errors` are bounded in size.
  std::string errors;
  bool out_of_resources = false;  // The launch failed for lack of processes, descriptors or memory.

  bool succeeded() const { return launch_error.empty() && !timed_out && status == 0; }
};

// "exit 1", "killed by SIGKILL", "timed out", or the launch error.
std::string describe(const Exit& exit);

}  // namespace barkonce
