// /ping/ID, as Healthchecks has it. The id takes the place of the token.
#include <charconv>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "handlers.hpp"

namespace barkonce::web {
namespace {

// Unset for `log`, which changes nothing.
std::optional<Ping> ping_for(std::string_view suffix, std::string_view body) {
  constexpr std::size_t longest_message = 16 << 10;  // The cause is more often at the end of a job's output.
  const std::string message(trim(masked_tail(body, longest_message)));
  if (suffix.empty()) return Ping{Ping::Kind::success, message};
  if (suffix == "start") return Ping{Ping::Kind::start, message};
  if (suffix == "fail") return Ping{Ping::Kind::failure, message};
  if (suffix == "log") return std::nullopt;
  std::uint8_t status = 0;
  const auto read = std::from_chars(suffix.begin(), suffix.end(), status);
  if (read.ec != std::errc{} || read.ptr != suffix.end())
    throw HttpError{text_response(400, "invalid url format")};
  if (status == 0) return Ping{Ping::Kind::success, message};
  return Ping{Ping::Kind::failure,
              "exit " + std::to_string(status) + (message.empty() ? "" : ": " + message)};
}

}  // namespace

void handle_ping(const Context& context) {
  std::string_view path = context.rest;
  if (path.ends_with('/')) path.remove_suffix(1);
  const auto encoded_id = path.substr(0, path.find('/'));
  const auto ping = ping_for(path.substr(std::min(path.size(), encoded_id.size() + 1)), context.request.body);

  const std::string id = url_decoded(encoded_id);
  std::vector<std::string> names;
  for (const CheckStatus* status : context.runtime.checks()) {
    const Check& check = *status->settings.check;
    if (check.takes_pings() && equals_secret(id, check.ping_id())) names.push_back(status->settings.name);
  }
  if (names.empty()) throw HttpError{text_response(404, "not found")};
  if (names.size() > 1) throw HttpError{text_response(409, "ambiguous slug")};
  if (!ping) return context.respond(text_response(200, "OK"));
  context.execute(control::SendPing{names.front(), *ping}, text_response(200, "OK"));
}

}  // namespace barkonce::web
