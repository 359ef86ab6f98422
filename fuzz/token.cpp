// Reads a replay token. Few mutations have the right checksum, so the input is also taken as a token's
// fields.
#include <algorithm>

#include "harness/fuzzer.h"
#include "support/schedule.h"

namespace warpsan::fuzz {
namespace {

Token token_from(std::string_view bytes) {
  const auto take = [&](size_t count = sizeof(u64)) {
    u64 number = 0;
    bytes.remove_prefix(bytes.copy(reinterpret_cast<char*>(&number), count));
    return number;
  };
  Token token{take(),
              take(),
              static_cast<u32>(take(4)),
              static_cast<u32>(take(4)),
              take(1) % 2 == 1,
              {take(), take(1) % 2 == 1}};
  while (!bytes.empty()) {
    token.schedule.delays.push_back({static_cast<Delay::When>(take(1) % 4), take(), take(), take(), take(),
                                     static_cast<LaneMask>(take(4))});
  }
  return token;
}

bool try_token(std::string_view input) {
  const Result<Token> given = read_token(input);
  if (given) require(read_token(spell_token(*given)).has_value(), "a token that is read can be spelled");

  const Token token = token_from(input);
  const std::vector<Delay>& delays = token.schedule.delays;
  const bool is_valid =
      (!token.is_paired || !delays.empty()) &&
      std::ranges::all_of(delays, [](const Delay& delay) { return delay.when <= Delay::When::kAfter; });
  const std::string text = spell_token(token);
  const Result<Token> read = read_token(text);
  require(read.has_value() == is_valid, "a token is read just if it is valid");
  if (read)
    require(read->schedule.delays == delays && spell_token(*read) == text,
            "a token is read as it was spelled");
  return given.has_value();
}

const Fuzzer token_fuzzer(try_token);

}  // namespace
}  // namespace warpsan::fuzz
