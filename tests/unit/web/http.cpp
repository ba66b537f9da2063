#include "http.hpp"

#include <catch2/catch.hpp>

using namespace barkonce::web;

TEST_CASE("fields are split before they are decoded") {
  const Fields fields("q=a+b%2Bc%26d&na%6De=x=y");
  CHECK(fields.text("q") == "a b+c&d");
  CHECK(fields.text("name") == "x=y");
}

TEST_CASE("a repeated field keeps every value, and the last one counts") {
  const Fields fields("filter=a&other=b&filter=c");
  CHECK(fields.all("filter") == std::vector<std::string>{"a", "c"});
  CHECK(fields.text("filter") == "c");
}

TEST_CASE("a field without a value differs from an absent field") {
  const Fields fields("strict");
  CHECK(fields.find("strict") == "");
  CHECK_FALSE(fields.find("other"));
  CHECK(fields.text("other").empty());
}

TEST_CASE("a percent sign that begins no escape is kept") {
  CHECK(url_decoded("100%") == "100%");
  CHECK(url_decoded("%zz") == "%zz");
  CHECK(url_decoded("%4") == "%4");
  CHECK(url_decoded("%41") == "A");
}

TEST_CASE("header names ignore letter case") {
  const HttpRequest request{.headers = {{"content-type", "text/plain"}}};
  CHECK(request.header("Content-Type") == "text/plain");
  CHECK(request.header("Content").empty());
}

TEST_CASE("only the whole of a non-empty secret equals it") {
  CHECK(equals_secret("token", "token"));
  CHECK_FALSE(equals_secret("toke", "token"));
  CHECK_FALSE(equals_secret("tokens", "token"));
  CHECK_FALSE(equals_secret("", ""));
}
