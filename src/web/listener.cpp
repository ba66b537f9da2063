// Authentication and routing.
#include "barkonce/web/listener.hpp"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "barkonce/model/crypto.hpp"
#include "barkonce/model/text.hpp"
#include "handlers.hpp"
#include "server.hpp"

namespace barkonce::web {
namespace {

constexpr std::size_t longest_open_body = 10'000;  // Of a ping's body, as Healthchecks does.
constexpr Duration listen_retry_interval = 5s;

struct Route {
  std::string_view method;
  std::string_view path;  // With a `*` at its end, a prefix.
  std::function<void(const Context&)> handler;
  bool open = false;  // It needs no token.

  bool matches(std::string_view requested) const {
    return path.ends_with('*') ? requested.starts_with(path.substr(0, path.size() - 1)) : requested == path;
  }
};

std::vector<Route> routes_with(AlertReader& reader) {
  return {{"POST", "/api/v2/alerts", [&reader](const Context& context) { post_alerts(context, reader); }},
          {"GET", "/api/v2/alerts", get_alerts},
          {"GET", "/api/v2/receivers", get_receivers},
          {"GET", "/api/v2/status", get_status},
          {"GET", "/api/v2/silences", get_silences},
          {"POST", "/api/v2/silences", post_silence},
          {"GET", "/api/v2/silence/*", get_silence},
          {"DELETE", "/api/v2/silence/*", delete_silence},
          {"GET", "/ping/*", handle_ping, true},
          {"POST", "/ping/*", handle_ping, true},
          {"GET", "/healthz", get_health, true},
          {"GET", "/-/healthy", get_readiness, true},
          {"GET", "/-/ready", get_readiness, true},
          {"GET", "/metrics", get_metrics},
          {"GET", "/", show_overview},
          {"GET", "/alert", show_alert},
          {"GET", "/history", show_history},
          {"GET", "/files/*", show_file},
          {"POST", "/order", handle_button}};
}

std::string basic_password(std::string_view encoded) {
  const std::string login = from_base64(std::string(encoded)).value_or("");
  const auto colon = login.find(':');
  return colon == std::string::npos ? "" : login.substr(colon + 1);
}

bool has_token(const HttpRequest& request, const std::string& token) {
  const auto header = request.header("Authorization");
  const auto scheme = header.substr(0, header.find(' '));
  const auto given = trim(header.substr(scheme.size()));
  if (same_ignoring_case(scheme, "Basic")) return equals_secret(basic_password(given), token);
  return same_ignoring_case(scheme, "Bearer") && equals_secret(given, token);
}

HttpError http_error(int status, std::string why, Pairs headers = {}) {
  HttpError error{text_response(status, std::move(why))};
  error.response.headers = std::move(headers);
  return error;
}

void set_alert(RuntimeApi& runtime, std::optional<Finding> problem) {
  runtime.execute(control::SetOwnAlert{std::string(own::listener), std::move(problem)}, [](const auto&) {});
}

}  // namespace

struct Listener::Impl {
  explicit Impl(RuntimeApi& given) : runtime(given) {}

  const Route* route_for(const HttpRequest& request) const {
    const auto method = request.method == "HEAD" ? std::string_view("GET") : std::string_view(request.method);
    const auto found = std::ranges::find_if(
        routes, [&](const Route& route) { return route.method == method && route.matches(request.path); });
    return found == routes.end() ? nullptr : &*found;
  }

  std::size_t admit(const HttpRequest& request) const {
    const Route* route = route_for(request);
    if (route != nullptr && route->open) return longest_open_body;
    if (!has_token(request, token)) {
      throw http_error(401, "send the [listen] token, as a Bearer token or as the Basic password\n",
                       {{"WWW-Authenticate", R"(Basic realm="barkonce", charset="UTF-8")"}});
    }
    if (route != nullptr) return std::numeric_limits<std::size_t>::max();
    std::vector<std::string_view> methods;
    for (const Route& other : routes) {
      if (other.matches(request.path)) methods.push_back(other.method);
    }
    if (methods.empty()) throw http_error(404, "not found\n");
    throw http_error(405, "method not allowed\n", {{"Allow", fmt::to_string(fmt::join(methods, ", "))}});
  }

  void answer(const HttpRequest& request, Respond respond) const {
    const Route& route = *route_for(request);
    const Context context{runtime, request, std::string_view(request.path).substr(route.path.size() - 1),
                          std::move(respond)};
    try {
      if (runtime.stopping() || !server) throw http_error(503, "barkonce is stopping\n");
      route.handler(context);
    } catch (HttpError& error) {
      context.respond(std::move(error.response));
    } catch (const std::exception& error) {
      spdlog::error("cannot answer {} {}: {}", route.method, route.path, error.what());
      context.respond(text_response(500, "barkonce could not answer; see its log\n"));
    }
  }

  // A post to another path that ends in /alerts has a wrong prefix or API version. A 503 is not reported,
  // since the alerts are then sent from memory, or barkonce is stopping. Without the token, nobody is paged.
  void refused(const HttpRequest& request, const HttpResponse& response) const {
    if (request.method == "POST" && request.path.ends_with("/alerts") && response.status != 503 &&
        has_token(request, token))
      report_refusal(runtime, request, response);
  }

  RuntimeApi& runtime;
  AlertReader reader;
  std::vector<Route> routes = routes_with(reader);
  std::string token;
  std::unique_ptr<Server> server;
  Loop::Handle retry_timer;
};

Listener::Listener(RuntimeApi& runtime) : impl_(std::make_unique<Impl>(runtime)) { listen_or_retry(); }

// A port that is taken, or an address that is not up yet, must not keep the checks from running.
void Listener::listen_or_retry() {
  RuntimeApi& runtime = impl_->runtime;
  try {
    apply(runtime.settings().listen);
  } catch (const CannotListen& error) {
    if (!impl_->retry_timer)
      spdlog::error("{}; trying again every {}", error.what(), human_duration(listen_retry_interval));
    impl_->retry_timer = runtime.loop().after(listen_retry_interval, [this] { listen_or_retry(); });
    set_alert(
        runtime,
        Finding{.summary = error.what(),
                .headline = "barkonce cannot listen",
                .detail = "Pings and posted alerts cannot reach it. Its checks go on, and it keeps trying.",
                .cause = Cause{CauseClass::transient, error.what()}});
  }
}

Listener::~Listener() = default;

void Listener::configure(const std::optional<Listen>& listen) try {
  apply(listen);
} catch (const CannotListen&) {
  // If it was not listening before, the error is ignored, and the next retry uses the new address.
  if (!impl_->retry_timer) throw;
}

void Listener::apply(const std::optional<Listen>& listen) {
  Impl& impl = *impl_;
  if (listen) {
    if (!impl.server) {
      impl.server = std::make_unique<Server>(
          impl.runtime.loop(),
          Server::Hooks{std::bind_front(&Impl::admit, &impl), std::bind_front(&Impl::answer, &impl),
                        std::bind_front(&Impl::refused, &impl)});
    }
    impl.server->listen(*listen);
    impl.token = listen->token;
    spdlog::info("listening on {}://{}/", listen->certificate.empty() ? "http" : "https", listen->address());
  } else {
    impl.server.reset();
  }
  impl.retry_timer.reset();
  set_alert(impl.runtime, std::nullopt);
}

}  // namespace barkonce::web
