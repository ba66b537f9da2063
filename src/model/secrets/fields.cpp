// Secrets that follow a name: in assignments, headers, documents, flags, SQL and sentences.
#include "scan.hpp"

namespace barkonce::secrets {
namespace {

// How a value follows its name, from the weakest to the firmest sign that they belong together.
enum class Syntax : std::uint8_t {
  prose,     // `with token X`, `('token', 'X')`
  colon,     // `cannot get token: X`, where a cause may well follow
  field,     // `token: X` by itself, `--token X`
  assigned,  // `token=X`, `"token": "X"`, `<token>X</token>`
};

struct Position {
  std::size_t at;
  Syntax syntax;
};

constexpr WordSet auth_schemes("apikey basic bearer bot digest key negotiate ntlm oauth splunk ssws token ");
constexpr WordSet linking_words(
    "are as been changed entered es est given has is ist lautet now of provided received set supplied to "
    "used value was ");
constexpr WordSet refusal_words("expired incorrect invalid not rejected revoked valid wrong ");
// In "cannot read password: X", X is the reason.
constexpr WordSet action_words(
    "change changing check checking decode decrypt decrypting encrypt fetch fetching find get getting hash "
    "hashing load loading obtain parse read reading reset resolve retrieve retrieving rotate save set "
    "store the update validate verify verifying ");
constexpr WordSet value_wrappers("b e optional r secret secretstr secretstring some string u ");
constexpr WordSet owner_words("account client database for host role server service user username ");
constexpr WordSet query_names("access apikey appid code hash k p sas sign ticket ");

Shape least_shape(Secrecy secrecy, Syntax syntax) {
  using enum Shape;
  constexpr std::array<std::array<Shape, 4>, 5> by_secrecy_and_syntax{{
      {random, hash, hash, hash},         // possible
      {mixed, mixed, mixed, mixed},       // likely
      {mixed, mixed, mixed, word},        // generic
      {mixed, numbered, compound, term},  // specific
      {numbered, numbered, word, term},   // password
  }};
  return by_secrecy_and_syntax[static_cast<int>(secrecy) - 1][static_cast<int>(syntax)];
}

class Field {
 public:
  Field(Scan& scan, const Word& name, Secrecy secrecy) : scan_(scan), name_(name), secrecy_(secrecy) {}

  void find() {
    if (ends_in(name_.text, "auth") && mask_second_of_pair()) return;
    const auto found = scan_.found.size();
    if (const auto start = value_start()) mask_value(*start);
    if (scan_.found.size() > found || is_in_path()) return;
    if (secrecy_ >= Secrecy::generic) mask_inserted_values();
    if (secrecy_ == Secrecy::password || name_.text == "AUTH") mask_end_of_clause();
  }

 private:
  char lead() const { return scan_[name_.begin - 1]; }
  bool is_flag() const { return name_.text.starts_with('-'); }
  bool is_in_path() const { return lead() == '/'; }
  bool is_in_sentence() const {
    return !name_.before.empty() && std::ranges::all_of(name_.before, is_letter);
  }

  std::size_t skip_spaces(std::size_t at) const { return scan_.skip_any(at, " \t"); }

  // Skips white space and line ends, also those that JSON has escaped.
  std::size_t skip_lines(std::size_t at) const {
    const auto limit = at + lookahead;
    while (at < std::min(limit, scan_.text.size())) {
      const auto escape = scan_.escape_at(at);
      if (!is_blank(scan_[at]) && escape != 2) break;
      at += std::max<std::size_t>(1, escape);
    }
    return at;
  }

  std::size_t length_of(std::size_t at, Words marks) const {
    const auto* const mark =
        std::ranges::find_if(marks, [&](auto one) { return scan_.from(at).starts_with(one); });
    return mark == marks.end() ? 0 : mark->size();
  }

  // PostgreSQL names a row as `Key (column)=(value)`.
  std::size_t past_column(std::size_t at) const { return scan_.from(at).starts_with(")=(") ? at + 1 : at; }

  std::optional<Position> value_start() const {
    if (name_.text.ends_with('.')) return std::nullopt;
    if (const auto element = in_element()) return element;
    const auto closing = scan_.quote_at(name_.end);
    auto at = name_.end + closing.size();
    at = past_column(at + length_of(at, {"]", "%5D"}));
    if (const auto assigned = after_sign(at, !closing.empty())) return assigned;
    if (const auto attribute = in_value_attribute(at)) return attribute;
    if (!closing.empty() && scan_[at] == '>')
      return Position{at + 1, Syntax::prose};  // `<entry key="password">X`.
    if (is_one_of(scan_[at], ",;")) {
      at = skip_lines(at + 1);
      if (scan_.quote_at(unwrapped(at)).empty() && !is_flag() && !same_word(name_.text, "bearer"))
        return std::nullopt;
      return Position{at, is_flag() ? Syntax::field : Syntax::prose};
    }
    if (scan_[at] == '(')
      return scan_.quote_at(at + 1).empty() ? std::nullopt : std::optional(Position{at + 1, Syntax::prose});
    if (!is_blank(scan_[at]) && is_ascii(name_.text.back())) return std::nullopt;
    return is_flag() ? Position{skip_spaces(at), Syntax::field} : in_sentence(skip_spaces(at));
  }

