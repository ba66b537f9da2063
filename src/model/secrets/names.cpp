#include "names.hpp"

#include "words.hpp"

namespace barkonce::secrets {
namespace {

constexpr WordSet password_nouns(
    "bindpw dbpass dbpw dbpwd keypass masterauth passcode passphrase passwd password psw pswd pw pwd pword "
    "requirepass rootpw sshpass storepass userpass userpwd ");
constexpr WordSet generic_nouns("authorization bearer cookie jwt mnemonic pass psk secret token ");
constexpr WordSet likely_nouns(
    "auth community contrasena contraseña cookies credential credentials creds hasło jsessionid kennwort otp "
    "passe "
    "passwords passwort phpsessid pin senha sessid totp wachtwoord пароль Пароль токен Токен ");
constexpr WordSet possible_nouns(
    "dsn hmac key keys licence license pat pepper salt secrets seed session sessionid sid sig signature "
    "tokens webhook ");

// A key or a code of one of these kinds is a secret.
constexpr WordSet secret_key_kinds(
    "access account admin aes api app application auth client consumer crypto decryption deploy encryption "
    "hmac "
    "instrumentation integration jwt licence license master pass pragma preshared priv private recovery root "
    "secret security send server service "
    "shared sign signing stream subscription unseal write ");

constexpr WordSet secret_code_kinds("access activation authorization invite recovery security verification ");

// After one of these, a key or token is not a secret.
constexpr WordSet harmless_kinds(
    "--- ask bos cache cached cancellation completion cursor dedup duplicate eos first foreign gpg group "
    "host idempotency "
    "index input label lock lookup map max min no num object output pad page partition primary prompt pub "
    "public "
    "publishable range row second sort stop total unexpected unique unk ");

// After one of these, the name is most likely that of an error.
constexpr WordSet verdict_words("bad empty expired get incorrect invalid missing read wrong ");

// A name that ends in one of these is about a secret, and does not hold it.
constexpr WordSet attribute_words(
    "age algorithm arn at attempts budget cmd command count created dir domain enabled endpoint env error "
    "exception "
    "expiration expired expires expiry failed field file fingerprint format host id ids index issuer len "
    "length limit "
    "method mode name names path policy port prefix provider ref required reset scheme scope server service "
    "size source "
    "status stdin store time timeout ttl type uri url usage used user username var version ");

// One that ends in one of these still holds it.
constexpr WordSet form_words(
    "b base confirm confirmation data dev hash hex json live new old plain prod raw staging str string test "
    "text v value ");

constexpr WordSet identifier_words(
    "blob build checksum cid commit container correlation cursor d digest document etag event file "
    "fingerprint hash hostid id ids image integrity job kid md message model "
    "name nonce order pub public ray ref reference req request requestid revision rid run sha span tag task "
    "thumbprint trace traceid "
    "transaction uid uuid version ");

// The first three letters of each noun, as bits. Most words hold none of them, and need no closer look.
class Openings {
 public:
  consteval Openings(std::initializer_list<std::string_view> lists) {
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

constexpr Openings noun_openings{password_nouns.words(), generic_nouns.words(), likely_nouns.words(),
                                 possible_nouns.words(), "code "};

Sense sense_of_noun(std::string_view noun) {
  if (password_nouns.has(noun)) return Sense::password;
  if (generic_nouns.has(noun)) return Sense::generic;
  if (likely_nouns.has(noun)) return Sense::likely;
  if (possible_nouns.has(noun)) return Sense::possible;
  if (noun.size() < 6) return Sense::none;
  if (ends_in(noun, "password") || ends_in(noun, "passwd")) return Sense::password;
  const bool key = ends_in(noun, "key") && secret_key_kinds.has(noun.substr(0, noun.size() - 3));
  return key || ends_in(noun, "token") || ends_in(noun, "secret") ? Sense::specific : Sense::none;
}

struct Noun {
  std::string_view word;
  Sense sense = Sense::none;
  std::string_view kind;  // The word before it,
  bool compound = false;  // and whether that is part of the same name.
};

Sense sense_with_kind(const Noun& noun) {
  const bool variable = noun.compound && is_upper(noun.word.back());
  if (harmless_kinds.has(noun.kind) && (noun.sense < Sense::password || noun.compound))
    return noun.sense == Sense::possible ? Sense::none : Sense::possible;
  if (noun.compound && verdict_words.has(noun.kind)) return std::min(noun.sense, Sense::likely);
  if (same_word(noun.word, "key") && (variable || secret_key_kinds.has(noun.kind)))
    return noun.compound ? Sense::specific : Sense::generic;
  if (noun.compound && same_word(noun.word, "pass")) return Sense::password;
  if (noun.compound && (noun.sense == Sense::generic || (variable && noun.sense == Sense::likely)))
    return Sense::specific;
  return variable ? std::max(noun.sense, Sense::likely) : noun.sense;
}

}  // namespace

Sense sense_of(std::string_view name, std::string_view before) {
  if (!noun_openings.any_in(name)) return Sense::none;
  const bool header = same_word(name.substr(0, 2), "x-");
  Noun noun;
  std::string_view ending;  // The last word after the noun that changes its meaning.
  bool first = true;
  for (auto piece = take_piece(name); !piece.empty(); piece = take_piece(name), first = false) {
    if (is_digit(piece.front())) continue;
    const Sense sense =
        same_word(piece, "code") && secret_code_kinds.has(before) ? Sense::likely : sense_of_noun(piece);
    if (sense != Sense::none) {
      noun = {piece, ending.empty() ? std::max(sense, noun.sense) : sense, before, !first};
      ending = {};
    } else if (noun.sense != Sense::none && !form_words.has(piece)) {
      ending = piece;
    }
    before = piece;
  }
  if (noun.sense == Sense::none) return Sense::none;
  const Sense sense = sense_with_kind(noun);
  if (ending.empty()) return header && sense == Sense::possible ? Sense::likely : sense;
  // Vault's `secret_id` is itself a secret, and so is a session's id.
  if (same_word(ending, "id") && (same_word(noun.word, "secret") || same_word(noun.word, "session")))
    return std::min(sense, noun.sense == Sense::possible ? Sense::possible : Sense::likely);
  if (attribute_words.has(ending)) return Sense::none;
  if (sense == Sense::password || (sense >= Sense::generic && is_upper(ending.back()))) return Sense::likely;
  return sense >= Sense::generic ? Sense::possible : Sense::none;
}

bool may_name_secret(std::string_view name) {
  if (sense_of(name) != Sense::none) return true;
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
