#include "frame.hpp"

#include "../handlers.hpp"
#include "barkonce/model/crypto.hpp"
#include "page_files.hpp"

namespace barkonce::web {
namespace {

constexpr int most_views_at_once = 16;

Pairs security_headers() {
  return {{"Content-Security-Policy",
           "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; base-uri 'none'; "
           "frame-ancestors 'none'"},
          {"Referrer-Policy", "same-origin"},
          {"Cache-Control", "no-store"}};
}

}  // namespace

PageContext::PageContext(const Context& context)
    : now(context.runtime.now()),
      host(context.runtime.settings().rules.host),
      database(context.runtime.settings().database),
      csrf_token(hex(sha256("form " + context.runtime.settings().listen->token))),
      return_path(context.request.path.substr(1) +
                  (context.request.query.empty() ? "" : "?" + context.request.query)) {}

Html PageContext::from_store(const std::function<Html(Database&)>& read) const {
  try {
    if (!connection) connection = std::make_shared<Database>(database, Database::Access::read);
    return read(*connection);
  } catch (const StoreError& error) {
    return html(R"(<p class="trouble">The database cannot be read: {}</p>)", error.what());
  }
}

Html PageContext::button(std::string_view label, const Pairs& fields) const {
  Html inputs;
  for (const auto& [name, value] : fields)
    inputs += html(R"(<input type="hidden" name="{}" value="{}">)", name, value);
  return html(R"(<form method="post" action="order"><input type="hidden" name="pass" value="{}">)"
              R"(<input type="hidden" name="back" value="{}">{}<button>{}</button></form>)",
              csrf_token, return_path, inputs, label);
}

Html PageContext::ago(Time time) const {
  return html(R"(<time datetime="{}" title="{}">{} ago</time>)", rfc3339(time), local_time(time),
              human_duration(std::max<Duration>(now - time, 1s)));
}

// Links are relative, so that a proxy may serve the page under any path.
HttpResponse page_response(const PageContext& page, const View& view) {
  const Html document = html(R"(<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">{}
<title>{} · barkonce on {}</title><link rel="stylesheet" href="files/style.css"><link rel="icon" href="files/icon.svg">
</head><body><header><a class="brand" href="./"><img src="files/icon.svg" alt="">barkonce <span>{}</span></a>
<nav><a href="./">Now</a><a href="history">History</a></nav></header>
<main>{}</main><footer>As of {}, in the time zone of {}</footer></body></html>
)",
                             view.refreshes ? html(R"(<meta http-equiv="refresh" content="60">)") : Html(),
                             view.title, page.host, page.host, view.body, local_time(page.now), page.host);
  return {view.status, "text/html; charset=utf-8", document.text(), security_headers()};
}

void render_off_loop(const Context& context, std::function<View(const PageContext&)> render) {
  static int rendering = 0;  // Each takes a thread.
  if (rendering >= most_views_at_once)
    throw HttpError{
        text_response(429, fmt::format("{} pages are being drawn already; try again\n", rendering))};
  const auto response = std::make_shared<HttpResponse>();
  ++rendering;
  context.runtime.loop().offload(
      [page = PageContext(context), render = std::move(render), response] {
        try {
          *response = page_response(page, render(page));
        } catch (const std::exception& error) {
          *response = text_response(500, error.what());
        }
      },
      [respond = context.respond, response] {
        --rendering;
        respond(std::move(*response));
      });
}

void show_file(const Context& context) {
  if (context.rest == "style.css")
    return context.respond({200, "text/css; charset=utf-8", std::string(style_css)});
  if (context.rest == "icon.svg") return context.respond({200, "image/svg+xml", std::string(icon_svg)});
  context.respond(text_response(404, "not found\n"));
}

}  // namespace barkonce::web
