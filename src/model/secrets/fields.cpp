// Secrets that a name gives away: in assignments, headers, documents, flags, SQL and sentences.
#include "scan.hpp"

namespace barkonce::secrets {
namespace {

// How firmly a value is tied to the name before it.
enum class Tie : std::uint8_t {
  prose,     // `with token X`, `('token', 'X')`
  colon,     // `cannot get token: X`, where a cause may well follow
  field,     // `token: X` by itself, `--token X`
  assigned,  // `token=X`, `"token": "X"`, `<token>X</token>`
};

struct Place {
  std::size_t at;
  Tie tie;
};

constexpr WordSet auth_schemes("apikey basic bearer bot digest key negotiate ntlm oauth splunk ssws token ");
constexpr WordSet linking_words(
    "are as been changed entered es est given has is ist lautet now of provided received set supplied to "
    "used value was ");
constexpr WordSet refusal_words("expired incorrect invalid not rejected revoked valid wrong ");
// In "cannot read password: X", X is the reason.
constexpr WordSet action_words(
    "change changing check checking decode decrypt decrypting encrypt fetch fetching find get getting hash "
    "hashing load loading "
    "obtain parse read reading reset resolve retrieve retrieving rotate save set store the update validate "
    "verify verifying ");
constexpr WordSet value_wrappers("b e optional r secret secretstr secretstring some string u ");
constexpr WordSet owner_words("account client database for host role server service user username ");
constexpr WordSet query_names("access apikey appid code hash k p sas sign ticket ");

Look least_look(Sense sense, Tie tie) {
  using enum Look;
  constexpr std::array<std::array<Look, 4>, 5> by_sense_and_tie{{
      {random, hash, hash, hash},         // possible
      {mixed, mixed, mixed, mixed},       // likely
      {mixed, mixed, mixed, word},        // generic
      {mixed, numbered, compound, term},  // specific
      {numbered, numbered, word, term},   // password
  }};
  return by_sense_and_tie[static_cast<int>(sense) - 1][static_cast<int>(tie)];
}

class Field {
 public:
  Field(Scan& scan, const Word& name, Sense sense) : scan_(scan), name_(name), sense_(sense) {}

  void find() {
    if (ends_in(name_.text, "auth") && hide_second_of_pair()) return;
    const auto found = scan_.found.size();
    if (const auto place = place_of_value()) hide_value(*place);
    if (scan_.found.size() > found || is_in_path()) return;
    if (sense_ >= Sense::generic) hide_inserted_values();
    if (sense_ == Sense::password || name_.text == "AUTH") hide_end_of_clause();
  }

 private:
  char lead() const { return scan_[name_.begin - 1]; }
  bool is_flag() const { return name_.text.starts_with('-'); }
  bool is_in_path() const { return lead() == '/'; }
  bool is_in_sentence() const {
    return !name_.before.empty() && std::ranges::all_of(name_.before, is_letter);
  }

  std::size_t skip_spaces(std::size_t at) const { return scan_.skip_any(at, " \t"); }

  // Also line ends, as they are written in JSON too, and colour codes.
  std::size_t skip_lines(std::size_t at) const {
    const auto limit = at + lookahead;
    while (at < std::min(limit, scan_.text.size())) {
      const auto escape = scan_.escape_at(at);
      if (!is_blank(scan_[at]) && escape != 2) break;
      at += std::max<std::size_t>(1, escape);
    }
    return at;
  }

  std::size_t length_of(std::size_t at, std::initializer_list<std::string_view> marks) const {
    const auto* const mark =
        std::ranges::find_if(marks, [&](auto one) { return scan_.from(at).starts_with(one); });
    return mark == marks.end() ? 0 : mark->size();
  }

  // PostgreSQL names a row as `Key (column)=(value)`.
  std::size_t past_column(std::size_t at) const { return scan_.from(at).starts_with(")=(") ? at + 1 : at; }