  // `<password>X</password>`, which may have attributes.
  std::optional<Position> in_element() const {
    const auto prefix = lead() == ':' ? scan_.text.substr(0, name_.begin - 1) : std::string_view();
    const auto opening = std::ranges::find_if_not(prefix.rbegin(), prefix.rend(), is_alnum);
    if (lead() != '<' && (opening == prefix.rend() || *opening != '<')) return std::nullopt;
    const auto close = scan_.skip(name_.end, anything_but(">"));
    if (scan_[close] != '>' || scan_[close - 1] == '/') return std::nullopt;
    const auto at = skip_lines(close + 1);
    return Position{at + length_of(at, {"<![CDATA["}), at == close + 1 ? Syntax::assigned : Syntax::colon};
  }

  std::optional<Position> after_sign(std::size_t name_end, bool quoted) const {
    const auto at = skip_spaces(name_end);
    if (const auto sign = length_of(at, {"=>", ":=", "==", "->", "=", "%3D", "%3d", "\\u003d"})) {
      const auto next = skip_spaces(at + sign);
      // In `password= user=bob`, it is empty.
      return Position{next,
                      at == name_end && next > at + sign && sign == 1 ? Syntax::prose : Syntax::assigned};
    }
    const auto colon = length_of(at, {":", "：", "%3A", "%3a"});
    if (colon == 0 || scan_[at + 1] == ':') return std::nullopt;
    auto next = skip_lines(at + colon);
    if (is_one_of(scan_[next], "|>-") && is_blank(scan_[scan_.skip_any(next + 1, "+-")]))
      next = skip_lines(scan_.skip_any(next + 1, "+-"));  // A block or a list of YAML.
    next += length_of(next, {"!!str "});
    if (is_in_path()) return Position{next, Syntax::prose};
    const bool literal = !scan_.quote_at(unwrapped(next)).empty();
    if (literal && (quoted || !is_in_sentence())) return Position{next, Syntax::assigned};
    const bool alone = is_last(next) &&
                       (secrecy_ == Secrecy::password ? !action_words.has(name_.before) : !is_in_sentence());
    return Position{next, alone ? Syntax::field : Syntax::colon};
  }

  // `name: DB_PASSWORD value: X` and `<add key="password" value="X"/>`.
  std::optional<Position> in_value_attribute(std::size_t at) const {
    at = skip_lines(scan_.skip_any(at, ",;"));
    at += scan_.quote_at(at).size();
    if (!same_word(scan_.letters_at(at), "value")) return std::nullopt;
    at += std::string_view("value").size();
    const auto closing = scan_.quote_at(at);
    return after_sign(at + closing.size(), true);
  }

  // `password X`, `key provided: X`, `password for bob is X`.
  Position in_sentence(std::size_t at) const {
    const bool introduced = same_word(name_.before, "with") || same_word(name_.before, "using");
    if (secrecy_ == Secrecy::password && !is_in_path() &&
        (!scan_.quote_at(at).empty() || (introduced && is_last(at))))
      return {at, Syntax::field};
    const auto origin = at;
    bool refused = false;  // Then only a colon leads to the secret.
    for (int words = 0; words < 3; ++words) {
      const auto word = scan_.letters_at(at);
      auto end = at + word.size() + length_of(at, {"是", "为", "為", "は"});
      if (same_word(word, "for")) {
        end = skip_owner(end);
        if (scan_[end] != ':' && scan_[end + 1] != '=' && !linking_words.has(scan_.letters_at(end + 1)))
          break;
      } else if (end == at || (!word.empty() && !linking_words.has(word) && !refusal_words.has(word))) {
        break;
      }
      refused = refused || refusal_words.has(word);
      if (const auto start = after_sign(end, false))
        return {start->at, std::min(start->syntax, Syntax::colon)};
      if (!word.empty() && scan_[end] != ' ') break;
      at = skip_spaces(end);
    }
    return {refused ? origin : at + length_of(at, {"- "}), Syntax::prose};
  }

  std::size_t skip_owner(std::size_t at) const {
    at = skip_spaces(at);
    at = scan_.skip(at + length_of(at, {"user "}), [](char c) { return !is_blank(c); });
    return scan_[at - 1] == ':' ? at - 1 : at;
  }

