// A token is its version, then hexadecimal numbers between dots: the fields of Token, six for each delay, and
// a checksum. kAny is written as 0 by adding 1.
#include "support/schedule.h"

#include <fmt/format.h>

#include <charconv>
#include <span>

#include "support/draws.h"

namespace warpsan {
namespace {

constexpr std::string_view kTokenVersion = "v1";
constexpr size_t kTokenFields = 6;
constexpr size_t kDelayFields = 6;
constexpr u64 kWalks = 1;
constexpr u64 kIsPaired = 2;

u64 checksum_of(std::span<const u64> numbers) {
  u64 hash = 0;
  for (const u64 number : numbers) hash = fold(hash, number);
  return hash & 0xFFFF;
}

// Empty if any is malformed.
std::vector<u64> numbers_in(std::string_view text) {
  std::vector<u64> numbers;
  for (const char *next = text.begin(), *end = text.end(); next != end;) {
    const auto [stop, error] = std::from_chars(next + 1, end, numbers.emplace_back(), 16);
    if (*next != '.' || error != std::errc()) return {};
    next = stop;
  }
  return numbers;
}

}  // namespace

std::string spell_token(const Token& token) {
  const u64 flags = (token.schedule.walks ? kWalks : 0) | (token.is_paired ? kIsPaired : 0);
  std::vector<u64> numbers{token.seed,     token.launch, token.fingerprint,
                           token.expected, flags,        token.schedule.shuffle};
  for (const Delay& delay : token.schedule.delays) {
    numbers.insert(numbers.end(), {static_cast<u64>(delay.when), delay.site, delay.block + 1, delay.warp + 1,
                                   delay.visit + 1, LaneMask{~delay.lanes}});
  }
  numbers.push_back(checksum_of(numbers));
  return fmt::format("{}.{:x}", kTokenVersion, fmt::join(numbers, "."));
}

Result<Token> read_token(std::string_view text) {
  const std::string_view version = text.substr(0, text.find('.'));
  const bool has_version = version.size() > 1 && version[0] == 'v' &&
                           version.find_first_not_of("0123456789", 1) == std::string_view::npos;
  if (!has_version)
    return invalid(fmt::format("`{}` is not a replay token; those begin with `{}.`", text, kTokenVersion));
  if (version != kTokenVersion)
    return invalid(fmt::format("the replay token has version `{}`, and this warpsan reads `{}`", version,
                               kTokenVersion));

  const std::vector<u64> numbers = numbers_in(text.substr(version.size()));
  const bool is_whole = numbers.size() > kTokenFields &&
                        (numbers.size() - kTokenFields) % kDelayFields == 1 &&
                        numbers.back() == checksum_of(std::span(numbers).first(numbers.size() - 1));
  const auto damaged = [] {
    return invalid("the replay token is cut short or mistyped; copy all of it from the report");
  };
  if (!is_whole) return damaged();

  Token token{.seed = numbers[0],
              .launch = numbers[1],
              .fingerprint = static_cast<u32>(numbers[2]),
              .expected = static_cast<u32>(numbers[3]),
              .is_paired = (numbers[4] & kIsPaired) != 0,
              .schedule = {.shuffle = numbers[5], .walks = (numbers[4] & kWalks) != 0}};
  for (auto rest = std::span(numbers).subspan(kTokenFields); rest.size() > 1;
       rest = rest.subspan(kDelayFields)) {
    if (rest[0] > static_cast<u64>(Delay::When::kAfter)) return damaged();
    token.schedule.delays.push_back({static_cast<Delay::When>(rest[0]), rest[1], rest[2] - 1, rest[3] - 1,
                                     rest[4] - 1, ~static_cast<LaneMask>(rest[5])});
  }
  if (token.is_paired && token.schedule.delays.empty()) return damaged();
  return token;
}

}  // namespace warpsan
