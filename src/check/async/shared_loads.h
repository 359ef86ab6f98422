// The ordinary loads from one block's shared memory since a bulk copy last wrote there. Such a copy can
// overtake a load unless a proxy fence lies between, however long ago the load was issued.
#pragma once

#include <unordered_map>

#include "check/vocabulary.h"

namespace warpsan::check {

// One warp's execution of a load.
struct SharedLoad {
  Moment made;
  const lower::Access* access = nullptr;
  std::optional<Moment> used;  // by the first store, copy or product that needed its value
  u64 settled_by = 0;          // the number of the last copy that needs no further look at it
};

// By the memory that they have read.
class SharedLoads {
 public:
  struct Reader {
    std::shared_ptr<SharedLoad> load;
    u32 address = 0;  // of one of them
    LaneMask lanes = 0;
  };

  void clear() { granules_.clear(); }
  void add(const machine::AccessEvent& event, const std::shared_ptr<SharedLoad>& load);
  void note_store(const machine::AccessEvent& event);
  // Whether a load has come near the address since the last store did.
  bool is_read_back(u32 address) const { return granules_[address / kGranuleBytes].is_read_back; }

  // For the target of a bulk copy: visits its readers, and forgets them.
  template <typename Visit>
  void overwrite(const machine::ByteRange& range, const Visit& visit) {
    const size_t end =
        std::min<size_t>(divide_up(range.address() + range.size(), kGranuleBytes), granules_.size());
    for (u32 index = range.address() / kGranuleBytes; index < end; ++index) {
      for (const Reader& reader : granules_[index].readers) visit(reader);
      granules_[index].readers.clear();
    }
  }

 private:
  // A bulk copy writes whole granules.
  static constexpr u32 kGranuleBytes = 16;

  struct Granule {
    std::vector<Reader> readers;
    bool is_read_back = false;
  };

  template <typename Visit>
  void for_each_granule(const machine::AccessEvent& event, const Visit& visit);

  std::vector<Granule> granules_;
};

// One block's loads whose values have yet to be used, by warp and instruction.
class UnusedLoads {
 public:
  void clear() { loads_.clear(); }
  void add(u32 access_index, const std::shared_ptr<SharedLoad>& load);
  void use(const lower::LoadUse& use, const Moment& moment);

 private:
  static u64 key_for(u32 access_index, u32 warp) { return u64{access_index} * machine::kMostWarps + warp; }

  // The latest ones are always there, so that an age is a position.
  std::unordered_map<u64, std::vector<std::shared_ptr<SharedLoad>>> loads_;
};

}  // namespace warpsan::check
