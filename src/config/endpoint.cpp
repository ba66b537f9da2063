#include "barkonce/config/endpoint.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce::config {
namespace {

// `secret` alone would mask the whole value, and with it a host that errors should name.
std::optional<std::string> text_or_file(const Section& section, std::string_view key) {
  return section.has(fmt::format("{}_file", key)) ? section.secret(key) : section.expanded(key);
}

// A part of the path or query that comes from ${NAME} is taken to be a secret, unless the whole URL does.
void remember_expanded_parts(const std::string& written, const Url& url) {
  if (written.starts_with("${") && written.find('}') + 1 == written.size()) return;
  const auto parts = replace_all(replace_all(url.path + "/" + url.query, "&", "/"), "=", "/");
  for (const auto part : split(parts, '/')) {
    if (!written.empty() && part.size() >= 8 && written.find(part) == std::string::npos)
      remember_secret(part);
  }
}

Url parse_checked(const Section& section, std::string_view key, std::string_view text,
                  std::string_view scheme) {
  const auto url = parse_url(text);
  if (url && (url->scheme == scheme || url->scheme == fmt::format("{}s", scheme))) {
    remember_secrets_of(*url);
    return *url;
  }
  if (section.complete()) {
    section.error(key,
                  fmt::format("must be a URL like {0}s://host/ or {0}://host:port/, with no spaces", scheme));
  }
  return {};
}

}  // namespace

Url read_url(const Section& section, std::string_view key, std::string_view default_value,
             std::string_view scheme) {
  if (default_value.empty()) section.require(key);
  const auto text = text_or_file(section, key);
  if (!text) return parse_url(default_value).value_or(Url{});
  Url url = parse_checked(section, key, *text, scheme);
  remember_expanded_parts(section.text(key).value_or(""), url);
  return url;
}

std::vector<Url> read_urls(const Section& section, std::string_view key) {
  if (section.type(key) != Section::Type::list) return {read_url(section, key)};
  std::vector<Url> urls;
  for (const auto& text : section.expanded_texts(key))
    urls.push_back(parse_checked(section, key, text, "http"));
  if (urls.empty() && section.complete()) section.error(key, "must hold at least one URL");
  return urls;
}

Request read_transport(const Section& section) {
  Request request{.reply_limit = 64 << 10, .proxy = text_or_file(section, "proxy")};
  if (const auto file = section.expanded("ca_file")) request.ca_file = section.resolve(*file);
  if (request.proxy && !request.proxy->empty()) {
    constexpr std::array schemes{"http", "https", "socks4", "socks4a", "socks5", "socks5h"};
    const auto url = parse_url(*request.proxy);
    if (url) remember_secrets_of(*url);
    if ((!url || std::ranges::count(schemes, url->scheme) == 0) && section.complete()) {
      section.error("proxy", R"(must be a URL like http://host:3128 or socks5h://host:1080, or "" for none)");
    }
  }
  return request;
}

Pairs read_headers(const Section& section) {
  auto headers = section.secret_pairs("headers");
  for (auto& [name, value] : headers) {
    value = std::string(trim(value));
    const auto invalid = [](unsigned char c) { return c <= ' ' || c == ':' || c > '~'; };
    if (name.empty() || std::ranges::any_of(name, invalid)) {
      section.error("headers", fmt::format("has \"{}\", which is not the name of a header", printable(name)));
    } else if (value.find_first_of("\r\n") != std::string::npos) {
      section.error("headers", fmt::format("has a line break in the value of {}", name));
    }
  }
  return headers;
}

std::string read_method(const Section& section, std::string_view default_value) {
  const std::vector<std::string> methods{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"};
  const auto chosen = section.choice("method", methods);
  return chosen ? methods[*chosen] : std::string(default_value);
}

}  // namespace barkonce::config
