// Secrets that can be recognised without context: by a prefix, by randomness, or as a block of PEM.
#include "scan.hpp"

namespace barkonce::secrets {
namespace {

constexpr std::size_t shortest_token = 16;  // Without its prefix.

constexpr auto token_prefixes =
    std::to_array<std::string_view>({"sk-",         "sk_live_",    "sk_test_",
                                     "rk_live_",    "rk_test_",    "sk_",
                                     "whsec_",      "ghp_",        "gho_",
                                     "ghu_",        "ghs_",        "ghr_",
                                     "github_pat_", "glpat-",      "glptt-",
                                     "glrt-",       "gldt-",       "glsa_",
                                     "glc_",        "hf_",         "gsk_",
                                     "xai-",        "pplx-",       "r8_",
                                     "nvapi-",      "tvly-",       "csk-",
                                     "fw_",         "pcsk_",       "lsv2_",
                                     "xoxa-",       "xoxb-",       "xoxc-",
                                     "xoxe-",       "xoxp-",       "xoxr-",
                                     "xoxs-",       "xapp-",       "AKIA",
                                     "ASIA",        "LTAI",        "AKID",
                                     "AIza",        "ya29.",       "GOCSPX-",
                                     "1//0",        "eyJ",         "SG.",
                                     "npm_",        "pypi-",       "rubygems_",
                                     "dckr_pat_",   "dop_v1_",     "doo_v1_",
                                     "dor_v1_",     "shpat_",      "shpss_",
                                     "shpca_",      "shppa_",      "sq0atp-",
                                     "sq0csp-",     "hvs.",        "hvb.",
                                     "dp.pt.",      "dp.st.",      "dapi",
                                     "PMAK-",       "NRAK-",       "lin_api_",
                                     "ntn_",        "secret_",     "sntrys_",
                                     "sntryu_",     "sbp_",        "sb_secret_",
                                     "pul-",        "tskey-",      "xkeysib-",
                                     "key-",        "ATATT",       "AGE-SECRET-KEY-",
                                     "pscale_pw_",  "pscale_tkn_", "figd_",
                                     "fo1_",        "tk_",         "squ_",
                                     "sqp_",        "phx_",        "re_",
                                     "SCT",         "SK",          "pat-na1-",
                                     "pat-eu1-",    "$2a$",        "$2b$",
                                     "$2y$",        "$6$",         "$y$",
                                     "$argon2",     "$apr1$"});

// Services begin the id of a request or an object with one of these.
constexpr WordSet id_prefixes(
    "acct asst batch call ch chatcmpl cmpl cs cus evt file ftjob gen in msg org pi pm price proj req resp "
    "run sub thread toolu trace txn user ");

constexpr ByteSet is_in_token([](char c) { return is_alnum(c) || is_one_of(c, "-_+/.$~"); });

// Returns the length of the prefix, or 0. The prefix is not masked, since it shows which key is meant.
std::size_t known_prefix(std::string_view token) {
  if (token.size() <= shortest_token) return 0;
  for (const auto prefix : token_prefixes) {
    if (token[0] != prefix[0] || !token.starts_with(prefix) || token.size() < prefix.size() + shortest_token)
      continue;
    const auto tail = token.substr(prefix.size(), lookahead);
    return shape_of(tail) >= Shape::mixed ? prefix.size() : 0;
  }
  return 0;
}

// `123456789:X`, also within a path.
bool follows_bot_id(const Scan& scan, std::size_t begin) {
  const std::size_t colon = scan[begin - 1] == ':' ? 1 : ends_in(scan.text.substr(0, begin), "%3a") ? 3 : 0;
  return colon > 0 && begin >= colon + 6 &&
         std::ranges::all_of(scan.of({begin - colon - 6, begin - colon}), is_digit);
}

bool is_unnamed_secret(std::string_view token) {
  if (!is_random(token)) return false;
  const auto head = token.substr(0, token.find_first_of("-_"));
  const bool labelled = head.size() < token.size() && (id_prefixes.has(head) || names_identifier(head));
  const bool mangled = token.starts_with("_Z") || token.starts_with("_R");
  return !labelled && !mangled;
}

// A path is judged segment by segment, but Base64 holds slashes too.
bool is_path(std::string_view token) {
  if (token.find('/') == npos) return false;
  const auto first = token.substr(token.starts_with("//") ? 2 : token.starts_with('/') ? 1 : 0);
  const auto folder = first.substr(0, first.find('/'));
  return token.find_first_of(".-_") != npos || (folder.size() > 1 && std::ranges::none_of(folder, is_upper) &&
                                                (token[0] == '/' || folder.size() > 3));
}

void read_token(Scan& scan, Span span) {
  const auto token = scan.of(span);
  const auto end = scan.skip_any(span.end, "=", 2);  // Past the padding of Base64.
  const auto name = token.substr(0, token.find('/'));
  if (const auto prefix = known_prefix(token)) return scan.mask({span.begin + prefix, end});
  if (name.size() >= 30 && follows_bot_id(scan, span.begin) && shape_of(name) >= Shape::mixed &&
      shape_of(name) != Shape::uuid && shape_of(name) != Shape::hash)
    return scan.mask({span.begin, span.begin + name.size()});
  if (is_path(token)) {
    for (auto slash = token.find('/'); slash != npos; slash = token.find('/', slash + 1)) {
      const auto segment = token.substr(slash + 1, token.find('/', slash + 1) - slash - 1);
      const auto prefix = known_prefix(segment);
      if (prefix > 0) scan.mask({span.begin + slash + 1 + prefix, span.begin + slash + 1 + segment.size()});
    }
  } else if (is_unnamed_secret(token) && !is_introduced_as_id(scan, span.begin)) {
    scan.mask({span.begin, end});
  }
}

// Returns the end of the Base64 lines that begin at `at`. Truncation may have removed the END line.
std::size_t end_of_key_lines(const Scan& scan, std::size_t at) {
  for (auto end = at;; end = at) {
    at = scan.skip(at, is_blank);
    while (scan[at] == '\\') at = scan.skip(scan.skip_any(at, "\\") + 1, is_blank);
    const auto in_line = [](char c) { return !is_blank(c) && !is_one_of(c, "\\\"',-"); };
    Span line{at, scan.skip(at, in_line, npos)};
    if (scan[line.end] == '-' && scan[line.end + 1] != '-') line.end = scan.value_at(at).end;
    if (line.begin >= line.end || (line.end - line.begin < 40 && shape_of(scan.of(line)) < Shape::compound))
      return end;
    at = line.end;
  }
}

}  // namespace

bool is_introduced_as_id(const Scan& scan, std::size_t begin) {
  auto lead = scan.text.substr(0, begin).substr(begin - std::min<std::size_t>(begin, 48));
  lead = lead.substr(0, lead.find_last_not_of(" :=\"'\\([<>#") + 1);
  const auto name = lead.substr(lead.find_last_of(" \"'<,{(") + 1);
  return names_identifier(name) || name == "h1" || name.starts_with("ssh-");
}

void find_tokens(Scan& scan) {
  for (std::size_t at = 0; at < scan.text.size();) {
    if (!is_in_token(scan.text[at])) {
      at += scan.text[at] == ' ' ? 1 : std::max<std::size_t>(1, scan.escape_at(at));
      continue;
    }
    Span span{at, scan.skip(at, is_in_token, npos)};
    at = span.end;
    while (span.end > span.begin && scan[span.end - 1] == '.') --span.end;
    if (span.end - span.begin >= shortest_token) read_token(scan, span);
  }
}

void find_key_blocks(Scan& scan) {
  constexpr std::string_view label = "PRIVATE KEY";
  std::optional<std::size_t> body;
  for (auto at = scan.text.find(label); at != npos; at = scan.text.find(label, at + 1)) {
    const auto lead = scan.text.substr(0, at).substr(at - std::min<std::size_t>(at, 24));
    const auto opening = lead.rfind("BEGIN ");
    const auto closing = lead.rfind("END ");
    if (closing != npos && (opening == npos || closing > opening)) {
      // Everything up to the END line is masked, whatever prefix a logger has put on each line.
      const auto dashes = scan.text.find_last_not_of('-', at - lead.size() + closing - 1) + 1;
      if (body && dashes > *body + 40) scan.mask({*body, dashes});
      body.reset();
    } else if (opening != npos) {
      const auto end = at + label.size();
      body = scan.skip_any(scan.from(end).starts_with(" BLOCK") ? end + 6 : end, "-");
      scan.mask({*body, end_of_key_lines(scan, *body)});
    }
  }
}

}  // namespace barkonce::secrets
