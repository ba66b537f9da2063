#include "wire.hpp"

#include <boost/mp11/algorithm.hpp>

#include "barkonce/model/json.hpp"

namespace barkonce {

BARKONCE_STORED(Cause, kind, line)
BARKONCE_STORED(Finding, summary, headline, detail, command, cause)
BARKONCE_STORED(Outcome, result, status, error)
BARKONCE_STORED(SendResult, outcome, checkpoint)

namespace control {

BARKONCE_STORED(Ack, glob, who)
BARKONCE_STORED(Resolve, glob, who)
BARKONCE_STORED(AddSilence, glob, length, who, comment)
BARKONCE_STORED(EndSilence, id)
BARKONCE_STORED(RetryDead, id)
BARKONCE_STORED(DropDead, id)
BARKONCE_STORED(Report, name, ok, finding, message, severity, job)
BARKONCE_STORED(RecordTest, id, channel, credential, result)
BARKONCE_STORED(Response, error, warning, stored, alerts, count, id, until)

namespace {

// In the order of `Remote`. When a command's members change, change its name too, so that a daemon which was
// not restarted after an upgrade refuses it clearly.
constexpr std::array<std::string_view, std::variant_size_v<Remote>> command_names{
    "ack", "resolve", "add_silence", "unsilence", "retry", "drop", "report", "record_test", "once", "flush"};

}  // namespace

std::string encode(const Remote& command) {
  Json json = Json::object();
  std::visit(
      [&]<class Typed>(const Typed& typed) {
        if constexpr (!std::is_empty_v<Typed>) json = typed;
      },
      command);
  if (member(json, "message").is_null()) json.erase("message");
  json["order"] = command_names.at(command.index());
  return dump(json);
}

// Members at their defaults are left out, so that only a refusal has an `error`.
std::string encode(const Response& response) {
  Json json = response;
  const Json defaults = Response{};
  for (const auto& each : defaults.items()) {
    if (json[each.key()] == each.value()) json.erase(each.key());
  }
  return dump(json);
}

Remote decode_command(std::string_view text) {
  const Json json = parse_json(text);
  const auto* name = std::ranges::find(command_names, text_of(member(json, "order")));
  if (name == command_names.end())
    throw std::runtime_error("the running barkonce does not know this order; restart it if it was upgraded");
  // A missing member takes its default, which here would turn an incomplete report into a failure.
  if (*name == "report" && !json.contains("ok")) throw std::runtime_error("the report does not have `ok`");
  return boost::mp11::mp_with_index<command_names.size()>(name - command_names.begin(), [&](auto index) {
    std::variant_alternative_t<index, Remote> typed;
    if constexpr (!std::is_empty_v<decltype(typed)>) json.get_to(typed);
    return Remote(std::move(typed));
  });
}

std::optional<Response> ask_through(const MessageClient& client, const Remote& command) {
  const std::string request = encode(command);
  if (request.size() > MessageClient::largest_message) return Response{.error = "that is too long an order"};
  const auto text = client.ask(request);
  if (!text) return Response{.error = "the running barkonce did not answer in time"};
  const Json json = parse_json(*text);
  return json.is_null() ? std::nullopt : std::optional(json.get<Response>());
}

}  // namespace control
}  // namespace barkonce
