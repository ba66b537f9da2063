#include "names.hpp"

#include "words.hpp"

namespace barkonce::secrets {
namespace {

constexpr WordSet password_nouns(
    "bindpw dbpass dbpw dbpwd keypass masterauth passcode passphrase passwd password psw pswd pw pwd pword "
    "requirepass rootpw sshpass storepass userpass userpwd ");
constexpr WordSet generic_nouns("authorization bearer cookie jwt mnemonic pass psk secret token ");
constexpr WordSet likely_nouns(
    "auth community contrasena contraseña cookies credential credentials creds hasło jsessionid kennwort "
    "otp passe passwords passwort phpsessid pin senha sessid totp wachtwoord пароль Пароль токен Токен ");
constexpr WordSet possible_nouns(
    "dsn hmac key keys licence license pat pepper salt secrets seed session sessionid sid sig signature "
    "tokens webhook ");

// A key or a code of one of these kinds is a secret.
constexpr WordSet secret_key_kinds(
    "access account admin aes api app application auth client consumer crypto decryption deploy encryption "
    "hmac instrumentation integration jwt licence license master pass pragma preshared priv private "
    "recovery root secret security send server service shared sign signing stream subscription unseal "
    "write ");

constexpr WordSet secret_code_kinds("access activation authorization invite recovery security verification ");

// After one of these, a key or token is not a secret.
constexpr WordSet harmless_kinds(
    "--- ask bos cache cached cancellation completion cursor dedup duplicate eos first foreign gpg group "
    "host idempotency index input label lock lookup map max min no num object output pad page partition "
    "primary prompt pub public publishable range row second sort stop total unexpected unique unk ");

// After one of these, the name is most likely that of an error.
constexpr WordSet error_words("bad empty expired get incorrect invalid missing read wrong ");

// A name that ends in one of these is about a secret, and does not hold it.
constexpr WordSet attribute_words(
    "age algorithm arn at attempts budget cmd command count created dir domain enabled endpoint env error "
    "exception expiration expired expires expiry failed field file fingerprint format host id ids index "
    "issuer len length limit method mode name names path policy port prefix provider ref required reset "
    "scheme scope server service size source status stdin store time timeout ttl type uri url usage used "
    "user username var version ");

// A name that ends in one of these still holds the secret.
constexpr WordSet form_words(
    "b base confirm confirmation data dev hash hex json live new old plain prod raw staging str string "
    "test text v value ");

constexpr WordSet identifier_words(
    "blob build checksum cid commit container correlation cursor d digest document etag event file "
    "fingerprint hash hostid id ids image integrity job kid md message model name nonce order pub public "
    "ray ref reference req request requestid revision rid run sha span tag task thumbprint trace traceid "
    "transaction uid uuid version ");

// The first three letters of each noun, as bits. Most words hold none of them, and are rejected at once.
class TrigramFilter {
 public:
  consteval TrigramFilter(Words lists) {
    for (const auto words : lists) {
      for (std::size_t at = 0; at < words.size(); ++at) {
        if (at > 0 && words[at - 1] != ' ') continue;
        const auto pair = rolled(rolled(0, words[at]), words[at + 1]);
        bits_[pair] |= words[at + 2] == ' ' ? ~0U : 1U << (words[at + 2] & 31U);
      }
    }
  }

  bool any_in(std::string_view name) const {
    unsigned pair = 0;
    for (const char c : name) {
      if ((bits_[pair] >> (c & 31U) & 1U) != 0) return true;
      pair = rolled(pair, c);
    }
    return bits_[pair] == ~0U;
  }

