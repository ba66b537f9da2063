#include "shapes.hpp"

#include "names.hpp"
#include "words.hpp"

namespace barkonce::secrets {
namespace {

constexpr WordSet failure_words(
    "abort aborted absent bad blank blocked broken busy cancel canceled cancelled cannot closed conflict "
    "corrupt corrupted deadline denied deprecated disabled duplicate empty eof err errno error errors "
    "exceeded exception exhausted expected expired fail failed fails failure fatal fault forbidden illegal "
    "inactive incorrect insufficient interrupted invalid killed lacks locked malformed mandatory mismatch "
    "missing must needed needs not offline outdated overflow panic refused rejected require required "
    "requires reset revoked should stale suspended throttled timed timeout too unable unauthenticated "
    "unauthorised unauthorized unavailable unbound undefined unexpected unknown unreachable unreadable "
    "unrecognized unset unsupported warning weak wrong abgelaufen caducado erforderlich erreur errore "
    "expirado falsch falta fehler fehlgeschlagen fehlt incorrecta incorrecto invalide invalido manquant "
    "mancante ongeldig requerido requis scaduto verlopen verweigert ");

// Words that often follow the name of a secret in a sentence, or stand in for its value.
constexpr WordSet common_words(
    "a access after all already an and any are argument as at auth authentication authorization auto based "
    "be because been before both but by can change changed check configured connect connection context "
    "could credentials default did does done during enabled env environment exists expires false field "
    "file filtered flag for format found from get given has have header here hidden if in input instead "
    "into is it its length loaded login masked may nan never nil no none null object off ok omitted on "
    "only open option optional or parameter pending permission please policy post present prompt provided "
    "read redacted removed request sensitive set short since specified status stdin str string success "
    "supplied than that the then this to token true try type updated use used using valid value variable "
    "via was were when which while will with unless without would xxx xxxx yes you your ");

constexpr WordSet technical_terms(
    "aes128 aes256 amd64 arm64 argon2 argon2id auth0 base32 base58 base64 base64url boto3 ed25519 es256 "
    "fido2 float32 float64 gpt4 hs256 hs512 http2 http3 int32 int64 ipv4 ipv6 k8s krb5 log4j md5 neo4j "
    "oauth1 oauth2 pbkdf2 pkcs1 pkcs11 pkcs12 pkcs8 psycopg2 python2 python3 rs256 saml2 sha1 sha256 "
    "sha512 socks5 sqlite3 uint32 uint64 urllib3 utf8 win32 x509 ");

constexpr WordSet measure_units("b d gb gib h k kb kib m mb mib min ms ns s sec th us ");
constexpr WordSet name_endings(
    "ai app cloud cluster cn co com conf crt csv de dev env example go gz html internal io jpg js json key "
    "lan local log net org pdf pem png py service svc toml ts txt uk yaml yml ");

bool is_pronounceable(std::string_view letters) {
  int consonants = 0;
  bool vowel = false;
  for (const char c : letters) {
    const bool open = !is_ascii(c) || is_one_of(to_lower(c), "aeiouy");
    vowel |= open;
    consonants = open ? 0 : consonants + 1;
    if (consonants > 5) return false;
  }
  return vowel;
}

// Words seldom put one of these letters beside another consonant, and random text often does.
bool has_rare_pair(std::string_view letters) {
  constexpr std::string_view usual = " bj dj js nj nx nz qw ql sq tz xc xp xt ";
  const auto is_rare = [&](char first, char second) {
    const std::array pair{to_lower(first), to_lower(second)};
    const auto any_in = [&](std::string_view set) {
      return is_one_of(pair[0], set) || is_one_of(pair[1], set);
    };
    return any_in("jqxz") && !any_in("aeiouy") && usual.find({pair.data(), 2}) == npos;
  };
  return std::ranges::adjacent_find(letters, is_rare) != letters.end();
}

// The runs of letters and digits in a value, counted by kind.
struct Pieces {
  std::size_t count = 0;
  std::size_t in_words = 0;   // The bytes in pieces that read as words.
  std::size_t changes = 0;    // Places where two pieces meet without punctuation.
  std::size_t fragments = 0;  // Pieces of one or two letters.
  std::size_t longest_run = 0;
  bool digits = false;
  bool garbled = false;
  bool failure = false;

  explicit Pieces(std::string_view rest) {
    const char* end = nullptr;
    std::size_t run = 0;
    for (auto piece = take_piece(rest); !piece.empty(); piece = take_piece(rest), ++count) {
      const bool joined = piece.data() == end;
      changes += joined ? 1 : 0;
      run = piece.size() + (joined ? run : 0);
      longest_run = std::max(longest_run, run);
      end = piece.data() + piece.size();
      if (is_digit(piece.front())) {
        digits = true;
      } else {
        add_letters(piece);
      }
    }
  }

