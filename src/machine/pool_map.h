// Which bytes of one allocation the program's own allocator has handed out.
//
// A *pool* is a range that an allocator cuts into *pieces*. Its bytes stay in the allocation's regions, so
// races are found across the lives of pieces, and this map only says which accesses are valid. Bytes in no
// span belong to no pool, and are ordinary memory.
//
// Invariant: spans do not overlap, and a live piece's spans lie within its object.
#pragma once

#include <map>

#include "machine/region.h"

namespace warpsan::machine {

struct AddressRange {
  u64 begin = 0;
  u64 end = 0;

  bool operator==(const AddressRange&) const = default;
  bool is_empty() const { return begin >= end; }
  bool contains(AddressRange other) const { return begin <= other.begin && other.end <= end; }
  bool overlaps(AddressRange other) const { return std::max(begin, other.begin) < std::min(end, other.end); }

  static AddressRange of(const Object& object) { return {object.address, object.address + object.size}; }
};

class PoolMap {
 public:
  struct Span {
    AddressRange range;
    AddressRange pool;
    std::shared_ptr<const Object> piece;  // live or freed; null if the bytes are unassigned

    bool is_live() const { return piece != nullptr && !piece->is_freed; }
  };

  // These two cut short the spans that were there.
  void assign(const Span& span);
  void erase(AddressRange range);
  const std::map<u64, Span>& spans() const { return spans_; }

  // Every access to these bytes is valid for now: see run/pools.h.
  AddressRange unchecked;

  const Span* span_at(u64 address) const;
  // Whether the bytes lie in one live piece, or in no pool.
  bool allows(AddressRange range) const;
  // The piece that an access was probably meant for. Null if there is none near it.
  const Object* piece_near(AddressRange range) const;
  // The piece that a copy or a memset misuses, if any. An allocator may itself copy or clear whole pieces, a
  // whole pool, or bytes that it has not handed out.
  const Object* piece_misused_by_transfer(AddressRange range) const;

 private:
  using Spans = std::map<u64, Span>;

  // The first that ends after the address.
  Spans::const_iterator first_from(u64 address) const;

  Spans spans_;  // by their first address
};

}  // namespace warpsan::machine
