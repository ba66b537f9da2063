// The man page and the shells' completions, from the table of commands.
#include <fmt/format.h>

#include <algorithm>

#include "barkonce/model/text.hpp"
#include "commands.hpp"

namespace barkonce::cli {
namespace {

bool is_option(const Parameter& parameter) { return parameter.names[0] == '-'; }

bool takes_file(const Parameter& parameter) {
  return std::string_view(parameter.value != nullptr ? parameter.value : parameter.names) == "FILE";
}

// The words of a value that is written "text|json", with spaces between.
std::string choices(const Parameter& parameter) {
  const std::string value = parameter.value != nullptr ? parameter.value : "";
  return value.find('|') == std::string::npos ? "" : replace_all(value, "|", " ");
}

std::vector<Parameter> all_parameters(const Subcommand& subcommand) {
  auto all = subcommand.parameters;
  all.push_back(config_option);
  all.push_back({"-h,--help", nullptr, "Show this command's options"});
  return all;
}

// Escapes text for troff.
std::string roff(std::string_view text) {
  const auto escaped = replace_all(replace_all(std::string(text), "\\", "\\e"), "-", "\\-");
  return "\\&" + replace_all(replace_all(replace_all(escaped, "'", "\\(aq"), "`", "\\(ga"), "\n", "\n\\&");
}

std::string man_entry(const Subcommand& subcommand) {
  std::string usage;
  std::string list;
  for (const Parameter& parameter : subcommand.parameters) {
    const std::string value =
        parameter.value != nullptr ? fmt::format(" \\fI{}\\fR", roff(parameter.value)) : "";
    list += fmt::format(".TP\n\\f{}{}\\fR{}\n{}\n", is_option(parameter) ? 'B' : 'I',
                        roff(replace_all(parameter.names, ",", ", ")), value, roff(parameter.help));
    if (is_option(parameter)) continue;
    const auto word = fmt::format("{}{}", parameter.names, parameter.count == Parameter::any ? "..." : "");
    usage += parameter.count == Parameter::required ? " " + word : " [" + word + "]";
  }
  if (subcommand.takes_command) usage += " -- COMMAND...";
  return fmt::format(".SS {}\n{}.\n{}{}", roff(subcommand.name + usage), roff(subcommand.summary),
                     *subcommand.details != '\0' ? roff(subcommand.details) + "\n" : "", list);
}

std::string man() {
  std::string commands;
  for (const Subcommand& subcommand : subcommands()) commands += man_entry(subcommand);
  return fmt::format(R"(.TH BARKONCE 1 "" "barkonce {}"
.ad l
.nh
.SH NAME
barkonce \- a watchdog that tells you once, and says why
.SH SYNOPSIS
\fBbarkonce\fR \fICOMMAND\fR [\fB\-c\fR \fIFILE\fR] [\fIOPTION\fR...]
.SH DESCRIPTION
barkonce watches unattended services. It finds crash loops in their supervisors' logs, runs checks, and sends
one message for each fault, with its cause. Every command works with or without a running daemon.
.PP
Begin with \fBbarkonce init\fR, which prints what to do next.
.SH COMMANDS
{}.SH FILES
.TP
.I ~/.config/barkonce/barkonce.toml
The configuration, unless \fB\-c\fR, \fB\-\-config\fR or \fBBARKONCE_CONFIG\fR names another.
\fBXDG_CONFIG_HOME\fR moves it. Its database is beside it.
.TP
.I /etc/barkonce/barkonce.toml
The configuration when there is no such file. Its database is in \fI/var/lib/barkonce\fR.
.TP
.I share/doc/barkonce
Under the installation's prefix, such as \fI/usr\fR: the manual and example configurations.
.SH EXIT STATUS
0 for success, whether alerts are firing or not; 1 if the work failed; 2 for wrong usage;
78 for a bad configuration.
)",
                     BARKONCE_VERSION, commands);
}

std::string bash_case(const Subcommand& subcommand) {
  std::string values;
  std::string options;
  std::string arguments;
  for (const Parameter& parameter : all_parameters(subcommand)) {
    const auto offer =
        takes_file(parameter) ? "compopt -o default" : "words=" + shell_word(choices(parameter));
    if (!is_option(parameter)) {
      if (arguments.empty()) arguments = offer;
      continue;
    }
    options += replace_all(parameter.names, ",", " ") + " ";
    if (parameter.value != nullptr)
      values += fmt::format("        {}:*) {} ;;\n", replace_all(parameter.names, ",", ":* | "), offer);
  }
  return fmt::format(R"(    {})
      case $3:$2 in
{}        *:-*) words={} ;;
        *) {} ;;
      esac
      ;;
)",
                     subcommand.name, values, shell_word(trim(options)),
                     subcommand.takes_command ? "compopt -o default" : arguments);
}