  void add_letters(std::string_view piece) {
    const bool capitals = is_upper(piece.back());
    const bool pronounceable = is_pronounceable(piece);
    const bool overlong = piece.size() >= 16 && std::ranges::all_of(piece, is_lower);
    fragments += piece.size() <= 2 ? 1 : 0;
    garbled |= (piece.size() > 5 && !pronounceable) || overlong;
    failure |= failure_words.has(piece);
    if (pronounceable && !overlong && piece.size() >= (capitals ? 6 : 4) && !has_rare_pair(piece))
      in_words += piece.size();
  }
};

bool has_random_pieces(std::string_view value, const Pieces& pieces) {
  return value.size() >= 12 && pieces.changes >= 4 && pieces.changes * 6 >= value.size() &&
         pieces.in_words * 5 < value.size() * 3 &&
         pieces.longest_run >= std::min<std::size_t>(12, value.size() / 2 + 3) &&
         std::ranges::all_of(value, is_ascii);
}

bool is_uuid(std::string_view value) {
  return value.size() == 36 && value[8] == '-' && value[23] == '-' &&
         std::ranges::all_of(value, [](char c) { return is_hex(c) || c == '-'; });
}

bool is_capitals(std::string_view value) {
  return !value.empty() && is_upper(value.front()) &&
         std::ranges::all_of(value, [](char c) { return is_upper(c) || is_digit(c) || c == '_'; });
}

// `***`, `$NAME`, `${NAME}`, `<nil>`, `%s`, `{{ name }}`.
bool is_placeholder(std::string_view value, const Pieces& pieces) {
  if (value.starts_with("***") || pieces.count == 0 || value.starts_with("${") || value.starts_with("$(") ||
      value.starts_with("{{"))
    return true;
  if (value.front() == '$') return (is_capitals(value.substr(1)) || !pieces.digits) && pieces.changes < 3;
  return is_one_of(value.front(), "<{%") && !pieces.digits && pieces.changes < 3;
}

bool is_location(std::string_view value, const Pieces& pieces) {
  if (value.substr(0, 26).find("://") != npos) return true;
  if (value.starts_with("arn:") || value.starts_with("./") || value.starts_with("../") ||
      value.starts_with("~/") || value.substr(1).starts_with(":\\"))
    return true;
  // Base64 can begin with a slash too.
  const auto folder = value.substr(1, value.find('/', 1) - 1);
  return value.front() == '/' &&
         (pieces.changes < 2 || (folder.size() > 2 && std::ranges::all_of(folder, is_lower)));
}

// `401`, `3600s`, `10.0.0.1:443`, `2027-01-02T03:04:05Z`.
bool is_numeric(std::string_view value) {
  const std::size_t digits = std::ranges::find_if_not(value, is_digit) - value.begin();
  const auto rest = value.substr(digits);
  if (digits == 0 || rest.empty()) return digits > 0 && digits <= 3;
  const bool date = digits == 4 && rest.size() >= 6 && rest[0] == '-' && rest[3] == '-';
  return measure_units.has(rest) ||
         rest.find_first_not_of(date ? "0123456789.:-+TZ" : "0123456789.:,/%") == npos;
}

bool is_sentence(std::string_view value, const Pieces& pieces) {
  const auto spaces = std::ranges::count(value, ' ');
  return spaces > 0 && (pieces.failure || !std::ranges::all_of(value, is_ascii) ||
                        (spaces >= 2 && is_upper(value.front()) && !pieces.digits));
}

// `ECONNREFUSED`, `SIGKILL`, `STRIPE_WEBHOOK_SECRET`.
bool is_known_constant(std::string_view value, const Pieces& pieces) {
  if (!is_capitals(value) || pieces.changes > 2) return false;
  if (value.find('_') != npos) return secrecy_of(value) >= Secrecy::generic;
  return !pieces.digits && value.size() <= 15 && (value.front() == 'E' || value.starts_with("SIG"));
}

bool is_ordinary(std::string_view value, const Pieces& pieces) {
  return is_placeholder(value, pieces) || value.size() == 1 || value.front() == ' ' ||
         is_wide(value.front()) || failure_words.has(value) || common_words.has(value) ||
         technical_terms.has(value) || is_numeric(value) || is_location(value, pieces) ||
         is_sentence(value, pieces) || is_known_constant(value, pieces);
}

bool is_host_or_file(std::string_view value) {
  if (value.starts_with('[') && value.find("]:") != npos) return true;
  const auto name = value.substr(0, value.find_first_of(":/", value.find('.')));
  return name.find('.') != npos && name_endings.has(name.substr(name.rfind('.') + 1));
}

// Error messages use participles and abstract nouns, and passwords seldom do.
bool has_word_ending(std::string_view word) {
  return word.size() > 6 &&
         std::ranges::any_of(std::array{"ed", "ing", "ion", "ble", "ent", "ung", "ado", "ada", "ido", "ida"},
                             [&](const char* ending) { return word.ends_with(ending); });
}

// Classifies a value that is neither ordinary nor random.
Shape shape_of_name(std::string_view value, const Pieces& pieces) {
  if (std::ranges::all_of(value, is_digit))
    return value.size() < 6 ? Shape::term : value.size() < 8 ? Shape::numbered : Shape::mixed;
  const auto is_symbol = [](char c) { return is_ascii(c) && !is_alnum(c) && !is_one_of(c, "-_./:' ()?"); };
  if (value.ends_with(']') && is_letter(value.front())) return Shape::term;  // `SQLSTATE[HY000]`.
  const bool class_name =
      is_upper(value.front()) && is_lower(value.back()) && pieces.in_words * 4 >= value.size() * 3;
  if (pieces.failure && (!pieces.digits || class_name) && pieces.changes < 6) return Shape::term;
  if (std::ranges::any_of(value.substr(0, value.find_last_not_of('!') + 1), is_symbol) || pieces.garbled)
    return value.size() < 6 ? Shape::word : Shape::mixed;
  const bool one_run = pieces.changes + 1 == pieces.count;
  if (!pieces.digits) {
    if (one_run && pieces.fragments > 1 && pieces.in_words * 2 < value.size() && value.size() >= 6)
      return Shape::mixed;
    const bool term = is_capitals(value) || !std::ranges::all_of(value, is_ascii);
    if (term || (pieces.count == 1 && has_word_ending(value))) return Shape::term;
    return pieces.count > 1 || secrecy_of(value) != Secrecy::none ? Shape::compound : Shape::word;
  }
  const bool versioned = value.ends_with("v1") || value.ends_with("v2") || value.starts_with("HTTP");
  const bool code = value.size() >= 6 && pieces.count == 2 && is_capitals(value) &&
                    (!is_letter(value[2]) || is_digit(value[value.size() - 5]));
  if (pieces.count == 2 && pieces.changes == 0 && is_capitals(value.substr(0, value.find('-'))) &&
      pieces.longest_run <= 5)
    return Shape::term;
  if (value.size() < 6 || code || (versioned && pieces.changes <= 3) || value.starts_with("0x"))
    return Shape::numbered;
  // The names of pods, models and versions are several short runs, and few of those mix letters and digits.
  const bool worded =
      pieces.changes <= 2 || (pieces.in_words * 4 >= value.size() && pieces.count - pieces.changes > 2);
  const bool short_runs =
      pieces.longest_run <= 10 || pieces.changes == 0 || pieces.in_words * 4 >= value.size() * 3;
  return !one_run && worded && short_runs ? Shape::numbered : Shape::mixed;
}

}  // namespace

bool is_random(std::string_view value) {
  const auto few = [&](auto test) { return std::ranges::count_if(value, test) * 10 < std::ssize(value); };
  if (few(is_upper) || few(is_lower)) return false;
  // A short value needs more evidence, because an identifier from a program can look random.
  const Pieces pieces(value);
  if (pieces.longest_run < 16 && pieces.in_words * 4 > value.size()) return false;
  return has_random_pieces(value, pieces) &&
         (value.size() >= 32 ||
          (pieces.in_words * 5 <= value.size() * 2 && (pieces.digits || value.size() >= 24)));
}

bool mentions_failure(std::string_view words) { return Pieces(words).failure; }

Shape shape_of(std::string_view value) {
  const Pieces pieces(value);
  if (is_ordinary(value, pieces)) return Shape::ordinary;
  if (is_host_or_file(value)) return Shape::term;
  if (is_uuid(value)) return Shape::uuid;
  if (value.size() >= 16 && std::ranges::all_of(value, is_hex)) return Shape::hash;
  if (pieces.changes > 2 && std::ranges::all_of(value, is_hex)) return Shape::mixed;
  return has_random_pieces(value, pieces) ? Shape::random : shape_of_name(value, pieces);
}

}  // namespace barkonce::secrets
