#pragma once

#include "../http.hpp"
#include "barkonce/store/database.hpp"
#include "html.hpp"

// What every view of the page shares.
namespace barkonce::web {

// A copy of what a view needs from its request, so that the view can be rendered off the loop.
struct PageContext {
  explicit PageContext(const Context& context);

  Time now;
  std::string host;
  std::string database;
  mutable std::shared_ptr<Database> connection;
  std::string csrf_token;   // Proves that a form came from this page.
  std::string return_path;  // The relative URL to which a button redirects.

  // Calls `read` with the database. If that fails, it returns an error message as markup.
  Html from_store(const std::function<Html(Database&)>& read) const;
  Html button(std::string_view label, const Pairs& fields) const;
  Html ago(Time time) const;
};

struct View {
  std::string title;
  Html body;
  int status = 200;
  bool refreshes = false;
};

HttpResponse page_response(const PageContext& page, const View& view);
void render_off_loop(const Context& context, std::function<View(const PageContext&)> render);

}  // namespace barkonce::web
