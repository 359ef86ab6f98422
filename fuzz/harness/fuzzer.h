// What a fuzzer has to define, and what it may use.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "report/files.h"

namespace warpsan::fuzz {

// Each fuzzer's file defines one of these.
struct Fuzzer {
  // Gives the input to a reader, and returns whether that accepts it. Nothing may crash, hang or throw.
  using Attempt = bool (*)(std::string_view input);

  explicit Fuzzer(Attempt attempt) { try_input = attempt; }

  static inline Attempt try_input = nullptr;
};

// Aborts with `promise` as its message unless that is kept.
void require(bool is_kept, std::string_view promise);

// For readers of several files: the input, cut at its first few form feeds.
std::vector<std::string_view> parts_of(std::string_view input, size_t most_parts = 4);

// For readers that take a path.
class MemoryFile {
 public:
  explicit MemoryFile(std::string_view contents);

  std::string path() const;

 private:
  report::Descriptor descriptor_;
};

}  // namespace warpsan::fuzz