 private:
  static constexpr unsigned rolled(unsigned pair, char c) { return (pair << 5U | (c & 31U)) % 1024; }
  std::array<std::uint32_t, 1024> bits_{};
};

constexpr TrigramFilter noun_filter{password_nouns.words(), generic_nouns.words(), likely_nouns.words(),
                                    possible_nouns.words(), "code "};

Secrecy secrecy_of_noun(std::string_view noun) {
  if (password_nouns.has(noun)) return Secrecy::password;
  if (generic_nouns.has(noun)) return Secrecy::generic;
  if (likely_nouns.has(noun)) return Secrecy::likely;
  if (possible_nouns.has(noun)) return Secrecy::possible;
  if (noun.size() < 6) return Secrecy::none;
  if (ends_in_any(noun, {"password", "passwd"})) return Secrecy::password;
  const bool key = ends_in(noun, "key") && secret_key_kinds.has(noun.substr(0, noun.size() - 3));
  return key || ends_in(noun, "token") || ends_in(noun, "secret") ? Secrecy::specific : Secrecy::none;
}

struct Noun {
  std::string_view word;
  Secrecy secrecy = Secrecy::none;
  std::string_view kind;  // The word before the noun.
  bool compound = false;  // That word is part of the same name.
};

Secrecy qualified_secrecy(const Noun& noun) {
  const bool variable = noun.compound && is_upper(noun.word.back());
  if (harmless_kinds.has(noun.kind) && (noun.secrecy < Secrecy::password || noun.compound))
    return noun.secrecy == Secrecy::possible ? Secrecy::none : Secrecy::possible;
  if (noun.compound && error_words.has(noun.kind)) return std::min(noun.secrecy, Secrecy::likely);
  if (same_word(noun.word, "key") && (variable || secret_key_kinds.has(noun.kind)))
    return noun.compound ? Secrecy::specific : Secrecy::generic;
  if (noun.compound && same_word(noun.word, "pass")) return Secrecy::password;
  if (noun.compound && (noun.secrecy == Secrecy::generic || (variable && noun.secrecy == Secrecy::likely)))
    return Secrecy::specific;
  return variable ? std::max(noun.secrecy, Secrecy::likely) : noun.secrecy;
}

}  // namespace

Secrecy secrecy_of(std::string_view name, std::string_view before) {
  if (!noun_filter.any_in(name)) return Secrecy::none;
  const bool header = same_word(name.substr(0, 2), "x-");
  Noun noun;
  std::string_view ending;  // The last word after the noun that changes its meaning.
  bool first = true;
  for (auto piece = take_piece(name); !piece.empty(); piece = take_piece(name), first = false) {
    if (is_digit(piece.front())) continue;
    const Secrecy secrecy =
        same_word(piece, "code") && secret_code_kinds.has(before) ? Secrecy::likely : secrecy_of_noun(piece);
    if (secrecy != Secrecy::none) {
      noun = {piece, ending.empty() ? std::max(secrecy, noun.secrecy) : secrecy, before, !first};
      ending = {};
    } else if (noun.secrecy != Secrecy::none && !form_words.has(piece)) {
      ending = piece;
    }
    before = piece;
  }
  if (noun.secrecy == Secrecy::none) return Secrecy::none;
  const Secrecy secrecy = qualified_secrecy(noun);
  if (ending.empty()) return header && secrecy == Secrecy::possible ? Secrecy::likely : secrecy;
  // Vault's `secret_id` is itself a secret, and so is a session's id.
  if (same_word(ending, "id") && (same_word(noun.word, "secret") || same_word(noun.word, "session")))
    return std::min(secrecy, noun.secrecy == Secrecy::possible ? Secrecy::possible : Secrecy::likely);
  if (attribute_words.has(ending)) return Secrecy::none;
  if (secrecy == Secrecy::password || (secrecy >= Secrecy::generic && is_upper(ending.back())))
    return Secrecy::likely;
  return secrecy >= Secrecy::generic ? Secrecy::possible : Secrecy::none;
}

bool may_name_secret(std::string_view name) {
  if (secrecy_of(name) != Secrecy::none) return true;
  bool secret = false;
  for (auto piece = take_piece(name); !piece.empty(); piece = take_piece(name)) {
    const auto has = [&](std::string_view stem) {
      return ends_in(piece, stem) || (stem.size() > 4 && same_word(piece.substr(0, stem.size()), stem));
    };
    secret =
        (secret && !attribute_words.has(piece)) ||
        std::ranges::any_of(std::array{"token", "key", "secret", "pass", "auth", "cookie", "signature"}, has);
  }
  return secret;
}

bool names_identifier(std::string_view name) {
  std::string_view last;
  for (auto piece = take_piece(name); !piece.empty(); piece = take_piece(name)) {
    if (!is_digit(piece.front())) last = piece;
  }
  return identifier_words.has(last);
}

}  // namespace barkonce::secrets
