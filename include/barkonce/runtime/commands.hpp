#pragma once

#include <span>
#include <variant>

#include "barkonce/channels/channel.hpp"
#include "barkonce/checks/check.hpp"
#include "barkonce/engine/silence.hpp"
#include "barkonce/runtime/posted.hpp"

// Every change that the command line, the HTTP API, the web page or a chat button can ask for.
namespace barkonce::control {

struct Ack {
  std::string glob;
  std::string who;
};
struct Resolve {
  std::string glob;
  std::string who;
};
struct AddSilence {
  std::string glob;
  Duration length{};
  std::string who;
  std::string comment;
};
struct EndSilence {
  std::string id;  // A prefix is enough.
};
struct RetryDead {
  std::string id;  // Empty for all dead letters.
};
struct DropDead {
  std::string id;  // Empty for all dead letters.
};
struct Report {
  std::string name;
  bool ok = false;
  Finding finding;
  std::optional<std::string> message;  // Takes the place of `finding`, and is searched for the cause.
  std::optional<Severity> severity;
  bool job = false;                 // It comes from `wrap`.
  std::optional<std::string> user;  // Set by the owner if the report comes from another local user.
};
struct RecordTest {  // `barkonce test` has sent a message by itself.
  std::string id;
  std::string channel;
  std::string credential;
  SendResult result;
  bool all_passed = false;
};
struct RunChecks {};
struct Flush {};  // Stores minor changes too, so that a reader of the database sees the present state.

// The commands that another process can send.
using Remote = std::variant<Ack, Resolve, AddSilence, EndSilence, RetryDead, DropDead, Report, RecordTest,
                            RunChecks, Flush>;

struct PostAlerts {
  std::span<const PostedAlert> alerts;  // They need to last only for the call.
  std::string host;                     // Set if another barkonce sent them.
  Duration refresh{};                   // How often that barkonce posts.
};
struct PutSilence {
  Silence silence;       // It is added, or replaces the silence with its id.
  std::string replaces;  // The id of another silence to end.
};
struct SendPing {
  std::string check;
  Ping ping;
};
struct SetOwnAlert {  // One of barkonce's alerts about itself.
  std::string key;
  std::optional<Finding> problem;  // Unset if it is ok.
};
struct RaiseOwnAlert {  // The same for something that happened, and has no recovery.
  std::string key;
  Finding finding;
};

// The commands that only the listener, inside the daemon, can send.
using Local = std::variant<PostAlerts, PutSilence, SendPing, SetOwnAlert, RaiseOwnAlert>;

constexpr std::string_view not_stored = "the store is failing or slow, so this is not on disk yet";

struct Response {
  std::string error;    // Why the command was refused, if it was.
  std::string warning;  // Set if the command was done, but something needs attention.
  bool stored = true;
  std::vector<std::string> alerts;  // The first few that the command applied to.
  std::int64_t count = 0;           // How many alerts or dead letters it applied to.
  std::string id;                   // The id of the silence.
  Time until;                       // The end of the silence.
};
using Respond = std::function<void(Response)>;

Event test_event(const std::string& host, Time now);

}  // namespace barkonce::control
