#pragma once

#include "../http.hpp"
#include "barkonce/store/database.hpp"
#include "html.hpp"

// What every view of the page shares.
namespace barkonce::web {

// What a view needs of its request. It is a copy, so that the view can be drawn off the loop.
struct Visit {
  explicit Visit(const Context& context);

  Time now;
  std::string host;
  std::string database;
  mutable std::shared_ptr<Database> opened;
  std::string pass;  // Proves that a form came from this page.
  std::string here;  // Where a button leads back to.

  // Calls `read` with the database. If that fails it says so, and the rest of the view still shows.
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

HttpResponse page_of(const Visit& visit, const View& view);
void draw_off_loop(const Context& context, std::function<View(const Visit&)> draw);

}  // namespace barkonce::web
