#include "page/html.hpp"

#include <catch2/catch.hpp>

using namespace barkonce::web;

TEST_CASE("text is escaped for elements and attributes") {
  CHECK(html("<p>{}</p>", "<b>&").text() == "<p>&lt;b&gt;&amp;</p>");
  CHECK(html(R"(<a title="{}">)", R"(a"b)").text() == R"(<a title="a&#34;b">)");
}

TEST_CASE("markup is not escaped a second time") {
  CHECK(html("<p>{}</p>", html("<b>{}</b>", "&")).text() == "<p><b>&amp;</b></p>");
}

TEST_CASE("braces in a value are not a placeholder") { CHECK(html("{} {}", "{}", 7).text() == "{} 7"); }
