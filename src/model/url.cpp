#include "barkonce/model/url.hpp"

#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <cctype>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

// Masking a name such as `gateway-2` would garble every line that holds it. A token, unlike a name, keeps
// changing between digits, capitals and small letters.
bool could_be_token(std::string_view part) {
  const auto class_of = [](unsigned char c) { return isdigit(c) ? 1 : isupper(c) ? 2 : islower(c) ? 3 : 0; };
  int changes = 0;
  for (std::size_t i = 1; i < part.size(); ++i) {
    const int before = class_of(part[i - 1]);
    const int now = class_of(part[i]);
    changes += before != 0 && now != 0 && before != now ? 1 : 0;
  }
  const bool has_digit = part.find_first_of("0123456789") != std::string_view::npos;
  return changes >= 4 && part.size() >= (has_digit ? 8 : 20);
}

}  // namespace

std::string Url::origin() const { return scheme + "://" + (login.empty() ? "" : login + "@") + host; }
std::string Url::text() const { return origin() + path + (query.empty() ? "" : "?" + query); }
std::string Url::shown() const { return sanitized(scheme + "://" + host + path); }

bool Url::is_loopback() const {
  const auto name = lower(host.substr(0, host.find(':')));
  const bool numeric = name.find_first_not_of("0123456789.") == std::string::npos;
  return name == "localhost" || (numeric && name.starts_with("127.")) || host.starts_with("[::1]");
}

void Url::add_parameter(std::string_view name, std::string_view value) {
  query += fmt::format("{}{}={}", query.empty() ? "" : "&", name, url_encoded(value));
}

std::optional<Url> parse_url(std::string_view text) {
  // Looser than RFC 3986 and Boost.URL: people write a raw `@` in a password, and `|` or `{}` in a query.
  static const RE2 form(R"(([^:]*)://(?:([^/?#]*)@)?)"                    // Scheme and login.
                        R"(((?:[^/?#@]*\])?[^/?#@:\]]*(?::(\d{0,5}))?))"  // Host and port.
                        R"((/[^?#]*)?(?:\?([^#]*))?(?:#.*)?)",            // Path, query and fragment.
                        RE2::Latin1);
  text = trim(text);
  if (std::ranges::any_of(text, [](unsigned char c) { return c <= ' '; })) return std::nullopt;
  Url url;
  std::string port;
  if (!RE2::FullMatch(text, form, &url.scheme, &url.login, &url.host, &port, &url.path, &url.query))
    return std::nullopt;
  if (url.host.empty() || url.host.starts_with(':') || std::stoi("0" + port) > 65535) return std::nullopt;
  url.scheme = lower(url.scheme);
  return url;
}

std::string url_encoded(std::string_view text) {
  std::string encoded;
  for (const unsigned char c : text) {
    const bool plain = c < 128 && (isalnum(c) || c == '-' || c == '.' || c == '_' || c == '~');
    encoded += plain ? std::string(1, static_cast<char>(c)) : fmt::format("%{:02X}", c);
  }
  return encoded;
}

void remember_secrets_of(const Url& url) {
  // A login without a password is itself a token.
  if (!url.login.empty()) remember_secret(url.login.substr(url.login.find(':') + 1));
  for (const auto segment : split(url.path, '/')) {
    if (could_be_token(segment)) remember_secret(segment);
  }
  for (const auto parameter : split(url.query, '&')) {
    const auto value = parameter.substr(parameter.find('=') + 1);
    if (could_be_token(value) || is_secret_name(parameter.substr(0, parameter.find('='))))
      remember_secret(value);
  }
}

}  // namespace barkonce
