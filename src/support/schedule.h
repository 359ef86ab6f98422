// How one run of a launch departs from the base schedule, and the token that names such a run.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "support/lanes.h"
#include "support/result.h"

namespace warpsan {

// Stops some lanes until the other threads can do no more without them.
struct Delay {
  enum class When : u8 { kAtStart, kBefore, kAfter };

  static constexpr u64 kAny = ~u64{0};

  When when = When::kAtStart;
  u64 site = 0;  // the position of an operation
  u64 block = kAny;
  u64 warp = kAny;
  // Which execution of the site, from 0: of those by the warp if one is named, or else of all.
  u64 visit = kAny;
  LaneMask lanes = kAllLanes;  // any fewer part from the lanes that they run with

  bool operator==(const Delay&) const = default;
};

struct Schedule {
  // A shuffle that is never drawn: the last block and warp go first, and the first lane of an atomic last.
  static constexpr u64 kReversed = u64{1} << 32;

  u64 shuffle = 0;            // seeds the priorities of blocks, warps and lanes; 0 keeps the base order
  bool walks = false;         // each switch point hands over to a warp chosen uniformly
  std::vector<Delay> delays;  // the lanes of an earlier one are released first
};

struct Token {
  u64 seed = 0;
  u64 launch = 0;          // counted from 1
  u32 fingerprint = 0;     // of its code and shape
  u32 expected = 0;        // stands for the finding
  bool is_paired = false;  // the finding is a race whose order the last delay decides
  Schedule schedule;       // its sites are in terms of the PTX: see explore/tokens.h
};

std::string spell_token(const Token& token);
Result<Token> read_token(std::string_view text);

}  // namespace warpsan
