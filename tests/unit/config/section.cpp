#include <unistd.h>

#include <catch2/catch.hpp>
#include <fstream>

#include "barkonce/config/document.hpp"
#include "barkonce/config/endpoint.hpp"
#include "barkonce/model/secrets.hpp"

using namespace barkonce;
using namespace barkonce::config;
using Catch::Contains;

namespace {

using Strings = std::vector<std::string>;

Document document_of(std::string_view text, Secrets secrets = Secrets::required) {
  return {text, "test.toml", secrets};
}

class TemporaryFolder {
 public:
  TemporaryFolder() { std::filesystem::create_directories(path_ / "conf.d"); }
  ~TemporaryFolder() { std::filesystem::remove_all(path_); }

  std::string operator/(const std::string& name) const { return path_ / name; }
  std::filesystem::path write(const std::string& name, std::string_view text) const {
    std::ofstream(path_ / name) << text;
    return path_ / name;
  }

 private:
  std::filesystem::path path_ =
      std::filesystem::temp_directory_path() / ("barkonce-config-" + std::to_string(getpid()));
};

}  // namespace

TEST_CASE("each type is read, and an absent key is no error") {
  const Document document = document_of(R"(
    text = "a"
    flag = true
    number = 2
    integer = 7
    duration = "1h30m"
    one = "x"
    many = ["x", "y"]
    choice = " POST "
    pairs = {b = "2", a = "1"}
  )");
  const Section root = document.root();
  CHECK(root.text("text") == "a");
  CHECK(root.flag("flag") == true);
  CHECK(root.number("number") == 2.0);
  CHECK(root.integer("integer") == 7);
  CHECK(root.duration("duration") == 90min);
  CHECK(root.texts("one") == Strings{"x"});
  CHECK(root.texts("many") == Strings{"x", "y"});
  CHECK(root.choice("choice", {"get", "post"}) == 1);
  CHECK(root.pairs("pairs") == Pairs{{"a", "1"}, {"b", "2"}});
  CHECK_FALSE(root.text("absent"));
  CHECK(document.finish().empty());
}

TEST_CASE("one pass reports every bad value with its line, and each reads as absent") {
  const Document document = document_of(R"([check.api]
    text = 1
    flag = "yes"
    number = inf
    low = 0
    high = 11
    short = "1s"
    kind = "htpp"
    evrey = "1m"
  )");
  const Section api = document.root().table("check").table("api");
  CHECK_FALSE(api.duration("every"));
  CHECK_FALSE(api.choice("kind", {"disk", "http"}));
  CHECK_FALSE(api.duration("short", 5s));
  CHECK_FALSE(api.integer("high", 1, 10));
  CHECK_FALSE(api.integer("low", 1, 10));
  CHECK_FALSE(api.number("number"));
  CHECK_FALSE(api.flag("flag"));
  CHECK_FALSE(api.text("text"));
  api.require("url");
  CHECK(document.finish() ==
        Strings{"test.toml:1: check.api.url: is required",
                "test.toml:2: check.api.text: must be a string in quotes",
                "test.toml:3: check.api.flag: must be true or false, without quotes",
                "test.toml:4: check.api.number: must be a finite number",
                "test.toml:5: check.api.low: must be at least 1",
                "test.toml:6: check.api.high: must be at most 10",
                "test.toml:7: check.api.short: must be at least 5s",
                R"(test.toml:8: check.api.kind: "htpp" is not one of disk, http; did you mean "http"?)",
                R"(test.toml:9: check.api.evrey: unknown key; did you mean "every"?)"});
}

TEST_CASE("a command is a list of arguments or a line for the shell") {
  const Document document = document_of("list = ['ls', '-l']\nline = 'ls | wc'\nblank = ' '");
  CHECK(document.root().command("list")->arguments == Strings{"ls", "-l"});
  CHECK(document.root().command("line")->arguments == Strings{"/bin/sh", "-c", "ls | wc"});
  CHECK_FALSE(document.root().command("blank"));
  CHECK(document.finish() == Strings{"test.toml:3: blank: must name a program"});
}

TEST_CASE("a fingerprint changes with the values of its own section only") {
  const auto fingerprint = [](std::string_view text) {
    const Document document = document_of(text);
    document.root().table("two").integer("a");
    document.root().table("one").integer("a");
    return document.root().table("one").fingerprint();
  };
  CHECK(fingerprint("one.a = 1\ntwo.a = 1") == fingerprint("two.a = 2\none.a = 1 # Note"));
  CHECK(fingerprint("one.a = 1") != fingerprint("one.a = 2"));
}

