// POST /order: what the page's buttons do.
#include "../handlers.hpp"
#include "barkonce/model/json.hpp"
#include "barkonce/model/text.hpp"
#include "barkonce/runtime/orders.hpp"
#include "frame.hpp"

namespace barkonce::web {
namespace {

constexpr std::size_t largest_form = 64 << 10;

Json order_in(const Fields& form) {
  const std::string name = form.text("order");
  Json order{{"order", name}, {"who", "the web page"}};
  if (name == "ack" || name == "silence") {
    order["key"] = form.text("key");
    order["for"] = parse_duration(form.text("for")).value_or(0s);
  } else if (name == "unsilence" || name == "retry") {
    order["id"] = form.text("id");
  } else {
    throw Refusal{text_response(400, "the page has no such button\n")};
  }
  return order;
}

}  // namespace

void press_button(const Call& call) {
  if (call.request.body.size() > largest_form) throw Refusal{text_response(413, "the form is too large\n")};
  const Visit visit(call);
  const Fields form(call.request.body);
  // A browser adds the password to a form from any site, but only our own page knows the pass.
  const auto site = call.request.header("Sec-Fetch-Site");
  if (!is_secret(form.text("pass"), visit.pass) || site == "cross-site" || site == "same-site")
    throw Refusal{text_response(403, "this form did not come from barkonce's page; load the page again\n")};

  const std::string back = "./" + printable(form.text("back"));
  obey(call.runtime, order_in(form), [visit, back, respond = call.respond](const Json& reply) {
    const bool failed = reply.contains("error");
    const std::string problem = text_of(member(reply, failed ? "error" : "warning"));
    if (problem.empty()) return respond({.status = 303, .headers = {{"Location", back}}});
    const char* title = failed ? "Not done" : "Done, but not stored";
    respond(page_of(visit, {title,
                            html(R"(<h1>{}</h1><p class="trouble">{}</p><p><a href="{}">Go back</a></p>)",
                                 title, problem, back),
                            failed ? 409 : 503}));
  });
}

}  // namespace barkonce::web
