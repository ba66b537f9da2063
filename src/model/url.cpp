#include "barkonce/model/url.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

// Removes and returns what follows the first `separator`.
std::string take_after(std::string_view& text, char separator) {
  const auto at = text.find(separator);
  if (at == std::string_view::npos) return {};
  std::string rest(text.substr(at + 1));
  text = text.substr(0, at);
  return rest;
}

// Masking a name such as `gateway-2` would garble every line that holds it. A token, unlike a name, keeps
// changing between digits, capitals and small letters.
bool could_be_token(std::string_view part) {
  const auto sort_of = [](unsigned char c) { return isdigit(c) ? 1 : isupper(c) ? 2 : islower(c) ? 3 : 0; };
  int changes = 0;
  for (std::size_t i = 1; i < part.size(); ++i) {
    const int before = sort_of(part[i - 1]);
    const int now = sort_of(part[i]);
    changes += before != 0 && now != 0 && before != now ? 1 : 0;
  }
  const bool has_digit = part.find_first_of("0123456789") != std::string_view::npos;
  return changes >= 4 && part.size() >= (has_digit ? 8 : 20);
}

}  // namespace

std::string Url::origin() const { return scheme + "://" + (login.empty() ? "" : login + "@") + host; }
std::string Url::text() const { return origin() + path + (query.empty() ? "" : "?" + query); }
std::string Url::shown() const { return quotable(scheme + "://" + host + path); }

bool Url::is_loopback() const {
  const auto name = lower(host.substr(0, host.find(':')));
  const bool numeric = name.find_first_not_of("0123456789.") == std::string::npos;
  return name == "localhost" || (numeric && name.starts_with("127.")) || host.starts_with("[::1]");
}

void Url::add_parameter(std::string_view name, std::string_view value) {
  query += fmt::format("{}{}={}", query.empty() ? "" : "&", name, url_encoded(value));
}

std::optional<Url> parse_url(std::string_view text) {
  text = trim(text);
  const auto scheme_end = text.find("://");
  const bool spaced = std::ranges::any_of(text, [](unsigned char c) { return c <= ' '; });
  if (scheme_end == std::string_view::npos || spaced) return std::nullopt;
  Url url{.scheme = lower(text.substr(0, scheme_end))};
  text.remove_prefix(scheme_end + 3);
  take_after(text, '#');
  url.query = take_after(text, '?');
  const auto path_start = std::min(text.find('/'), text.size());
  url.path = text.substr(path_start);
  text = text.substr(0, path_start);
  if (const auto at = text.rfind('@'); at != std::string_view::npos) {
    url.login = text.substr(0, at);
    text.remove_prefix(at + 1);
  }
  url.host = text;
  if (text.empty() || text.starts_with(':')) return std::nullopt;
  text.remove_prefix(text.rfind(']') + 1);  // Past an IPv6 address, if there is one.
  const auto port = take_after(text, ':');
  const bool digits = port.size() <= 5 && port.find_first_not_of("0123456789") == std::string::npos;
  if (!digits || (!port.empty() && std::stoi(port) > 65535)) return std::nullopt;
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
    if (could_be_token(value) || sounds_secret(parameter.substr(0, parameter.find('='))))
      remember_secret(value);
  }
}

}  // namespace barkonce