  std::optional<Place> place_of_value() const {
    if (name_.text.ends_with('.')) return std::nullopt;
    if (const auto element = in_element()) return element;
    const auto closing = scan_.quote_at(name_.end);
    auto at = name_.end + closing.size();
    at = past_column(at + length_of(at, {"]", "%5D"}));
    if (const auto assigned = after_sign(at, !closing.empty())) return assigned;
    if (const auto attribute = in_value_attribute(at)) return attribute;
    if (!closing.empty() && scan_[at] == '>') return Place{at + 1, Tie::prose};  // `<entry key="password">X`.
    if (is_one_of(scan_[at], ",;")) {
      at = skip_lines(at + 1);
      if (scan_.quote_at(unwrapped(at)).empty() && !is_flag() && !same_word(name_.text, "bearer"))
        return std::nullopt;
      return Place{at, is_flag() ? Tie::field : Tie::prose};
    }
    if (scan_[at] == '(')
      return scan_.quote_at(at + 1).empty() ? std::nullopt : std::optional(Place{at + 1, Tie::prose});
    if (!is_blank(scan_[at]) && is_ascii(name_.text.back())) return std::nullopt;
    return is_flag() ? Place{skip_spaces(at), Tie::field} : in_sentence(skip_spaces(at));
  }

  // `<password>X</password>`, which may have attributes.
  std::optional<Place> in_element() const {
    const auto prefix = lead() == ':' ? scan_.text.substr(0, name_.begin - 1) : std::string_view();
    const auto opening = std::ranges::find_if_not(prefix.rbegin(), prefix.rend(), is_alnum);
    if (lead() != '<' && (opening == prefix.rend() || *opening != '<')) return std::nullopt;
    const auto close = scan_.skip(name_.end, [](char c) { return c != '>'; });
    if (scan_[close] != '>' || scan_[close - 1] == '/') return std::nullopt;
    const auto at = skip_lines(close + 1);
    return Place{at + length_of(at, {"<![CDATA["}), at == close + 1 ? Tie::assigned : Tie::colon};
  }

  std::optional<Place> after_sign(std::size_t name_end, bool quoted) const {
    const auto at = skip_spaces(name_end);
    if (const auto sign = length_of(at, {"=>", ":=", "==", "->", "=", "%3D", "%3d", "\\u003d"})) {
      const auto next = skip_spaces(at + sign);
      // In `password= user=bob`, it is empty.
      return Place{next, at == name_end && next > at + sign && sign == 1 ? Tie::prose : Tie::assigned};
    }
    const auto colon = length_of(at, {":", "：", "%3A", "%3a"});
    if (colon == 0 || scan_[at + 1] == ':') return std::nullopt;
    auto next = skip_lines(at + colon);
    if (is_one_of(scan_[next], "|>-") && is_blank(scan_[scan_.skip_any(next + 1, "+-")]))
      next = skip_lines(scan_.skip_any(next + 1, "+-"));  // A block or a list of YAML.
    next += length_of(next, {"!!str "});
    if (is_in_path()) return Place{next, Tie::prose};
    const bool literal = !scan_.quote_at(unwrapped(next)).empty();
    if (literal && (quoted || !is_in_sentence())) return Place{next, Tie::assigned};
    const bool alone =
        is_last(next) && (sense_ == Sense::password ? !action_words.has(name_.before) : !is_in_sentence());
    return Place{next, alone ? Tie::field : Tie::colon};
  }

  // `name: DB_PASSWORD value: X` and `<add key="password" value="X"/>`.
  std::optional<Place> in_value_attribute(std::size_t at) const {
    at = skip_lines(scan_.skip_any(at, ",;"));
    at += scan_.quote_at(at).size();
    if (!same_word(scan_.letters_at(at), "value")) return std::nullopt;
    at += std::string_view("value").size();
    const auto closing = scan_.quote_at(at);
    return after_sign(at + closing.size(), true);
  }

  // `password X`, `key provided: X`, `password for bob is X`.
  Place in_sentence(std::size_t at) const {
    const bool introduced = same_word(name_.before, "with") || same_word(name_.before, "using");
    if (sense_ == Sense::password && !is_in_path() &&
        (!scan_.quote_at(at).empty() || (introduced && is_last(at))))
      return {at, Tie::field};
    const auto start = at;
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
      if (const auto place = after_sign(end, false)) return {place->at, std::min(place->tie, Tie::colon)};
      if (!word.empty() && scan_[end] != ' ') break;
      at = skip_spaces(end);
    }
    return {refused ? start : at + length_of(at, {"- "}), Tie::prose};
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

