#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "barkonce/runtime/api.hpp"

// Requests and responses as plain values, so that only the server knows Beast.
namespace barkonce::web {

struct HttpRequest {
  std::string method;
  std::string path;  // As sent.
  std::string query;
  Pairs headers;
  std::string body;

  std::string_view header(std::string_view name) const;  // Empty if absent.
};

struct HttpResponse {
  int status = 200;
  std::string_view type;
  std::string body;
  Pairs headers;
  // Returns the next chunk of a long body, or nothing at its end. The loop runs other work between calls.
  std::function<std::optional<std::string>()> more;
};

HttpResponse text_response(int status, std::string text);
HttpResponse json_response(int status, std::string json);

// A handler may throw this in place of responding.
struct HttpError {
  HttpResponse response;
};

using Respond = std::function<void(HttpResponse)>;

struct Context {
  RuntimeApi& runtime;
  const HttpRequest& request;
  std::string_view rest;  // Of the path, after its route's prefix.
  Respond respond;        // Call it once, on the loop.

  // Responds with `done` once the command is stored, with 503 if it cannot be, or with 429 at a limit.
  void execute(const auto& command, HttpResponse done) const {
    runtime.execute(command, responder(std::move(done)));
  }
  control::Respond responder(HttpResponse done) const;
};

// The fields of a query or a form.
class Fields {
 public:
  explicit Fields(std::string_view encoded);
  std::optional<std::string> find(std::string_view name) const;
  std::string text(std::string_view name) const { return find(name).value_or(""); }
  std::vector<std::string> all(std::string_view name) const;

 private:
  Pairs fields_;
};

std::string url_decoded(std::string_view text);
bool same_ignoring_case(std::string_view a, std::string_view b);
bool equals_secret(std::string_view given, std::string_view secret);  // In constant time.

}  // namespace barkonce::web
