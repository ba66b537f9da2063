#include "barkonce/model/secrets.hpp"

#include <re2/re2.h>

#include <catch2/catch.hpp>
#include <fstream>
#include <random>

#include "barkonce/model/crypto.hpp"
#include "barkonce/model/text.hpp"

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

namespace {

std::vector<std::string> samples_in(const std::string& file) {
  std::ifstream table(TEST_DATA "/secrets/" + file);
  std::vector<std::string> samples;
  for (std::string line; std::getline(table, line);) {
    if (!line.empty() && !line.starts_with("# ")) samples.push_back(replace_all(line, "⏎", "\n"));
  }
  REQUIRE(samples.size() > 100);
  return samples;
}

// Replaces `R36` with 36 random letters and digits, and `H32` with 32 hex digits.
std::string expand_random(const std::string& form, std::mt19937& random) {
  constexpr std::string_view symbols = "0123456789abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ";
  static const RE2 run("(?s)(.*?)([RH])([0-9]{1,2})");
  std::string secret;
  re2::StringPiece rest(form);
  std::string kind;
  int count = 0;
  for (std::string plain; RE2::Consume(&rest, run, &plain, &kind, &count);) {
    for (secret += plain; count > 0; --count)
      secret += symbols[random() % (kind == "H" ? 16 : symbols.size())];
  }
  return secret.append(rest);
}

struct Filled {
  std::string text;
  std::vector<std::string> secrets;
};

Filled filled(const std::string& sample, const std::string& password, std::mt19937& random) {
  Filled result;
  const auto marked = replace_all(replace_all(sample, "«", "\1"), "»", "\1");
  bool secret = true;
  for (const auto part : split(marked, '\1')) {
    secret = !secret;
    if (secret) result.secrets.push_back(expand_random(part.empty() ? password : std::string(part), random));
    result.text += secret ? result.secrets.back() : std::string(part);
  }
  return result;
}

bool shows_part_of(const std::string& text, const std::string& secret) {
  const auto part = std::min<std::size_t>(6, secret.size());
  for (std::size_t at = 0; at + part <= secret.size(); ++at) {
    if (text.find(secret.substr(at, part)) != std::string::npos) return true;
  }
  return false;
}

}  // namespace

TEST_CASE("no part of a secret survives, in any sample of the table") {
  std::mt19937 random(1);
  for (const auto& sample : samples_in("masked.txt")) {
    for (const char* password : {"hunter2pass", "S3cr3t-Valu3!", "R20", "H32"}) {
      const auto [text, secrets] = filled(sample, password, random);
      for (const auto& masked : {mask_secrets(text), sanitized(text)}) {
        CAPTURE(text, masked);
        CHECK(
            std::ranges::none_of(secrets, [&](const auto& secret) { return shows_part_of(masked, secret); }));
        CHECK(mask_secrets(masked) == masked);
      }
    }
  }
}

TEST_CASE("no ordinary line of the table is changed") {
  for (const auto& line : samples_in("ordinary.txt")) {
    CHECK(mask_secrets(line) == line);
    CHECK(sanitized(line) == trim(printable(line)));
  }
}

TEST_CASE("what stands beside a secret is kept") {
  const auto [text, masked] = GENERATE(table<std::string, std::string>(
      {{"dial app:hunter2@tcp(db:3306)/shop: EOF", "dial app:***@tcp(db:3306)/shop: EOF"},
       {"mysqldump -u root -phunter2 shop", "mysqldump -u root -p*** shop"},
       {"['tool', '--password', 'hunter2']' failed", "['tool', '--password', '***']' failed"},
       {"Pwd=hunter2;Host=db1", "Pwd=***;Host=db1"},
       {"/a?token=hunter2&page=2: ETIMEDOUT", "/a?token=***&page=2: ETIMEDOUT"},
       {"(token: hunter2), ECONNRESET", "(token: ***), ECONNRESET"},
       {"url: /services/T0123ABCD/B0123ABCD/hunter2 (404)", "url: /services/T0123ABCD/B0123ABCD/*** (404)"},
       {"-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBg\nis not valid",
        "-----BEGIN PRIVATE KEY-----***\nis not valid"}}));
  CHECK(mask_secrets(text) == masked);
}

TEST_CASE("a colour code is no part of a value") {
  CHECK(sanitized_last_line("cannot get token: \x1b[31mECONNREFUSED\x1b[0m") ==
        "cannot get token: ECONNREFUSED");
  CHECK(sanitized_last_line("\x1b[36mpassword\x1b[0m=\x1b[1mhunter2\x1b[0m") == "password=***");
}

TEST_CASE("truncation does not separate a secret from its context") {
  CHECK(sanitized_last_line("db:\n  password:\n    hunter2\n") == "***");
  CHECK(masked_tail("password=hunter2 failed", 11) == "*** failed");
  CHECK(sanitized("https://me:hunter2@example.org", 17) == "https://me:***…");
  CHECK(mask_secrets("token=" + std::string(100'000, 'x') + "1 failed") == "token=*** failed");
}

TEST_CASE("names that differ only in a secret stay distinct") {
  CHECK(storable_name("backup/home") == "backup/home");
  const auto alias = storable_name("sync/https://me:hunter2@example.org");
  // Ledgers hold aliases, so their form must not change.
  CHECK(alias == "sync/https://me:***@example.org #" +
                     hex(sha256("sync/https://me:hunter2@example.org").substr(0, 8)));
  CHECK(storable_name(alias) == alias);
}

TEST_CASE("a variable is secret by its words, and not by letters within them") {
  for (const char* name :
       {"TELEGRAM_TOKEN", "X-Api-Key", "Authorization", "PGPASSWORD", "AUTH_HEADER", "MYKEY", "sig"})
    CHECK(is_secret_name(name));
  for (const char* name : {"KEYCLOAK_HOST", "TOKEN_FILE", "AUTHOR", "PASSENGERS"})
    CHECK_FALSE(is_secret_name(name));
}
