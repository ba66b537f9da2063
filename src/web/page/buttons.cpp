// POST /order: what the page's buttons do.
#include "../handlers.hpp"
#include "barkonce/model/text.hpp"
#include "frame.hpp"

namespace barkonce::web {
namespace {

constexpr std::size_t largest_form = 64 << 10;

control::Remote command_in(const Fields& form) {
  const std::string name = form.text("order");
  const std::string glob = glob_for(form.text("key"));
  const std::string who = "the web page";
  if (name == "ack") return control::Ack{glob, who};
  if (name == "silence") return control::AddSilence{glob, parse_duration(form.text("for")).value_or(0s), who};
  if (name == "unsilence") return control::EndSilence{form.text("id")};
  if (name == "retry") return control::RetryDead{form.text("id")};
  throw HttpError{text_response(400, "the page has no such button\n")};
}

}  // namespace

void handle_button(const Context& context) {
  if (context.request.body.size() > largest_form)
    throw HttpError{text_response(413, "the form is too large\n")};
  const PageContext page(context);
  const Fields form(context.request.body);
  // A browser adds the password to a form from any site, but only our own page has the CSRF token.
  const auto site = context.request.header("Sec-Fetch-Site");
  if (!equals_secret(form.text("pass"), page.csrf_token) || site == "cross-site" || site == "same-site")
    throw HttpError{text_response(403, "this form did not come from barkonce's page; load the page again\n")};

  const std::string back = "./" + printable(form.text("back"));
  context.runtime.execute(command_in(form), [page, back,
                                             respond = context.respond](const control::Response& response) {
    const bool failed = !response.error.empty();
    const std::string& problem = failed ? response.error : response.warning;
    if (problem.empty()) return respond({.status = 303, .headers = {{"Location", back}}});
    const char* title = failed ? "Not done" : "Done, but not stored";
    respond(page_response(
        page,
        {title,
         html(R"(<h1>{}</h1><p class="trouble">{}</p><p><a href="{}">Go back</a></p>)", title, problem, back),
         failed ? 409 : 503}));
  });
}

}  // namespace barkonce::web
