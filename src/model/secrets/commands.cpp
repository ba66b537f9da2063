// Secrets in a command line that only the program's name reveals. The line may be printed as a list.
#include "scan.hpp"

namespace barkonce::secrets {

struct Program {
  std::string_view name;    // A name of more than three letters matches as a prefix.
  std::string_view flags;   // Letters whose value is a secret.
  std::string_view logins;  // Letters whose value is a user and a password.
  bool attached = false;    // Only `-pX` is a secret. In `-p X`, X is a database or a file.
  int operand = 0;          // The position, from 1, of a secret among the operands.
};

namespace {

constexpr std::array programs{Program{"mysql", "p", "", true},
                              Program{"mariadb", "p", "", true},
                              Program{"7z", "p", "", true},
                              Program{"7za", "p", "", true},
                              Program{"unrar", "p", "", true},
                              Program{"rar", "p", "", true},
                              Program{"mongo", "p"},
                              Program{"sshpass", "p"},
                              Program{"cqlsh", "p"},
                              Program{"login", "p"},
                              Program{"mydumper", "p"},
                              Program{"useradd", "p"},
                              Program{"redis-", "a"},
                              Program{"valkey-", "a"},
                              Program{"ldap", "w"},
                              Program{"sqlcmd", "P"},
                              Program{"bcp", "P"},
                              Program{"ipmitool", "P"},
                              Program{"mosquitto_", "P"},
                              Program{"zip", "P"},
                              Program{"unzip", "P"},
                              Program{"snmp", "cAX"},
                              Program{"ssh-keygen", "NP"},
                              Program{"openssl", "kK"},
                              Program{"curl", "b", "uU"},
                              Program{"http", "", "a"},
                              Program{"lftp", "", "u"},
                              Program{"smbclient", "", "U"},
                              Program{"rpcclient", "", "U"},
                              Program{.name = "mc", .operand = 6},
                              Program{.name = "htpasswd", .operand = 3},
                              Program{.name = "add_user", .operand = 2},
                              Program{.name = "change_password", .operand = 2},
                              Program{.name = "wpa_passphrase", .operand = 2}};

// An unknown program that is given `-u` most likely takes its password in `-p`.
constexpr Program unknown_program{"", "pP"};

constexpr WordSet login_flags(
    "--auth --basic-auth --creds --dest-creds --login --proxy-user --src-creds --user ");

// For each first letter, a bit for each second one. This filter rejects nearly every word.
constexpr auto first_letters_of_programs = [] {
  std::array<std::uint32_t, 128> seconds{};
  for (const Program& program : programs) seconds[program.name[0]] |= 1U << (program.name[1] % 32U);
  return seconds;
}();

const Program* program_named(std::string_view word) {
  if (word.size() < 2 || !is_ascii(word[0]) ||
      (first_letters_of_programs[word[0]] >> (word[1] % 32U) & 1U) == 0)
    return nullptr;
  const auto* const found = std::ranges::find_if(programs, [&](const Program& one) {
    return one.name.size() > 3 ? word.starts_with(one.name) : word == one.name;
  });
  return found == programs.end() ? nullptr : found;
}

// The argument after the one that ends here, in `-p X`, `-p=X` or `'-p', 'X'`.
std::optional<Value> next_argument(const Scan& scan, std::size_t end) {
  const auto after = end + scan.quote_at(end).size();
  const auto at = scan.skip_any(after, after > end ? ", " : " =");
  return at == after ? std::nullopt : std::optional(scan.value_at(at));
}

void mask_login(Scan& scan, Value login) {
  const auto mark = scan.of(login).find_first_of(":%,");
  // `1000:1000` and `app:app` are a user and a group.
  const auto user = scan.of(login).substr(0, mark);
  if (mark == npos || (!user.empty() && std::ranges::all_of(user, is_digit))) return;
  if (shape_of(user) >= Shape::uuid) scan.mask({login.begin, login.begin + mark});
  login.begin += mark + 1;
  if (scan.of(login) != user) scan.mask_if(login, Shape::term);
}

void mask_operand(Scan& scan, std::size_t end, int operand) {
  constexpr int most_arguments = 8;
  for (int read = 0; read < most_arguments; ++read) {
    const auto argument = next_argument(scan, end);
    if (!argument) return;
    if (scan[argument->begin] != '-' && --operand == 0) return void(scan.mask_if(*argument, Shape::numbered));
    end = argument->end;
  }
}

bool begins_command(const Scan& scan, const Word& word) {
  const auto gap = scan.from(word.begin - 3).substr(0, 3);
  return gap == " | " || gap == "&& " || gap.ends_with("; ") || gap.ends_with('\n');
}

// `echo X | sudo -S`.
void mask_piped(Scan& scan, std::size_t end) {
  if (scan.from(end).starts_with(" -n ")) end += 3;
  const auto echoed = next_argument(scan, end);
  const auto rest = echoed ? scan.from(echoed->past_quote()).substr(0, lookahead) : "";
  if (rest.starts_with(" |") &&
      contains_any(rest, {"sudo -S", "pass", "login", "token", "kinit", "cryptsetup"}))
    scan.mask_if(*echoed, Shape::word);
}

}  // namespace

void CommandLine::read(Scan& scan, const Word& word) {
  constexpr std::size_t longest_command = 2000;
  if (word.text.starts_with('-')) return read_flag(scan, word);
  if (word.text == "echo") return mask_piped(scan, word.end);
  if (word.text == "login" && word.before == "vault") mask_operand(scan, word.end, 1);
  if (word.text == "use" && word.before == "net") mask_operand(scan, word.end, 3);
  if (word.text == "p" && scan.from(word.begin - 2).starts_with(" /p:"))
    scan.mask_if(scan.value_at(word.end + 1), Shape::word);
  if (program_ != nullptr && (word.begin > until_ || begins_command(scan, word))) program_ = nullptr;
  const Program* named = program_named(word.text);
  if (named == nullptr || !next_argument(scan, word.end)) return;
  // In `mysql -h mongo -pX`, `mongo` is a host.
  if (program_ != nullptr && program_ != &unknown_program && word.before.size() == 2 && word.before[0] == '-')
    return;
  program_ = named;
  until_ = word.end + longest_command;
  if (named->operand > 0) mask_operand(scan, word.end, named->operand);
}

void CommandLine::read_flag(Scan& scan, const Word& word) {
  if (word.text.size() < 2) return;
  if (word.text[1] == '-') {
    const auto login = login_flags.has(word.text) ? next_argument(scan, word.end) : std::nullopt;
    if (login) mask_login(scan, *login);
    return;
  }
  const char letter = word.text[1];
  if (program_ == nullptr && (letter == 'u' || letter == 'U')) {
    program_ = &unknown_program;
    until_ = word.end + lookahead;
  }
  if (program_ == nullptr) return;

  // `-pX` is glued, and `-sSu X` is three flags.
  const bool bundle = is_one_of(word.text.back(), program_->logins) && word.text.size() <= 6;
  const bool login = bundle || is_one_of(letter, program_->logins);
  if (!login && !is_one_of(letter, program_->flags)) return;
  const auto next = bundle || word.text.size() == 2 ? next_argument(scan, word.end) : std::nullopt;
  const Value value = next.value_or(scan.value_at(word.begin + 2));
  if (login) return mask_login(scan, value);
  if (next ? scan[value.begin] == '-' : same_word(word.text, "-password")) return;
  // Unless the program is known to take a password this way, `-p 8080:80` or `-p shop` is likelier.
  const bool sure = program_ != &unknown_program && (!program_->attached || !next || scan[word.end] == '=');
  scan.mask_if(value, !sure ? Shape::mixed : next ? Shape::word : Shape::term);
}

}  // namespace barkonce::secrets
