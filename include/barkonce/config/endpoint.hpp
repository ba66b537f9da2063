#pragma once

#include "barkonce/config/section.hpp"
#include "barkonce/model/url.hpp"

// The settings that everything which makes requests has in common. Secret parts of URLs get masked.
namespace barkonce::config {

// `KEY` or `KEY_file`: a URL of `scheme` or its TLS form. Required unless there is a `standard` one.
Url read_url(const Section& section, std::string_view key, std::string_view standard = {},
             std::string_view scheme = "http");
std::vector<Url> read_urls(const Section& section, std::string_view key);  // One or a list.

Request read_route(const Section& section);  // `proxy` and `ca_file`, and room for a short reply.
Pairs read_headers(const Section& section);
std::string read_method(const Section& section, std::string_view standard);

}  // namespace barkonce::config