  // Past `[`, `b`, `Some(` or another language's wrapping of a string, if a quoted value follows.
  std::size_t unwrapped(std::size_t at) const {
    auto inner = at + length_of(at, {"[]string{", "[", "<<", "s:"});
    if (length_of(at, {R"(""")", "'''"}) > 0) return at + 2;
    if (inner > at) inner = skip_lines(scan_[at] == 's' ? scan_.skip(inner, is_digit) + 1 : inner);
    if (const auto wrapper = scan_.letters_at(inner); value_wrappers.has(wrapper))
      inner = scan_.skip_any(inner + wrapper.size(), "([");
    return scan_.quote_at(inner).empty() ? at : inner;
  }

  // Whether the value at `at` is the end of its sentence or field.
  bool is_last(std::size_t at) const {
    const auto value = scan_.value_at(at);
    const auto end = value.past_quote();
    if (scan_[end] != ' ') return !is_one_of(scan_[end], ":.");
    const auto next = scan_.skip(end + 1, alnum_or("_"));
    return is_blank(scan_[end + 1]) || is_one_of(scan_[next], next == end + 1 ? "}]-#" : ":=");
  }

  void mask_value(Position start) {
    auto at = unwrapped(start.at);
    if (is_one_of(scan_[at], "[(") && is_alnum(scan_[at + 1])) ++at;
    Value value = scan_.value_at(at);
    if (ends_in(name_.text, "cookie") && mask_cookies(value.begin)) return;
    const bool attached = start.syntax == Syntax::assigned && !is_blank(scan_[at - 1]);
    if (value.quote.empty() && !attached && (is_field(value.begin) || (is_flag() && scan_[at] == '-')))
      return;
    if (value.quote.empty() && is_code(value)) return;
    if (mask_after_scheme(value, start.syntax)) return;

    Shape least = least_shape(secrecy_, start.syntax);
    if (is_flag() && secrecy_ >= Secrecy::generic) least = std::min(least, Shape::word);
    if (name_.text == "auth" && start.syntax == Syntax::prose)
      least = Shape::random;  // Many services have this name.
    if (is_one_of(lead(), "?&") && start.syntax == Syntax::assigned)
      least = std::min(least, same_word(name_.text, "key") ? Shape::word : Shape::mixed);
    if (start.syntax < Syntax::assigned && scan_[value.end] == ':') least = std::max(least, Shape::mixed);
    if (value.quote.empty() && scan_[at] == '{' && attached) value = in_braces(value);
    if (value.quote.empty() && lead() == ';' && attached) value = up_to_semicolon(value);
    const bool listed = scan_[start.at] == '[';
    while (scan_.mask_if(value, least) && listed && scan_[value.past_quote()] == ',') {
      value = scan_.value_at(skip_lines(value.past_quote() + 1));
      if (value.quote.empty()) break;
    }
  }

  // `auth=('user', 'X')` and `BasicAuth('user', 'X')`.
  bool mask_second_of_pair() {
    const auto open = scan_.skip_any(name_.end + scan_.quote_at(name_.end).size(), " =:");
    if (!is_one_of(scan_[open], "([")) return false;
    const auto user = scan_.value_at(open + 1);
    const auto comma = user.past_quote();
    if (user.quote.empty() || scan_[comma] != ',') return false;
    scan_.mask_if(user, Shape::uuid);
    return scan_.mask_if(scan_.value_at(skip_spaces(comma + 1)), Shape::word);
  }

  // `INSERT INTO users (name, password) VALUES ('bob', 'X')`.
  void mask_inserted_values() {
    auto at = scan_.skip(name_.end, alnum_or("_, `\""));
    if (scan_[at] != ')' || !same_word(scan_.letters_at(skip_spaces(at + 1)), "values")) return;
    at = scan_.skip(at, anything_but("("));
    for (const auto limit = at + lookahead; at < limit && is_one_of(scan_[at], "(,");) {
      const auto value = scan_.value_at(skip_spaces(at + 1));
      if (!value.quote.empty()) scan_.mask_if(value, Shape::mixed);
      at = value.past_quote();
    }
  }

  // `A temporary password is generated for root: X`, unless the clause names a user or a failure.
  void mask_end_of_clause() {
    constexpr std::size_t longest_clause = 60;
    const auto end = scan_.skip(name_.end, alnum_or(" '@,._-"), longest_clause);
    const auto clause = scan_.of({name_.end, end});
    if (clause.empty() || !scan_.from(end).starts_with(": ") || !is_last(end + 2)) return;
    const auto last = clause.substr(clause.rfind(' ') + 1);
    if (!owner_words.has(last) && !names_identifier(last) && !mentions_failure(clause))
      scan_.mask_if(scan_.value_at(end + 2), Shape::mixed);
  }

  bool is_field(std::size_t at) const {
    const auto end = scan_.skip(at, [](char c) { return is_letter(c) || c == '_' || c == '-'; });
    const auto sign = past_column(end);
    if (scan_[sign] != '=' || scan_[sign + 1] == '=' || is_blank(scan_[sign + 1])) return false;
    const auto name = scan_.of({at, end});
    return name == "id" || (name.size() > 2 && shape_of(name) < Shape::mixed);
  }

  // `os.getenv("TOKEN")` or `settings.token`, as a stack trace quotes them.
  bool is_code(const Value& value) const {
    const auto text = scan_.of(value);
    return text.ends_with('(') || text.ends_with('[') || text.ends_with("()") ||
           (text.ends_with(name_.text) && text.size() > name_.text.size() &&
            text[text.size() - name_.text.size() - 1] == '.');
  }

  // ODBC puts a password in braces, where it may hold `;`.
  Value in_braces(const Value& value) const {
    const auto end = scan_.skip(value.begin, [](char c) { return c != '}' && !is_blank(c) && c != '"'; });
    const bool whole = scan_[end] == '}' && shape_of(scan_.of({value.begin + 1, end})) >= Shape::numbered;
    return whole ? Value{{value.begin + 1, end}} : value;
  }

  // In a connection string, a password may hold spaces.
  Value up_to_semicolon(const Value& value) const {
    if (secrecy_ != Secrecy::password || scan_[value.end] != ' ') return value;
    const auto end = scan_.skip(value.end, anything_but(";=:\"'\n"));
    const Value longer{{value.begin, end}};
    const bool whole =
        scan_[end] == ';' && scan_[end + 1] != ' ' && shape_of(scan_.of(longer)) >= Shape::word;
    return whole ? longer : value;
  }

  // `Authorization: Bearer X`. Services also make up schemes of their own.
  bool mask_after_scheme(const Value& value, Syntax syntax) {
    const auto end = scan_.skip(value.begin, [](char c) { return is_letter(c) || c == '-'; });
    const auto gap = length_of(end, {" ", "%20"});
    const bool known = auth_schemes.has(scan_.of({value.begin, end}));
    const bool header = ends_in(name_.text, "authorization");
    if (gap == 0 || secrecy_ == Secrecy::password || (!known && (!header || syntax == Syntax::prose)))
      return false;
    if (is_field(end + gap)) return true;
    const bool sure = known && header && syntax > Syntax::prose && is_last(end + gap);
    return scan_.mask_if(scan_.value_at(end + gap), sure                          ? Shape::word
                                                    : known || is_last(end + gap) ? Shape::mixed
                                                                                  : Shape::uuid) ||
           known;
  }

  // Masks all the cookies, since any of them may hold the session.
  bool mask_cookies(std::size_t begin) {
    const auto in_name = alnum_or("_-.");
    auto end = begin;
    for (auto at = begin; scan_.skip(at, in_name) > at && scan_[scan_.skip(at, in_name)] == '=';) {
      end = scan_.skip(
          at, [](char c) { return !is_blank(c) && !is_one_of(c, ";\"'\\]"); }, npos);
      if (scan_[end - 1] == '=' && !scan_.quote_at(end).empty() && is_alnum(scan_[scan_.value_at(end).begin]))
        end = scan_.value_at(end).end + scan_.quote_at(end).size();
      if (scan_[end] != ';') break;
      at = skip_spaces(end + 1);
    }
    scan_.mask({begin, end});
    return end > begin;
  }

  Scan& scan_;
  const Word& name_;
  Secrecy secrecy_;
};

}  // namespace

void find_after_name(Scan& scan, const Word& name) {
  if (name.text.size() > lookahead) return;
  find_recovery_phrase(scan, name);
  Secrecy secrecy = secrecy_of(name.text, name.before);
  if (secrecy == Secrecy::none && scan[name.end] == '=' && is_one_of(scan[name.begin - 1], "?&") &&
      query_names.has(name.text))
    secrecy = Secrecy::possible;
  secrecy == Secrecy::none ? find_after_keyword(scan, name) : Field(scan, name, secrecy).find();
}

void find_after_wide_name(Scan& scan, std::size_t at) {
  const auto find = [&](Words names, Secrecy secrecy) {
    for (const auto name : names) {
      if (scan.from(at).starts_with(name)) Field(scan, {{at, at + name.size()}, name}, secrecy).find();
    }
  };
  find({"密码", "密碼", "口令", "パスワード", "비밀번호"}, Secrecy::password);
  find({"密钥", "秘钥", "令牌", "トークン"}, Secrecy::generic);
}

}  // namespace barkonce::secrets
