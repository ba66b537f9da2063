#pragma once

#include "barkonce/config/section.hpp"
#include "barkonce/model/url.hpp"

// The settings that are common to everything that makes requests. Secret parts of URLs are masked.
namespace barkonce::config {

// `KEY` or `KEY_file`: a URL of `scheme` or its TLS form. Required unless it has a default.
Url read_url(const Section& section, std::string_view key, std::string_view default_value = {},
             std::string_view scheme = "http");
std::vector<Url> read_urls(const Section& section, std::string_view key);  // One URL or a list.

Request read_transport(const Section& section);  // Reads `proxy` and `ca_file`. Limits replies to 64 KiB.
Pairs read_headers(const Section& section);
std::string read_method(const Section& section, std::string_view default_value);

}  // namespace barkonce::config
