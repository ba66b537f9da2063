#include "refused.hpp"

#include <fmt/format.h>

#include "barkonce/model/json.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce::web {
namespace {

std::string reason_in(const HttpRequest& request, const HttpResponse& response) {
  if (response.status == 404) return fmt::format("alerts go to /api/v2/alerts, not to {}", request.path);
  const Json body = parse_json(response.body);
  if (body.is_null()) return std::string(trim(response.body));
  return text_of(body.is_object() ? member(body, "message") : body);
}

}  // namespace

// Another path is a sender with a wrong prefix or API version. After a 503 the alerts page from memory, or
// barkonce is stopping.
bool loses_alerts(const HttpRequest& request, const HttpResponse& response) {
  return request.method == "POST" && request.path.ends_with("/alerts") && response.status != 503;
}

void report_refusal(RuntimeApi& runtime, const HttpRequest& request, const HttpResponse& response) {
  if (runtime.stopping()) return;
  const auto host = request.header("Barkonce-Host");
  const std::string sender = sanitized(host.empty() ? request.header("User-Agent") : host, 100);
  const std::string what = fmt::format("{} got HTTP {}: {}", sender.empty() ? "a sender" : sender,
                                       response.status, reason_in(request, response));
  const Finding finding{.summary = "posted alerts were refused; " + what,
                        .headline = "barkonce has refused posted alerts",
                        .detail = "Nobody is told of them; " + what};
  runtime.execute(control::RaiseOwnAlert{std::string(refused_alerts), finding}, [](const auto&) {});
}

}  // namespace barkonce::web
