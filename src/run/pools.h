// The pools that the program's own allocators have declared, and their pieces.
//
// A pool lies in one allocation or variable, or in a piece of another pool. Declarations about any other
// memory are ignored, since no kernel can reach it. Each change is written to the allocation's
// machine::PoolMap.
//
// Work may use the pieces that were live when it was issued: an allocator that follows stream order frees a
// piece as soon as its last use is queued. Nearly all work has run by then. Where some has not, the bytes go
// unchecked, and keep their contents, until it has. So a fault can be missed there, but none is made up.
#pragma once

#include <map>
#include <vector>

#include "machine/pool_map.h"
#include "machine/state.h"
#include "source/host_stack.h"

namespace warpsan::run {

struct Declaration {
  std::string call;
  source::HostStack stack;
  // Whether all work that was issued before it has run. Null if that is so already.
  std::function<bool()> has_earlier_work_run;
};

class Pools {
 public:
  explicit Pools(machine::Device& device) : device_(device) {}

  // Returns its handle. That is its address, plus the number of pools round it that start there too.
  u64 add_pool(const Declaration& declaration, u64 address, u64 size);
  // Of the innermost pool that holds these bytes; 0 if none does.
  u64 handle_of(u64 address, u64 size);
  // Frees all its pieces.
  void reset_pool(const Declaration& declaration, u64 handle);
  // Its bytes are ordinary memory again, or those of the piece round it.
  void remove_pool(u64 handle);

  // In the innermost pool that has room for it. Any piece that it overlaps in part has evidently been freed.
  void add_piece(const Declaration& declaration, u64 address, u64 size, std::string label);
  // These three are for the innermost piece that starts at the address.
  void resize_piece(const Declaration& declaration, u64 address, u64 size);
  void free_piece(const Declaration& declaration, u64 address);
  // Or for an allocation, if no piece does.
  void label(u64 address, std::string label);

  // The bytes have been written in some way that no checker sees.
  void define(u64 address, u64 size);

  // Before each operation.
  void resume_checks();

 private:
  using Range = machine::AddressRange;
  using Piece = std::shared_ptr<machine::Object>;

  struct Pool {
    u64 handle = 0;
    Range range;
    std::map<u64, Piece> pieces;  // the live ones, by address
    std::map<u64, u32> parts;     // how many ranges have been declared at each address inside a piece
  };

  Pool* innermost_pool(Range range);
  Pool* pool_with_piece(u64 address);
  bool is_in_place(const Pool& pool);
  // Null if the allocation is gone.
  machine::PoolMap* map_to_change(u64 address);
  // Puts it in place of any that starts at its address.
  void show(Pool& pool, machine::Object piece, Range range);
  void free_pieces(const Declaration& declaration, Pool& pool, Range range);
  void spare_earlier_work(const Declaration& declaration, Range range);
  void forget_contents(Range range);
  template <typename Visit>
  void for_each_region(Range range, const Visit& visit);

  machine::Device& device_;
  std::map<u64, Pool> pools_;                       // by handle
  std::vector<Piece> history_;                      // which undefined values may still name
  std::map<u64, std::function<bool()>> unchecked_;  // by allocation: whether its checks can go on
};

}  // namespace warpsan::run