std::string bash() {
  std::string names;
  std::string cases;
  for (const Subcommand& subcommand : subcommands()) {
    names += fmt::format("{} ", subcommand.name);
    cases += bash_case(subcommand);
  }
  return fmt::format(R"sh(_barkonce() {{
  local words=
  ((COMP_CWORD > 1)) || words='{}--help --version'
  ((COMP_CWORD == 1)) || case ${{COMP_WORDS[1]}} in
{}  esac
  mapfile -t COMPREPLY < <(compgen -W "$words" -- "$2")
}}
complete -F _barkonce barkonce
)sh",
                     names, cases);
}

std::string zsh_specifications(const Parameter& parameter) {
  const auto escaped = [](std::string_view text) {
    std::string safe;
    for (const char c : text) {
      if (c == '\\' || c == '[' || c == ']' || c == ':') safe += '\\';
      safe += c;
    }
    return safe;
  };
  const auto words = choices(parameter);
  const auto action = takes_file(parameter) ? "_files" : words.empty() ? " " : "(" + words + ")";
  const char* repeats = parameter.count == Parameter::any ? "*" : "";
  if (!is_option(parameter))
    return " " + shell_word(fmt::format("{}:{}:{}", repeats, parameter.names, action));
  const auto value =
      parameter.value != nullptr ? fmt::format(":{}:{}", escaped(parameter.value), action) : "";
  std::string all;
  for (const auto name : split(parameter.names, ','))
    all += " " + shell_word(fmt::format("{}{}[{}]{}", repeats, name, escaped(parameter.help), value));
  return all;
}

std::string zsh() {
  std::string names;
  std::string cases;
  for (const Subcommand& subcommand : subcommands()) {
    names += fmt::format("  {}\n", shell_word(fmt::format("{}:{}", subcommand.name, subcommand.summary)));
    cases += fmt::format("  {}) _arguments", subcommand.name);
    for (const Parameter& parameter : all_parameters(subcommand)) cases += zsh_specifications(parameter);
    cases += subcommand.takes_command ? " '*:command:_files' ;;\n" : " ;;\n";
  }
  return fmt::format(R"(#compdef barkonce
local -a names=(
{})
if ((CURRENT == 2)); then
  _describe command names
  return
fi
shift words
((CURRENT--))
case $words[1] in
{}esac
)",
                     names, cases);
}

std::string fish() {
  const auto quoted = [](const std::string& text) { return shell_word(replace_all(text, "\\", "\\\\")); };
  std::string script = "complete -c barkonce -f\n";
  for (const Subcommand& subcommand : subcommands()) {
    script += fmt::format("complete -c barkonce -n __fish_use_subcommand -a {} -d {}\n", subcommand.name,
                          quoted(subcommand.summary));
    for (const Parameter& parameter : all_parameters(subcommand)) {
      script += fmt::format("complete -c barkonce -n '__fish_seen_subcommand_from {}'", subcommand.name);
      for (const auto name : split(parameter.names, ',')) {
        if (is_option(parameter))
          script += fmt::format(" -{} {}", name[1] == '-' ? 'l' : 's', name.substr(name[1] == '-' ? 2 : 1));
      }
      if (is_option(parameter) && parameter.value != nullptr) script += " -r";
      script += takes_file(parameter) ? " -F" : " -f -a " + quoted(choices(parameter));
      script += fmt::format(" -d {}\n", quoted(parameter.help));
    }
  }
  return script;
}

int generate(const Invocation& invocation) {
  const std::map<std::string, std::string (*)()> generators{
      {"man", man}, {"bash", bash}, {"zsh", zsh}, {"fish", fish}};
  const auto generator = generators.find(invocation.value("WHAT"));
  if (generator == generators.end()) throw UsageError("generate takes one of man, bash, zsh and fish");
  fmt::print("{}", generator->second());
  return 0;
}

}  // namespace

Subcommand generate_command() {
  return {"generate",
          "Print the man page, or a shell's completions",
          generate,
          {{"WHAT", "man|bash|zsh|fish", "What to print", Parameter::required}},
          "Installing barkonce puts all four in their places."};
}

}  // namespace barkonce::cli
