// Failures that the user's input causes. Our own invariants are guarded by assertions instead.
#pragma once

#include <string>
#include <tl/expected.hpp>
#include <utility>

#include "support/integers.h"

namespace warpsan {

struct Error {
  enum class Kind : u8 { kInvalid, kUnsupported, kLimit };

  Kind kind = Kind::kInvalid;
  std::string message;  // lower case, with no full stop and no position
  u32 line = 0;         // in the text being read, from 1; 0 if there is none
  u32 column = 0;
};

template <typename T>
using Result = tl::expected<T, Error>;

[[nodiscard]] inline tl::unexpected<Error> invalid(std::string message) {
  return tl::unexpected(Error{Error::Kind::kInvalid, std::move(message)});
}

[[nodiscard]] inline tl::unexpected<Error> unsupported(std::string message) {
  return tl::unexpected(Error{Error::Kind::kUnsupported, std::move(message)});
}

}  // namespace warpsan
