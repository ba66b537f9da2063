#include <fmt/format.h>

#include <algorithm>

#include "barkonce/config/endpoint.hpp"
#include "barkonce/model/secrets.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/retry/backoff.hpp"
#include "barkonce/retry/outcome.hpp"
#include "expectation.hpp"
#include "kinds.hpp"
#include "probe.hpp"

namespace barkonce {
namespace {

constexpr std::size_t body_limit = 4 << 20;
constexpr std::size_t unread_body_limit = 1 << 20;  // This applies if `expect` does not read the body.
constexpr std::size_t quoted_limit = 16 << 10;
constexpr std::size_t largest_inline_body = 16 << 10;

bool has_header(const Pairs& headers, std::string_view name) {
  return std::ranges::any_of(headers, [&](const auto& header) { return lower(header.first) == name; });
}

// The title of an error page is more useful than the start of its markup.
std::string excerpt_of(const Reply& reply) {
  static const RE2 title(R"((?is)<title>(.*?)</title>)");
  if (reply.status / 100 == 3) {
    const auto location = std::ranges::find(reply.headers, "location", &Pairs::value_type::first);
    if (location != reply.headers.end())
      return "a redirect to " + location->second.substr(0, location->second.find('?'));
  }
  std::string excerpt = reply.body.substr(0, quoted_limit);
  if (std::string text; RE2::PartialMatch(excerpt, title, &text)) excerpt = text;
  return sanitized(excerpt, 300);
}

Cause cause_of(const Reply& reply, const Causes& causes) {
  const auto excerpt = excerpt_of(reply);
  const auto line = sanitized(fmt::format("HTTP {}{}{}", reply.status, excerpt.empty() ? "" : ": ", excerpt));
  const Result result = classify_status(reply.status);
  // The body has priority, because some providers report "no credit" with a 400 or a 429.
  const CauseClass reported = causes.explain(line).cause.kind;
  if (reported != CauseClass::unknown) return {reported, line};
  if (result == Result::account) return {CauseClass::permanent, line};
  return {result == Result::transient ? CauseClass::transient : CauseClass::unknown, line};
}

class HttpCheck final : public Probe {
 public:
  explicit HttpCheck(const config::Section& section)
      : request_(config::read_transport(section)),
        url_(config::read_url(section, "url")),
        expected_(section.table("expect")),
        retries_(section.integer("retries", 0, 10).value_or(0)) {
    request_.url = url_.text();
    request_.body = section.expanded("body").value_or("");
    request_.method = config::read_method(section, request_.body.empty() ? "GET" : "POST");
    request_.headers = config::read_headers(section);
    request_.reply_limit = expected_.reads_body() ? body_limit : unread_body_limit;
    if (!request_.body.empty() && !has_header(request_.headers, "content-type")) {
      request_.headers.emplace_back("Content-Type", "application/json");
    }
    // A kept connection would hide a server that accepts no new ones.
    if (!has_header(request_.headers, "connection")) request_.headers.emplace_back("Connection", "close");
    if (request_.method == "HEAD" && expected_.reads_body())
      section.error("method", "HEAD gets no body to look at");
  }

  bool has_time_limit() const override { return true; }

  void probe(IoServices& io, const Run& run, Done done) override {
    done_ = std::move(done);
    deadline_ = steady_time() + run.timeout;
    attempt(io, 0);
  }

 private:
  void attempt(IoServices& io, int failures) {
    request_.timeout = deadline_ - steady_time();
    io.probe(request_, [this, alive = shared_from_this(), &io, failures](Reply reply) {
      const Duration wait =
          std::max(backoff({}, failures + 1, random_jitter()), reply.retry_after.value_or(0s));
      // A retry needs time for an answer, or its own timeout would replace the real cause.
      const bool fits = steady_time() + wait + reply.elapsed + 100ms < deadline_;
      if (failures >= retries_ || !fits || !is_retryable(reply)) return finish(io, std::move(reply));
      retry_timer_ = io.loop().after(wait, [this, weak = weak_from_this(), &io, failures] {
        if (weak.lock()) attempt(io, failures + 1);
      });
    });
  }

  bool is_retryable(const Reply& reply) const {
    if (!reply.error.empty()) return reply.fault == Reply::Fault::network;
    if (expected_.accepts(reply.status) || classify_status(reply.status) != Result::transient) return false;
    return causes_.explain(excerpt_of(reply)).retry != Retry::account;
  }

  void finish(IoServices& io, Reply reply) {
    if (!expected_.reads_body() || reply.body.size() <= largest_inline_body) {
      return std::exchange(done_, nullptr)(evaluate(reply));
    }
    offload(
        io, [this, reply = std::move(reply)] { return evaluate(reply); }, std::exchange(done_, nullptr));
  }

  CheckResult evaluate(const Reply& reply) {
    if (!shown_) shown_ = url_.shown();  // The constructor runs before all secrets are known.
    if (!reply.error.empty()) return connection_failure(reply, *shown_);
    Expectation::Evaluation found;
    if (expected_.accepts(reply.status)) {
      found = expected_.evaluate(reply, reply.body.size() < request_.reply_limit, thresholds_);
    } else {
      found = {Level::critical, fmt::format("HTTP {}", reply.status), cause_of(reply, causes_)};
    }
    const auto summary = fmt::format("{}: {}", *shown_, found.text);
    if (found.blind) return {.blind = summary};
    return result_of(found.level, {.summary = summary, .cause = found.cause});
  }

  Request request_;
  Url url_;
  std::optional<std::string> shown_;
  Expectation expected_;
  std::int64_t retries_;

  Done done_;
  Duration deadline_{};
  Loop::Handle retry_timer_;
};

}  // namespace

checks::CheckPtr checks::http(const config::Section& section) { return std::make_shared<HttpCheck>(section); }

}  // namespace barkonce
