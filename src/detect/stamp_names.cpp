#include <array>
#include <string>
#include <unordered_map>

#include "barkonce/model/text.hpp"
#include "stamp_forms.hpp"

namespace barkonce::detect {
namespace {

// As the C library abbreviates them, in lower case and without a final dot.
constexpr std::array<std::string_view, 12> month_names{
    "jan january jän janv ene gen sty led tammi oca ian янв січ ιαν thg1",
    "feb february févr fév fev febr lut úno helmi şub Şub фев лют φεβ",
    "mar march mär mrz mars mrt märz márc bře maalis мар бер μαρ",
    "apr april avr avril abr kwi dub ápr huhti nis апр кві απρ",
    "may mai mag mei maj máj kvě touko мая май тра μαΐ",
    "jun june juin giu juni cze čen jún kesä haz iun июн чер ιουν",
    "jul july juil lug juli lip čec júl heinä tem iul июл лип ιουλ",
    "aug august août aoû ago sie srp elo ağu agu авг сер αυγ",
    "sep september sept set wrz zář szept syys eyl сен вер σεπ",
    "oct october okt out ott paź říj loka eki окт жов οκτ",
    "nov november lis marras kas ноя лис νοε",
    "dec december dez déc dic des gru pro joulu ara дек гру δεκ"};

// The offsets, in minutes, of the names that mean one thing only.
constexpr std::pair<std::string_view, int> zones[] = {
    {"UTC", 0},    {"GMT", 0},    {"WET", 0},    {"WEST", 60},  {"BST", 60},   {"CET", 60},   {"CEST", 120},
    {"EET", 120},  {"EEST", 180}, {"MSK", 180},  {"SAST", 120}, {"WIB", 420},  {"HKT", 480},  {"AWST", 480},
    {"JST", 540},  {"KST", 540},  {"AEST", 600}, {"AEDT", 660}, {"NZST", 720}, {"NZDT", 780}, {"EST", -300},
    {"EDT", -240}, {"CDT", -300}, {"MST", -420}, {"MDT", -360}, {"PST", -480}, {"PDT", -420}};

}  // namespace

int month_named(std::string_view word) {
  constexpr std::string_view english = "JanFebMarAprMayJunJulAugSepOctNovDec";
  for (int month = 0; word.size() == 3 && month < 12; ++month) {
    if (english.substr(month * 3, 3) == word) return month + 1;
  }
  static const auto* const months = [] {
    auto* const all = new std::unordered_map<std::string_view, int>;
    for (int month = 0; month < 12; ++month) {
      for (const auto name : split(month_names[month], ' ')) all->emplace(name, month + 1);
    }
    return all;
  }();
  if (word.ends_with('.')) word.remove_suffix(1);
  const auto found = months->find(lower(word));
  return found == months->end() ? 0 : found->second;
}

std::optional<Duration> zone_named(std::string_view word) {
  for (const auto& [name, minutes] : zones) {
    if (name == word) return std::chrono::minutes(minutes);
  }
  return std::nullopt;
}

}  // namespace barkonce::detect
