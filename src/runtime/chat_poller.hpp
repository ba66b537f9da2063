#pragma once

#include "runtime.hpp"

namespace barkonce {

// Listens to one chat for button presses and /status.
class ChatPoller : public std::enable_shared_from_this<ChatPoller> {
 public:
  ChatPoller(Runtime& runtime, Destination destination)
      : runtime_(runtime), destination_(std::move(destination)) {}

  // Makes `pollers` match the runtime's channels. A poller with unchanged settings is kept.
  static void configure(std::vector<std::shared_ptr<ChatPoller>>& pollers, Runtime& runtime);
  static std::string checkpoint_name(const Destination& destination) {
    return "chat:" + destination.credential;
  }

 private:
  void poll();
  void read(const Reply& reply);
  void execute(const ChatCommand& command);
  void answer(const ChatCommand& command, const std::string& text);

  Runtime& runtime_;
  Destination destination_;
  int failures_ = 0;
  bool stopped_ = false;
  Loop::Handle pause_;
};

}  // namespace barkonce
