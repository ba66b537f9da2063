#include <fmt/chrono.h>
#include <re2/re2.h>

#include "barkonce/config/endpoint.hpp"
#include "barkonce/model/crypto.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "chat.hpp"
#include "http.hpp"
#include "kinds.hpp"

namespace barkonce::channels {
namespace {

struct Mailbox {
  std::string name;
  std::string address;
};

// RFC 2047, in words that are short enough for a line and hold whole characters.
std::string encoded_words(std::string_view text) {
  std::vector<std::string> words;
  while (!text.empty()) {
    auto size = std::min<std::size_t>(text.size(), 39);
    while (size < text.size() && (text[size] & 0xC0) == 0x80) --size;
    words.push_back("=?UTF-8?B?" + base64(text.substr(0, size)) + "?=");
    text.remove_prefix(size);
  }
  return fmt::to_string(fmt::join(words, "\r\n "));
}

std::string header_form(const Mailbox& box) {
  return box.name.empty() ? box.address : fmt::format("{} <{}>", encoded_words(box.name), box.address);
}

Mailbox read_mailbox(const config::Section& section, std::string_view key, const std::string& text) {
  static const RE2 form(
      R"re(\s*(?:"?([^<>"]*?)"?\s*<([^\s<>@,]+@[^\s<>@,]+)>|([^\s<>@,]+@[^\s<>@,]+))\s*)re");
  Mailbox box;
  std::string bare;
  if (!RE2::FullMatch(text, form, &box.name, &box.address, &bare)) {
    section.error(key, fmt::format("\"{}\" is not one address, like ops@example.org", printable(text)));
  }
  box.address += bare;
  return box;
}

// The SMTP step that got a 5xx decides whether only this mail fails, or every mail.
Result result_of(const Reply& reply) {
  if (reply.status < 500) return Result::transient;
  const bool this_mail = reply.maybe_sent || reply.status == 552 || reply.error.starts_with("RCPT") ||
                         reply.error.starts_with("DATA");
  return this_mail ? Result::request : Result::account;
}

class Email final : public Channel {
 public:
  explicit Email(const config::Section& section) : request_(config::read_transport(section)), text_(section) {
    const Url url = config::read_url(section, "url", {}, "smtp");
    request_.url = url.text();
    request_.proxy = request_.proxy.value_or("");  // A proxy in the environment is meant for the web.
    request_.username = section.expanded("username").value_or("");
    request_.password = section.secret("password").value_or("");
    const bool logs_in = !request_.password.empty() || !url.login.empty();
    request_.starttls = section.flag("starttls").value_or(logs_in || !url.is_loopback());

    section.require("from");
    if (const auto from = section.expanded("from")) from_ = read_mailbox(section, "from", *from);
    request_.mail_from = from_.address;
    for (const auto& text : section.expanded_texts("to")) {
      const auto box = read_mailbox(section, "to", text);
      request_.mail_to.push_back(box.address);
      to_.push_back(header_form(box));
    }
    if (to_.empty() && section.complete()) section.error("to", "must name at least one address");
  }

  ChannelTraits traits() const override { return {.folds = true}; }

  std::string credential() const override {
    return fmt::format("{}\n{}\n{}\n{}", request_.url, request_.username, request_.password, from_.address);
  }

  std::vector<Payload> render(const Notification& notification) const override {
    const auto text = text_.write(notification, {.limit = 50'000});
    Request request = request_;
    const auto header = [&](std::string_view name, std::string_view value) {
      request.body += fmt::format("{}: {}\r\n", name, value);
    };
    header("Date", fmt::format("{:%a, %d %b %Y %H:%M:%S} +0000",
                               fmt::gmtime(notification.now.time_since_epoch() / 1s)));
    header("From", header_form(from_));
    header("To", fmt::to_string(fmt::join(to_, ",\r\n ")));
    header("Subject", encoded_words(cut_utf16(text.substr(0, text.find('\n')), 200)));
    header("Message-ID", message_id(notification));
    if (notification.message_id.starts_with('<')) {
      header("In-Reply-To", notification.message_id);
      header("References", notification.message_id);
    }
    header("Auto-Submitted", "auto-generated");
    header("MIME-Version", "1.0");
    header("Content-Type", "text/plain; charset=UTF-8");
    header("Content-Transfer-Encoding", "base64");  // So no line is too long, and none is a lone dot.
    const auto content = base64(replace_all(text + "\n", "\n", "\r\n"));
    for (std::size_t at = 0; at < content.size(); at += 76) request.body += "\r\n" + content.substr(at, 76);
    request.body += "\r\n";
    return {std::move(request)};
  }

  SendResult classify(const Notification& notification, const Response& response) const override {
    const auto& reply = std::get<Reply>(response);
    if (reply.error.empty())
      return {.outcome = {.status = reply.status}, .message_id = message_id(notification)};
    const bool refused = reply.status >= 400;
    return {{.result = is_throttling(reply.body) ? Result::transient : result_of(reply),
             .status = refused ? reply.status : 0,
             .error = sanitized(refused && !reply.body.empty() ? reply.body : reply.error),
             .maybe_sent = reply.maybe_sent && !refused}};
  }

 private:
  std::string message_id(const Notification& notification) const {
    return fmt::format("<{}@{}>", notification_id(notification),
                       from_.address.substr(from_.address.find('@') + 1));
  }

  Request request_;
  ChatText text_;
  Mailbox from_;
  std::vector<std::string> to_;
};

}  // namespace

ChannelPtr email(const config::Section& section) { return std::make_shared<Email>(section); }

}  // namespace barkonce::channels
