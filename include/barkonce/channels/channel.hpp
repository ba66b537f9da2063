#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "barkonce/config/section.hpp"
#include "barkonce/model/event.hpp"
#include "barkonce/retry/outcome.hpp"

namespace barkonce {

// The content of one message.
struct Notification {
  std::vector<const Event*> events;  // Several events make a digest or a refresh.
  Time now;
  std::string host;
  std::string message_id;    // The message that announced this incident, and no other, on this channel.
  bool edit = false;         // Show this recovery by editing that message, and send no new one.
  bool refresh = false;      // The events are the current state of every alert. There may be none.
  int new_dead_letters = 0;  // The message mentions this count.
  std::string checkpoint;    // The latest `SendResult::checkpoint`. It survives restarts and reloads.
  std::string hint;          // The `SendResult::again` that caused this rendering.
};

struct Print {
  std::string text;  // For standard output.
};
using Payload = std::variant<Request, Command, Print>;
using Response = std::variant<Reply, Exit>;  // The response to a Print is an Exit.

struct SendResult {
  Outcome outcome;
  std::string message_id;                 // Identifies the message, for later edits and replies.
  std::optional<std::string> checkpoint;  // State to store, such as a chat's new id. Never a secret.
  std::optional<std::string> again;       // Render with this hint and resend at once, at most twice.
};

// Requests that test a channel without sending a message. `next` turns a reply into the following step.
struct DryRun {
  Outcome outcome;  // The final result, once `request` is unset.
  std::optional<Request> request;
  std::function<DryRun(const Reply&)> next;
};

struct ChannelTraits {
  bool folds = false;               // Events that follow a message within `digest` become one digest.
  bool batches = false;             // One message carries every queued event, without waiting for more.
  bool tracks_state = false;        // It always gets recoveries.
  bool edits = false;               // It can show a recovery silently, by editing the earlier message.
  bool idempotent = false;          // The service drops a second copy, so `at_most_once` may resend.
  Duration pace{};                  // The least time between two messages.
  std::optional<Duration> refresh;  // The service needs every firing alert to be resent this often.
};

// A command that a user gave in a chat.
struct ChatCommand {
  enum class Kind { ack, silence, status, refused };  // `refused` only gets a reply.
  Kind kind = Kind::status;
  std::int64_t firing_id = 0;
  std::string who;
  std::string reply_to;  // For `Inbox::answer`.
};

// The receiving side of a chat, by long polling.
class Inbox {
 public:
  struct Updates {
    std::vector<ChatCommand> commands;
    std::string position;   // For the next poll, once the commands are committed.
    Outcome outcome;        // Anything but `delivered` is a failed poll.
    bool conflict = false;  // Something else polls this bot; `outcome.error` explains.
  };
  virtual ~Inbox() = default;
  virtual Request poll(const std::string& position) const = 0;
  virtual Updates read(const Reply& reply, const std::string& position,
                       const std::string& checkpoint) const = 0;
  virtual Request answer(const ChatCommand& command, const std::string& text) const = 0;
};

// Renders messages for one service, and classifies its responses.
// It does no I/O and keeps no state; `delivery` does both.
class Channel {
 public:
  virtual ~Channel() = default;

  virtual ChannelTraits traits() const = 0;
  // Equal for channels that an account failure stops together. It is only ever stored hashed.
  virtual std::string credential() const = 0;

  // Several payloads are sent together, and one success is enough. The sender sets their timeout.
  virtual std::vector<Payload> render(const Notification& notification) const = 0;
  virtual SendResult classify(const Notification& notification, const Response& response) const = 0;

  // For `doctor` and `init`. Unset if the service has no harmless request. The channel must outlive it.
  virtual std::optional<DryRun> dry_run() const { return std::nullopt; }
  virtual const Inbox* inbox() const { return nullptr; }
};

// Reads `kind` and that kind's settings. Null if the kind is unknown, which is recorded in `section`.
std::shared_ptr<const Channel> make_channel(const config::Section& section);
std::shared_ptr<const Channel> make_console();

}  // namespace barkonce