  // Whether no sentence goes on after the value at this place.
  bool is_last(std::size_t at) const {
    const auto value = scan_.value_at(at);
    const auto end = value.end + value.quote.size();
    if (scan_[end] != ' ') return !is_one_of(scan_[end], ":.");
    const auto next = scan_.skip(end + 1, [](char c) { return is_alnum(c) || c == '_'; });
    return is_blank(scan_[end + 1]) || is_one_of(scan_[next], next == end + 1 ? "}]-#" : ":=");
  }

  void hide_value(Place place) {
    auto at = unwrapped(place.at);
    if (is_one_of(scan_[at], "[(") && is_alnum(scan_[at + 1])) ++at;
    Value value = scan_.value_at(at);
    if (ends_in(name_.text, "cookie") && hide_cookies(value.begin)) return;
    const bool glued = place.tie == Tie::assigned && !is_blank(scan_[at - 1]);
    if (value.quote.empty() && !glued && (is_field(value.begin) || (is_flag() && scan_[at] == '-'))) return;
    if (value.quote.empty() && is_code(value)) return;
    if (hide_after_scheme(value, place.tie)) return;

    Look least = least_look(sense_, place.tie);
    if (is_flag() && sense_ >= Sense::generic) least = std::min(least, Look::word);
    if (name_.text == "auth" && place.tie == Tie::prose) least = Look::random;  // Many a service is named so.
    if (is_one_of(lead(), "?&") && place.tie == Tie::assigned)
      least = std::min(least, same_word(name_.text, "key") ? Look::word : Look::mixed);
    if (place.tie < Tie::assigned && scan_[value.end] == ':') least = std::max(least, Look::mixed);
    if (value.quote.empty() && scan_[at] == '{' && glued) value = in_braces(value);
    if (value.quote.empty() && lead() == ';' && glued) value = up_to_semicolon(value);
    const bool listed = scan_[place.at] == '[';
    while (scan_.hide_if(value, least) && listed && scan_[value.end + value.quote.size()] == ',') {
      value = scan_.value_at(skip_lines(value.end + value.quote.size() + 1));
      if (value.quote.empty()) break;
    }
  }

  // `auth=('user', 'X')` and `BasicAuth('user', 'X')`.
  bool hide_second_of_pair() {
    const auto open = scan_.skip_any(name_.end + scan_.quote_at(name_.end).size(), " =:");
    if (!is_one_of(scan_[open], "([")) return false;
    const auto user = scan_.value_at(open + 1);
    const auto comma = user.end + user.quote.size();
    if (user.quote.empty() || scan_[comma] != ',') return false;
    scan_.hide_if(user, Look::uuid);
    return scan_.hide_if(scan_.value_at(skip_spaces(comma + 1)), Look::word);
  }

  // `INSERT INTO users (name, password) VALUES ('bob', 'X')`.
  void hide_inserted_values() {
    auto at = scan_.skip(name_.end, [](char c) { return is_alnum(c) || is_one_of(c, "_, `\""); });
    if (scan_[at] != ')' || !same_word(scan_.letters_at(skip_spaces(at + 1)), "values")) return;
    at = scan_.skip(at, [](char c) { return c != '('; });
    for (const auto limit = at + lookahead; at < limit && is_one_of(scan_[at], "(,");) {
      const auto value = scan_.value_at(skip_spaces(at + 1));
      if (!value.quote.empty()) scan_.hide_if(value, Look::mixed);
      at = value.end + value.quote.size();
    }
  }

  // `A temporary password is generated for root: X`. A clause that ends in a user or a failure leads to no
  // secret.
  void hide_end_of_clause() {
    constexpr std::size_t longest_clause = 60;
    const auto end = scan_.skip(
        name_.end, [](char c) { return is_alnum(c) || is_one_of(c, " '@,._-"); }, longest_clause);
    const auto clause = scan_.of({name_.end, end});
    if (clause.empty() || !scan_.from(end).starts_with(": ") || !is_last(end + 2)) return;
    const auto last = clause.substr(clause.rfind(' ') + 1);
    if (!owner_words.has(last) && !names_identifier(last) && !tells_of_failure(clause))
      scan_.hide_if(scan_.value_at(end + 2), Look::mixed);
  }

