#include <sysexits.h>

#include <algorithm>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "chat.hpp"
#include "http.hpp"
#include "kinds.hpp"

namespace barkonce::channels {
namespace {

// Most scripts exit 1 when the network is down, so a failure is worth another try unless it says otherwise.
Result result_of(const Exit& exit) {
  if (exit.succeeded()) return Result::delivered;
  if (exit.status == EX_NOPERM || exit.status == EX_CONFIG) return Result::account;
  const bool refused = exit.status == EX_USAGE || exit.status == EX_DATAERR || exit.status == EX_NOUSER;
  return refused ? Result::request : Result::transient;
}

// An event reaches the program only as data, never as part of its command line.
class CommandChannel final : public Channel {
 public:
  explicit CommandChannel(const config::Section& section)
      : command_(section.command("command").value_or(Command{})), text_(section) {
    section.require("command");
    command_.environment = section.secret_pairs("env");
  }

  ChannelTraits traits() const override { return {}; }

  std::string credential() const override {
    std::string all;
    for (const auto& argument : command_.arguments) all += argument + "\n";
    for (const auto& [name, value] : command_.environment) all += value + "\n";
    return all;
  }

  std::vector<Payload> render(const Notification& notification) const override {
    constexpr std::size_t limit = 16000;
    Command command = command_;
    command.input = dump(event_document(notification)) + "\n";
    for (auto [name, value] : fields_of(*notification.events.front(), notification.now)) {
      value =
          name == "text" ? text_.write(notification, {.limit = limit}) : cut_utf16(printable(value), limit);
      std::ranges::transform(name, name.begin(), ::toupper);
      command.environment.emplace_back("BARKONCE_" + name, value);
    }
    return {std::move(command)};
  }

  SendResult classify(const Notification&, const Response& response) const override {
    const auto& exit = std::get<Exit>(response);
    Outcome outcome{.result = result_of(exit), .status = exit.status};
    if (outcome.result == Result::delivered) return {outcome};
    const auto output = trim(trim(exit.errors).empty() ? exit.output : exit.errors);
    outcome.error = sanitized(describe(exit) + (output.empty() ? "" : ": ") + sanitized_last_line(output));
    outcome.maybe_sent =
        outcome.result == Result::transient && exit.launch_error.empty() && exit.status != EX_TEMPFAIL;
    return {outcome};
  }

 private:
  Command command_;
  ChatText text_;
};

}  // namespace

ChannelPtr command(const config::Section& section) { return std::make_shared<CommandChannel>(section); }

}  // namespace barkonce::channels
