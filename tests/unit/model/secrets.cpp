#include "barkonce/model/secrets.hpp"

#include <catch2/catch.hpp>

using namespace barkonce;

TEST_CASE("keys in variables, cookies and logins are masked") {
  CHECK(mask_secrets("OPENAI_KEY=abcd1234efgh5678 set") == "OPENAI_KEY=*** set");
  CHECK(mask_secrets("Cookie: session=abc; theme=dark") == "Cookie: ***");
  CHECK(mask_secrets("curl -sS -u me:hunter2 https://x") == "curl -sS -u me:*** https://x");
  CHECK(mask_secrets("sent Basic dXNlcjpwYXNz") == "sent Basic ***");
  CHECK(mask_secrets("authorization: basic abcdefghij") == "authorization: basic ***");
}

TEST_CASE("words that only stand where a secret might are kept") {
  const char* text = GENERATE("Unexpected token: }", "basic configuration is invalid",
                              "KeyError: 'OPENAI_KEY'", "OPENAI_KEY: environment variable not set",
                              "sort_key=name", "cookie: jar is empty", "docker run -u 1000:1000 app");
  CHECK(mask_secrets(text) == text);
}