  bool is_field(std::size_t at) const {
    const auto end = scan_.skip(at, [](char c) { return is_letter(c) || c == '_' || c == '-'; });
    const auto sign = past_column(end);
    if (scan_[sign] != '=' || scan_[sign + 1] == '=' || is_blank(scan_[sign + 1])) return false;
    const auto name = scan_.of({at, end});
    return name == "id" || (name.size() > 2 && look_of(name) < Look::mixed);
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
    const bool whole = scan_[end] == '}' && look_of(scan_.of({value.begin + 1, end})) >= Look::numbered;
    return whole ? Value{{value.begin + 1, end}} : value;
  }

  // In a connection string, a password may hold spaces.
  Value up_to_semicolon(const Value& value) const {
    if (sense_ != Sense::password || scan_[value.end] != ' ') return value;
    const auto end = scan_.skip(value.end, [](char c) { return !is_one_of(c, ";=:\"'\n"); });
    const Value longer{{value.begin, end}};
    const bool whole = scan_[end] == ';' && scan_[end + 1] != ' ' && look_of(scan_.of(longer)) >= Look::word;
    return whole ? longer : value;
  }

  // `Authorization: Bearer X`. Services also make up schemes of their own.
  bool hide_after_scheme(const Value& value, Tie tie) {
    const auto end = scan_.skip(value.begin, [](char c) { return is_letter(c) || c == '-'; });
    const auto gap = length_of(end, {" ", "%20"});
    const bool known = auth_schemes.has(scan_.of({value.begin, end}));
    const bool header = ends_in(name_.text, "authorization");
    if (gap == 0 || sense_ == Sense::password || (!known && (!header || tie == Tie::prose))) return false;
    if (is_field(end + gap)) return true;
    const bool sure = known && header && tie > Tie::prose && is_last(end + gap);
    return scan_.hide_if(scan_.value_at(end + gap), sure                          ? Look::word
                                                    : known || is_last(end + gap) ? Look::mixed
                                                                                  : Look::uuid) ||
           known;
  }

  // Any of them may be the session.
  bool hide_cookies(std::size_t begin) {
    const auto in_name = [](char c) { return is_alnum(c) || is_one_of(c, "_-."); };
    auto end = begin;
    for (auto at = begin; scan_.skip(at, in_name) > at && scan_[scan_.skip(at, in_name)] == '=';) {
      end = scan_.skip(
          at, [](char c) { return !is_blank(c) && !is_one_of(c, ";\"'\\]"); }, npos);
      if (scan_[end - 1] == '=' && !scan_.quote_at(end).empty() && is_alnum(scan_[scan_.value_at(end).begin]))
        end = scan_.value_at(end).end + scan_.quote_at(end).size();
      if (scan_[end] != ';') break;
      at = skip_spaces(end + 1);
    }
    scan_.hide({begin, end});
    return end > begin;
  }

  Scan& scan_;
  const Word& name_;
  Sense sense_;
};

}  // namespace

void find_after_name(Scan& scan, const Word& name) {
  if (name.text.size() > lookahead) return;
  find_recovery_phrase(scan, name);
  Sense sense = sense_of(name.text, name.before);
  if (sense == Sense::none && scan[name.end] == '=' && is_one_of(scan[name.begin - 1], "?&") &&
      query_names.has(name.text))
    sense = Sense::possible;
  sense == Sense::none ? find_after_keyword(scan, name) : Field(scan, name, sense).find();
}

void find_after_wide_name(Scan& scan, std::size_t at) {
  const auto find = [&](std::initializer_list<std::string_view> names, Sense sense) {
    for (const auto name : names) {
      if (scan.from(at).starts_with(name)) Field(scan, {{at, at + name.size()}, name}, sense).find();
    }
  };
  find({"密码", "密碼", "口令", "パスワード", "비밀번호"}, Sense::password);
  find({"密钥", "秘钥", "令牌", "トークン"}, Sense::generic);
}

}  // namespace barkonce::secrets
