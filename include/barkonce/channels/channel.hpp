#pragma once

#include <functional>
#include <memory>
#include <variant>

#include "barkonce/config/section.hpp"
#include "barkonce/model/event.hpp"
#include "barkonce/retry/outcome.hpp"

namespace barkonce {

// What one message has to say.
struct Notification {
  std::vector<const Event*> events;  // Several make a digest, or a refresh.
  Time now;
  std::string host;
  std::string message_id;    // Of the message that first told this channel of this incident, if it was
                             // about nothing else.
  bool edit = false;         // A recovery that nobody asked to hear: change that message instead.
  bool refresh = false;      // Not news: the state of every alert that the channel knows, maybe of none.
  int new_dead_letters = 0;  // To be mentioned.
  std::string checkpoint;    // The latest `SendResult::memory`; survives restarts and changes of settings.
  std::string hint;          // From the `SendResult::again` that asked for this rendering.
};

struct Print {
  std::string text;  // For standard output.
};
using Payload = std::variant<Request, Command, Print>;
using Response = std::variant<Reply, Exit>;  // A Print answers with an Exit.

struct SendResult {
  Outcome outcome;
  std::string message_id;                 // Names the message, for later edits and replies.
  std::optional<std::string> checkpoint;  // Such as a chat's new id. Never a secret.
  std::optional<std::string> again;       // Render with this hint and resend at once; honoured twice at most.
};

// Requests that show whether a message would arrive, and send none. Each step makes the next from its reply.
struct DryRun {
  Outcome outcome;  // Of the whole, once there is no further request.
  std::optional<Request> request;
  std::function<DryRun(const Reply&)> next;
};

struct ChannelTraits {
  bool folds = false;               // A chat: what follows a message within `digest` becomes one digest.
  bool batches = false;             // One message takes all that wait, and none waits for others.
  bool tracks_state = false;        // It always gets recoveries.
  bool edits = false;               // It can show a recovery without a sound, given a receipt.
  bool idempotent = false;          // The service drops a second copy, so `at_most_once` may resend.
  Duration pace{};                  // The least time between two messages.
  std::optional<Duration> refresh;  // It forgets what it is not told again this often.
};

// What a person asked for in a chat.
struct ChatCommand {
  enum class Kind { ack, silence, status, refused };  // `refused` is only answered.
  Kind kind = Kind::status;
  std::int64_t incident = 0;
  std::string who;
  std::string reply_to;  // For `Inbox::answer`.
};

// The receiving side of a chat, by long polling.
class Inbox {
 public:
  struct Updates {
    std::vector<ChatCommand> commands;
    std::string position;   // For the next poll, once the orders are committed.
    Outcome outcome;        // Anything but `delivered` is a failed poll.
    bool conflict = false;  // Something else polls this bot; `outcome.error` explains.
  };
  virtual ~Inbox() = default;
  virtual Request poll(const std::string& position) const = 0;
  virtual Updates read(const Reply& reply, const std::string& position,
                       const std::string& checkpoint) const = 0;
  virtual Request answer(const ChatCommand& order, const std::string& text) const = 0;
};

// One service's wording and meanings. It does no I/O and keeps no state; `delivery` does both.
class Channel {
 public:
  virtual ~Channel() = default;

  virtual ChannelTraits traits() const = 0;
  // Equal for channels that an account failure stops together. It is only ever stored hashed.
  virtual std::string credential() const = 0;

  // Several transmissions go out together, and one success is enough. The sender sets their timeout.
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
