#include "chat.hpp"
#include "kinds.hpp"

namespace barkonce::channels {
namespace {

class Console final : public Channel {
 public:
  explicit Console(ChatText text) : text_(std::move(text)) {}

  ChannelTraits traits() const override { return {}; }
  std::string credential() const override { return "console"; }

  std::vector<Payload> render(const Notification& notification) const override {
    return {Print{text_.write(notification, {.limit = 16000}) + "\n"}};
  }

  SendResult classify(const Notification&, const Response& response) const override {
    const auto& exit = std::get<Exit>(response);
    if (exit.succeeded()) return {};
    return {.outcome = {.result = Result::transient, .error = describe(exit)}};
  }

 private:
  ChatText text_;
};

}  // namespace

ChannelPtr console(const config::Section& section) { return std::make_shared<Console>(ChatText(section)); }

}  // namespace barkonce::channels

std::shared_ptr<const barkonce::Channel> barkonce::make_console() {
  return std::make_shared<channels::Console>(channels::ChatText());
}
