// A sequence of byte strings, each a Zstandard frame with its size and a checksum.
#pragma once

#include <zstd.h>

#include <memory>
#include <stdexcept>
#include <string>
#include <string_view>

#include "support/integers.h"

namespace warpsan::module {

// These throw std::bad_alloc too.
class PartWriter {
 public:
  explicit PartWriter(std::string& file);

  void add(std::string_view part);

 private:
  std::string& file_;
  std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> context_;
};

class PartReader {
 public:
  // Its text follows "is damaged: ".
  struct Damage : std::runtime_error {
    using std::runtime_error::runtime_error;
  };

  explicit PartReader(std::string_view frames) : rest_(frames) {}

  bool is_at_end() const { return rest_.empty(); }
  // `what` names the part in a message.
  std::string take_up_to(u64 most_bytes, std::string_view what);
  std::string take_exactly(u64 bytes, std::string_view what);

 private:
  std::string_view rest_;
};

}  // namespace warpsan::module