TEST_CASE("variables are expanded, and those with the name of a secret are masked") {
  setenv("CONFIG_TEST_HOST", " gateway ", 1);
  setenv("CONFIG_TEST_TOKEN", "swordfish", 1);
  const Document document = document_of("a = '${CONFIG_TEST_HOST}/${CONFIG_TEST_TOKEN}'\nb = -5\nc = '${A'");
  CHECK(document.root().expanded("a") == "gateway/swordfish");
  CHECK(mask_secrets("gateway swordfish") == "gateway ***");
  CHECK(document.root().expanded("b") == "-5");
  CHECK_FALSE(document.root().expanded("c"));
  CHECK(document.finish() == Strings{"test.toml:3: c: has a ${ without its }"});
}

TEST_CASE("which missing secrets are errors depends on the mode") {
  const TemporaryFolder folder;
  const auto file = folder.write("main.toml", "[one]\na = '${CONFIG_TEST_UNSET}'\nb_file = 'missing'");
  const auto [secrets, errors] = GENERATE(
      table<Secrets, std::size_t>({{Secrets::required, 2}, {Secrets::optional, 1}, {Secrets::ignored, 0}}));
  const Document document(file, secrets);
  CHECK_FALSE(document.root().table("one").secret("a"));
  CHECK_FALSE(document.root().table("one").secret("b"));
  CHECK_FALSE(document.root().complete());
  const auto problems = document.finish();
  REQUIRE(problems.size() == errors);
  if (errors > 0) CHECK_THAT(problems.back(), Contains(":3: one.b_file: cannot read"));
}

TEST_CASE("a secret file is trimmed, masked and watched") {
  const TemporaryFolder folder;
  folder.write("token", "\uFEFFmarzipan\n");
  const Document document(folder.write("main.toml", "token_file = 'token'"), Secrets::required);
  document.root().require("token");
  CHECK(document.root().secret("token") == "marzipan");
  CHECK(mask_secrets("marzipan") == "***");
  CHECK(document.finish().empty());
  CHECK(document.inputs().at(folder / "token") == version_of(folder / "token"));
  folder.write("token", "new");
  CHECK(document.inputs().at(folder / "token") != version_of(folder / "token"));
}

TEST_CASE("included files add sections in order, with paths relative to themselves") {
  const TemporaryFolder folder;
  folder.write("conf.d/more.toml", "[check.b]\nfile = 'x'\n[check.a]\nfile = '../y'");
  const Document document(
      folder.write("main.toml", "include = ['conf.d/*.toml', 'none/*', '*.toml']\n[check.z]\nfile = 'x'"),
      Secrets::required);
  Pairs files;
  for (const Section& check : document.root().table("check").children())
    files.emplace_back(check.name(), check.path("file").value());
  CHECK(files == Pairs{{"z", folder / "x"}, {"b", folder / "conf.d/x"}, {"a", folder / "y"}});
  CHECK(document.finish().empty());
}

TEST_CASE("a key that two files set names both places") {
  const TemporaryFolder folder;
  folder.write("more.toml", "\n\nhost = 'b'");
  const Document document(folder.write("main.toml", "include = 'more.toml'\nhost = 'a'"), Secrets::required);
  CHECK(document.root().text("host") == "a");
  CHECK(document.finish() ==
        Strings{folder / "more.toml" + ":3: host: already set at " + folder / "main.toml" + ":2"});
}

TEST_CASE("a missing include is reported, and hides the errors that it may have caused") {
  const TemporaryFolder folder;
  const Document document(folder.write("main.toml", "include = 'gone.toml'\nstray = 1"), Secrets::required);
  CHECK(document.finish() == Strings{folder / "gone.toml" + ": cannot read it: No such file or directory"});
}

TEST_CASE("URLs and headers are checked") {
  const Document document = document_of("url = 'ftp://a'\nheaders = {'a b' = 'c'}");
  CHECK(read_url(document.root(), "api", "https://a.example/v1").path == "/v1");
  read_url(document.root(), "url");
  read_headers(document.root());
  const auto problems = document.finish();
  REQUIRE(problems.size() == 2);
  CHECK_THAT(problems[0], Contains(":1: url: must be a URL"));
  CHECK_THAT(problems[1], Contains(":2: headers: has \"a b\""));
}
