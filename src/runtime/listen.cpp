#include "barkonce/runtime/listen.hpp"

#include <arpa/inet.h>
#include <fmt/format.h>

#include <charconv>

#include "barkonce/model/text.hpp"

namespace barkonce {
namespace {

bool read_address(std::string_view text, Listen& listen) {
  const auto colon = text.rfind(':');
  if (colon == std::string_view::npos) return false;
  const auto read = std::from_chars(text.begin() + colon + 1, text.end(), listen.port);
  if (read.ec != std::errc{} || read.ptr != text.end() || listen.port == 0) return false;

  const std::string host = lower(text.substr(0, colon));
  const bool v6 = host.starts_with('[') && host.ends_with(']');
  listen.host = v6                    ? host.substr(1, host.size() - 2)
                : host == "localhost" ? "127.0.0.1"
                : host.empty()        ? "0.0.0.0"
                                      : host;
  in6_addr parsed{};
  return inet_pton(v6 ? AF_INET6 : AF_INET, listen.host.c_str(), &parsed) == 1;
}

std::string read_pem(const config::Section& section, const std::string& key, std::string_view what) {
  const auto pem = section.secret(key);
  const std::string written = section.has(key) ? key : key + "_file";
  if (pem && pem->find(fmt::format("{}-----", what)) == std::string::npos) {
    section.error(written, fmt::format("must hold a {} in PEM form", lower(what)));
  } else if (pem && (pem->find("BEGIN ENCRYPTED") != std::string::npos ||
                     pem->find(",ENCRYPTED") != std::string::npos)) {
    section.error(written, "must not need a passphrase");
  }
  return pem.value_or("");
}

}  // namespace

std::string Listen::address() const {
  return fmt::format("{}:{}", host.find(':') == std::string::npos ? host : "[" + host + "]", port);
}

Listen read_listen(const config::Section& section) {
  section.require("token");
  Listen listen{.token = std::string(trim(section.secret("token").value_or(""))),
                .certificate = read_pem(section, "tls_certificate", "CERTIFICATE"),
                .key = read_pem(section, "tls_key", "PRIVATE KEY")};
  if (const auto address = section.expanded("address"); address && !read_address(trim(*address), listen)) {
    section.error("address", R"(must be an IP address and a port, such as "127.0.0.1:9693" or "[::1]:9693")");
  }
  for (const char* key : {"tls_certificate", "tls_certificate_file", "tls_key", "tls_key_file"}) {
    if (!section.has(key)) continue;
    section.require("tls_certificate");
    section.require("tls_key");
    break;
  }
  return listen;
}

}  // namespace barkonce
