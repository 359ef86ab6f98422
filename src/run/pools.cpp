#include "run/pools.h"

#include <algorithm>

#include "machine/grid.h"

namespace warpsan::run {

using machine::Object;

// A checkpoint may share the map, and keeps it as it was.
machine::PoolMap* Pools::map_to_change(u64 address) {
  Object* object = device_.memory.object_to_annotate(address);
  if (object == nullptr) return nullptr;
  if (object->pools == nullptr) {
    for (machine::Grid* grid : device_.grids) grid->forget_accesses_to(*object);
    object->pools = std::make_shared<machine::PoolMap>();
  } else if (object->pools.use_count() > 1) {
    object->pools = std::make_shared<machine::PoolMap>(*object->pools);
  }
  return object->pools.get();
}

template <typename Visit>
void Pools::for_each_region(Range range, const Visit& visit) {
  while (machine::Region* region = range.is_empty() ? nullptr : device_.memory.region_at(range.begin)) {
    const u64 end = std::min(range.end, region->address + region->size);
    visit(*region, static_cast<u32>(range.begin - region->address), static_cast<u32>(end - range.begin));
    range.begin = end;
  }
}

// The host may write pinned and managed memory unseen, so that stays defined.
void Pools::forget_contents(Range range) {
  resume_checks();
  for_each_region(range, [&](machine::Region& region, u32 offset, u32 bytes) {
    const Object& object = *region.object;
    if (!object.is_host_visible() && !object.pools->unchecked.overlaps(range))
      region.forget_range(offset, bytes);
  });
}

void Pools::define(u64 address, u64 size) {
  for_each_region({address, address + size},
                  [](machine::Region& region, u32 offset, u32 bytes) { region.define_range(offset, bytes); });
}

void Pools::spare_earlier_work(const Declaration& declaration, Range range) {
  resume_checks();
  if (!declaration.has_earlier_work_run || range.is_empty()) return;
  Range& unchecked = map_to_change(range.begin)->unchecked;
  unchecked = unchecked.is_empty()
                  ? range
                  : Range{std::min(unchecked.begin, range.begin), std::max(unchecked.end, range.end)};
  unchecked_[device_.memory.object_to_annotate(range.begin)->address] = declaration.has_earlier_work_run;
}

void Pools::resume_checks() {
  for (auto each = unchecked_.begin(); each != unchecked_.end();) {
    const bool has_run = each->second();
    if (machine::PoolMap* map = has_run ? map_to_change(each->first) : nullptr) map->unchecked = {};
    each = has_run ? unchecked_.erase(each) : std::next(each);
  }
}

Pools::Pool* Pools::innermost_pool(Range range) {
  Pool* innermost = nullptr;
  for (auto& [handle, pool] : pools_) {
    if (pool.range.contains(range) && (innermost == nullptr || innermost->range.contains(pool.range)))
      innermost = &pool;
  }
  return innermost != nullptr && is_in_place(*innermost) ? innermost : nullptr;
}

Pools::Pool* Pools::pool_with_piece(u64 address) {
  // An inner pool has the higher handle.
  const auto found = std::find_if(pools_.rbegin(), pools_.rend(), [&](const auto& entry) {
    return entry.second.pieces.contains(address) || entry.second.parts.contains(address);
  });
  return found != pools_.rend() && is_in_place(found->second) ? &found->second : nullptr;
}

// Host memory can be registered anew, as an object that knows nothing of the pool.
bool Pools::is_in_place(const Pool& pool) {
  const Object* object = device_.memory.object_to_annotate(pool.range.begin);
  return object != nullptr && object->pools != nullptr && Range::of(*object).contains(pool.range);
}

void Pools::show(Pool& pool, Object piece, Range range) {
  const Piece& shown = history_.emplace_back(std::make_shared<Object>(std::move(piece)));
  if (!shown->is_freed) pool.pieces[shown->address] = shown;
  map_to_change(pool.range.begin)->assign({range, pool.range, shown});
}

void Pools::free_pieces(const Declaration& declaration, Pool& pool, Range range) {
  auto each = pool.pieces.lower_bound(range.begin);
  if (each != pool.pieces.begin() && Range::of(*std::prev(each)->second).overlaps(range)) --each;
  while (each != pool.pieces.end() && each->first < range.end) {
    Object freed = *each->second;
    each = pool.pieces.erase(each);
    const Range bytes = Range::of(freed);
    pool.parts.erase(pool.parts.lower_bound(bytes.begin), pool.parts.lower_bound(bytes.end));
    std::erase_if(pools_, [&](const auto& inner) {
      return inner.first > pool.handle && bytes.contains(inner.second.range);
    });
    freed.is_freed = true;
    freed.freed_at = declaration.stack;
    show(pool, std::move(freed), bytes);
    spare_earlier_work(declaration, bytes);
  }
}

u64 Pools::add_pool(const Declaration& declaration, u64 address, u64 size) {
  const Object* object = device_.memory.object_to_annotate(address);
  if (object == nullptr || size == 0) return address;
  const Range range{address, address + std::min(size, object->address + object->size - address)};
  // One that is declared again starts afresh. One inside a live piece is a pool of its own.
  const Pool* outer = innermost_pool(range);
  const bool is_inner = outer != nullptr && outer->range.begin == address &&
                        (outer->pieces.contains(address) || outer->range != range);
  const u64 handle = is_inner ? outer->handle + 1 : address;
  pools_[handle] = {handle, range};
  map_to_change(address)->assign({range, range});
  spare_earlier_work(declaration, range);
  return handle;
}

u64 Pools::handle_of(u64 address, u64 size) {
  const Pool* pool = innermost_pool({address, address + size});
  return pool == nullptr ? 0 : pool->handle;
}

void Pools::reset_pool(const Declaration& declaration, u64 handle) {
  const auto found = pools_.find(handle);
  if (found != pools_.end() && is_in_place(found->second))
    free_pieces(declaration, found->second, found->second.range);
}

void Pools::remove_pool(u64 handle) {
  const auto entry = pools_.extract(handle);
  if (!entry || !is_in_place(entry.mapped())) return;
  const Range range = entry.mapped().range;
  std::erase_if(
      pools_, [&](const auto& inner) { return inner.first > handle && range.contains(inner.second.range); });
  machine::PoolMap& map = *map_to_change(range.begin);
  const Pool* outer = innermost_pool(range);
  if (outer == nullptr) return map.erase(range);
  map.assign({range, outer->range});
  for (const auto& [address, piece] : outer->pieces) {
    if (Range::of(*piece).overlaps(range)) map.assign({Range::of(*piece), outer->range, piece});
  }
}

void Pools::add_piece(const Declaration& declaration, u64 address, u64 size, std::string label) {
  const Range range{address, address + size};
  Pool* pool = range.is_empty() ? nullptr : innermost_pool(range);
  if (pool == nullptr) return;
  // A range inside a live piece only describes a part of it.
  if (const auto after = pool->pieces.upper_bound(address); after != pool->pieces.begin()) {
    const Range around = Range::of(*std::prev(after)->second);
    if (around.contains(range) && around != range) {
      ++pool->parts[address];
      return;
    }
  }
  free_pieces(declaration, *pool, range);
  show(*pool,
       {.kind = device_.memory.object_to_annotate(address)->kind,
        .address = address,
        .size = size,
        .name = declaration.call,
        .allocated_at = declaration.stack,
        .is_piece = true,
        .label = std::move(label)},
       range);
  forget_contents(range);
}

void Pools::resize_piece(const Declaration& declaration, u64 address, u64 size) {
  Pool* pool = pool_with_piece(address);
  if (pool == nullptr || pool->parts.contains(address)) return;
  Object piece = *pool->pieces.at(address);
  const Range before = Range::of(piece);
  piece.size = std::min(size, pool->range.end - address);
  const Range after = Range::of(piece);
  const Range gained{before.end, after.end};
  const Range lost{after.end, before.end};
  if (!gained.is_empty()) free_pieces(declaration, *pool, gained);
  map_to_change(address)->assign({lost, pool->range});
  show(*pool, std::move(piece), after);
  spare_earlier_work(declaration, lost);
  forget_contents(gained);
}

void Pools::free_piece(const Declaration& declaration, u64 address) {
  Pool* pool = pool_with_piece(address);
  if (pool == nullptr) return;
  const auto part = pool->parts.find(address);
  if (part == pool->parts.end()) return free_pieces(declaration, *pool, {address, address + 1});
  if (--part->second == 0) pool->parts.erase(part);
}

void Pools::label(u64 address, std::string label) {
  Pool* pool = pool_with_piece(address);
  if (pool == nullptr) {
    Object* object = device_.memory.object_to_annotate(address);
    if (object != nullptr && object->address == address) object->label = std::move(label);
  } else if (!pool->parts.contains(address)) {
    pool->pieces.at(address)->label = std::move(label);
  }
}

}  // namespace warpsan::run
