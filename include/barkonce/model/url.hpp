#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace barkonce {

struct Url {
  std::string scheme;  // In lower case.
  std::string login;   // `user:password`, as written.
  std::string host;    // With its port, if one is written.
  std::string path;
  std::string query;

  std::string origin() const;  // Everything before the path.
  std::string text() const;
  std::string shown() const;  // For display: masked, and without the login and the query.
  bool is_loopback() const;
  void add_parameter(std::string_view name, std::string_view value);
};

std::optional<Url> parse_url(std::string_view text);
std::string url_encoded(std::string_view text);

// Registers as secrets the password, and every part of the path or query that could be a token.
void remember_secrets_of(const Url& url);

}  // namespace barkonce
