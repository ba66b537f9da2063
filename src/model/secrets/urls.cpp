// Secrets in the login and the path of a URL or a DSN. Its query is a list of fields like any other.
#include "scan.hpp"

namespace barkonce::secrets {
namespace {

constexpr std::size_t longest_login = 1000;

constexpr WordSet address_labels(
    "account cc email error from mailto owner rcpt recipient sender serviceaccount sip to unit ");

// Whoever knows the rest of a path after one of these segments may use the service.
constexpr WordSet secret_folders(
    "api.day.app apikey catch hc-ping.com heartbeat hook hooks hooks.slack.com incoming incomingwebhook "
    "integration invite key nosnch.in ntfy.sh ping push reset reset-password sctapi.ftqq.com secret token "
    "trigger verify webhook webhookb2 webhooks ");
constexpr WordSet keyed_domains(
    "alchemy.com alchemyapi.io ankr.com exchangerate-api.com infura.io quiknode.pro ");

// A path that begins with one of these is a file, and not a URL.
constexpr WordSet system_folders("dev etc home mnt nix opt proc root run srv sys tmp users usr var ");

bool is_in_login(char c) { return !is_blank(c) && c != '"' && !is_wide(c); }

// The last `@` before the path, since a password may hold one too.
std::size_t end_of_login(const Scan& scan, std::size_t first) {
  const auto end = scan.skip(first, [](char c) { return is_in_login(c) && !is_one_of(c, "',(?="); });
  const auto rest = scan.of({first, end});
  const auto host = rest.substr(0, rest.find('/'));
  // Text without a dot or a port that is followed by another `@` is part of the password, not a host.
  const bool continues = host.find_first_of(".:") == npos && rest.find("/@") == npos;
  return first + (continues ? rest : host).rfind('@');
}

void mask_password(Scan& scan, Span password) {
  const auto text = scan.of(password);
  if (!text.starts_with("${") && !(text.starts_with('<') && text.ends_with('>'))) scan.mask(password);
}

// `scheme://user:X@host` and `scheme://X@host`.
void mask_url_login(Scan& scan, Span login, std::string_view scheme) {
  const auto text = scan.of(login);
  const auto user = text.substr(0, text.find(':'));
  if (user.find_first_of("/?[") != npos) return;
  if (user.size() < text.size()) {
    const auto port_end = scan.skip(login.begin + user.size() + 1, is_digit);
    if (is_digit(scan[port_end - 1]) && is_one_of(scan[port_end], "/?,;")) return;
    mask_password(scan, {login.begin + user.size() + 1, login.end});
  }
  const bool names_user = user.size() < text.size() - 1 || ends_in(scheme, "ssh") || ends_in(scheme, "ftp");
  scan.mask_if({{login.begin, login.begin + user.size()}}, names_user ? Shape::uuid : Shape::mixed);
}

// `user:X@tcp(host)`, `user:X@host:5432`, and Oracle's `user/X@host`.
void mask_bare_login(Scan& scan, Span login) {
  const auto lead = scan.text.substr(0, login.begin);
  const auto command = lead.substr(lead.size() - std::min<std::size_t>(lead.size(), 12));
  const auto thin = scan.of(login).find(":thin:");
  const bool oracle = thin != npos || contains_any(command, {"sqlplus", "expdp ", "impdp ", "sqlldr "});
  auto text = scan.of(login).substr(thin == npos ? 0 : thin + 6);
  const auto mark = text.find(oracle ? '/' : ':');
  if (mark == npos) return;
  const Value password{{login.end - (text.size() - mark - 1), login.end}};
  const auto user = text.substr(0, mark);
  const auto host_end = scan.skip(login.end + 1, alnum_or("-._"));
  if (oracle || scan[host_end] == '(' || scan[login.end + 1] == '/') {
    if (!is_one_of(scan[password.begin], "/@")) mask_password(scan, password);
    return;
  }
  const bool server = scan[host_end] == ':' ? is_digit(scan[host_end + 1]) : scan[host_end] == '/';
  const bool version = !server && is_digit(scan[login.end + 1]) &&
                       std::ranges::count(scan.of({login.end, host_end}), '.') != 3;
  if (host_end == login.end + 1 || version || address_labels.has(user) || user.empty()) return;
  scan.mask_if(password, server ? Shape::word : Shape::mixed);
}

bool opens_secret_path(std::string_view segment) {
  const auto domain = segment.substr(segment.rfind('.', segment.rfind('.') - 1) + 1);
  return secret_folders.has(segment) || keyed_domains.has(domain);
}

// Slack's ids of a team and a bot, such as `T0123ABCD`.
bool is_slack_id(std::string_view segment, char first) {
  return segment.size() >= 3 && segment.size() <= 13 && segment.front() == first &&
         std::ranges::all_of(segment, [](char c) { return is_upper(c) || is_digit(c); });
}

// A slash in the Base64 of a checksum or an id begins no path. Returns the end of that id, or `slash`.
std::size_t past_identifier(const Scan& scan, std::size_t slash) {
  auto begin = slash;
  while (slash - begin < lookahead && alnum_or("+")(scan[begin - 1])) --begin;
  if (std::ranges::none_of(scan.of({begin, slash}), is_upper) || !is_introduced_as_id(scan, begin))
    return slash;
  return scan.skip(slash, alnum_or("+/"));
}

// Returns where the path ends.
std::size_t read_path(Scan& scan, std::size_t at) {
  std::string_view before;
  bool secret = false;
  const bool file = scan[at + 1] != '/' && system_folders.has(scan.letters_at(at + 1));
  for (bool team = false; scan[at] == '/' || scan.from(at).starts_with("\\/");) {
    const auto begin = at + (scan[at] == '/' ? 1 : 2);
    at = scan.skip(begin, alnum_or("-_.@:~"), npos);
    const auto segment = scan.of({begin, at}).substr(0, scan.of({begin, at}).find_last_not_of(".:") + 1);
    const Span span{begin, begin + segment.size()};
    const bool slack = team && is_slack_id(before, 'B');
    if (slack || same_word(before, "ntfy.sh")) {
      scan.mask(span);
    } else if (!file && segment.size() >= 8 && (secret || segment.size() >= 20) &&
               !std::ranges::all_of(segment, is_digit)) {
      // A segment after a plural is the id of one such thing.
      const bool id =
          before.ends_with('s') || names_identifier(before) || segment.find_first_of(".:") != npos;
      const bool slack_id = is_slack_id(segment, 'T') || is_slack_id(segment, 'B');
      if (secret ? !slack_id && shape_of(segment) >= Shape::mixed : !id && is_random(segment))
        scan.mask(span);
    }
    team = is_slack_id(before, 'T');
    secret = secret || opens_secret_path(segment);
    before = segment;
  }
  return at;
}

}  // namespace

void find_logins(Scan& scan) {
  std::size_t done = 0;
  for (auto at = scan.text.find('@'); at != npos; at = scan.text.find('@', done)) {
    auto begin = at;
    while (begin > done && at - begin < longest_login && is_in_login(scan[begin - 1])) --begin;
    const auto scheme_end = scan.of({begin, at}).rfind("://");
    const auto end = end_of_login(scan, at);
    done = end + 1;
    if (scan.from(done).starts_with("sha256:")) continue;  // An image with its digest.
    if (scheme_end != npos) {
      mask_url_login(scan, {begin + scheme_end + 3, end}, scan.of({begin, begin + scheme_end}));
    } else {
      const auto text = scan.of({begin, at});
      mask_bare_login(scan, {begin + (text.substr(0, text.find(':')).find_last_of("='(<[,") + 1), end});
    }
  }
}

void find_in_paths(Scan& scan) {
  for (auto at = scan.text.find('/'); at != npos;) {
    const auto end = past_identifier(scan, at);
    at = scan.text.find('/', end > at ? end : read_path(scan, at));
  }
}

}  // namespace barkonce::secrets
