#include "http.hpp"

#include <openssl/crypto.h>
#include <strings.h>

#include <charconv>

#include "api.hpp"
#include "barkonce/model/text.hpp"

namespace barkonce::web {

std::string_view HttpRequest::header(std::string_view name) const {
  for (const auto& [each, value] : headers) {
    if (same_ignoring_case(each, name)) return value;
  }
  return {};
}

HttpResponse text_response(int status, std::string text) {
  return {status, "text/plain; charset=utf-8", std::move(text)};
}

HttpResponse json_response(int status, std::string json) {
  return {status, "application/json", std::move(json)};
}

control::Respond Context::responder(HttpResponse done) const {
  return [respond = respond, done = std::move(done)](const control::Response& response) {
    if (response.stored)
      return respond(response.error.empty() ? done : invalid(429, response.error).response);
    HttpResponse unavailable = text_response(503, std::string(control::not_stored) + "\n");
    unavailable.headers = {{"Retry-After", "1"}};
    respond(std::move(unavailable));
  };
}

Fields::Fields(std::string_view encoded) {
  const std::string spaced = replace_all(std::string(encoded), "+", " ");
  for (const auto field : split(spaced, '&')) {
    const auto name = field.substr(0, field.find('='));
    fields_.emplace_back(url_decoded(name),
                         url_decoded(field.substr(std::min(field.size(), name.size() + 1))));
  }
}

std::optional<std::string> Fields::find(std::string_view name) const {
  const auto values = all(name);
  return values.empty() ? std::nullopt : std::optional(values.back());
}

std::vector<std::string> Fields::all(std::string_view name) const {
  std::vector<std::string> values;
  for (const auto& [each, value] : fields_) {
    if (each == name) values.push_back(value);
  }
  return values;
}

std::string url_decoded(std::string_view text) {
  std::string decoded;
  for (std::size_t i = 0; i < text.size(); ++i) {
    auto byte = static_cast<unsigned char>(text[i]);
    if (byte == '%' && i + 2 < text.size()) {
      const auto digits = text.substr(i + 1, 2);
      i += std::from_chars(digits.begin(), digits.end(), byte, 16).ptr - digits.begin();
    }
    decoded += static_cast<char>(byte);
  }
  return decoded;
}

bool same_ignoring_case(std::string_view a, std::string_view b) {
  return a.size() == b.size() && (a.empty() || strncasecmp(a.data(), b.data(), a.size()) == 0);
}

bool equals_secret(std::string_view given, std::string_view secret) {
  std::string padded(given);
  padded.resize(secret.size());
  const int differs = CRYPTO_memcmp(padded.data(), secret.data(), secret.size());
  return differs == 0 && given.size() == secret.size() && !secret.empty();
}

}  // namespace barkonce::web
