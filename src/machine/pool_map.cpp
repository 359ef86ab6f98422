#include "machine/pool_map.h"

#include <algorithm>
#include <vector>

namespace warpsan::machine {

PoolMap::Spans::const_iterator PoolMap::first_from(u64 address) const {
  const auto after = spans_.upper_bound(address);
  return after != spans_.begin() && std::prev(after)->second.range.end > address ? std::prev(after) : after;
}

void PoolMap::erase(AddressRange range) {
  if (range.is_empty()) return;
  for (auto each = first_from(range.begin); each != spans_.end() && each->first < range.end;) {
    const Span old = each->second;
    each = spans_.erase(each);
    for (const AddressRange rest : {AddressRange{old.range.begin, range.begin}, {range.end, old.range.end}}) {
      if (!rest.is_empty()) spans_.emplace(rest.begin, Span{rest, old.pool, old.piece});
    }
  }
}

void PoolMap::assign(const Span& span) {
  erase(span.range);
  if (!span.range.is_empty()) spans_.emplace(span.range.begin, span);
}

const PoolMap::Span* PoolMap::span_at(u64 address) const {
  const auto found = first_from(address);
  return found != spans_.end() && found->first <= address ? &found->second : nullptr;
}

bool PoolMap::allows(AddressRange range) const {
  const auto found = first_from(range.begin);
  if (found == spans_.end() || found->first >= range.end || unchecked.overlaps(range)) return true;
  return found->second.is_live() && found->second.range.contains(range);
}

const Object* PoolMap::piece_near(AddressRange range) const {
  const auto found = first_from(range.begin);
  if (found == spans_.end() || found->first >= range.end) return nullptr;
  const Span& span = found->second;
  if (span.piece != nullptr) return span.piece.get();

  const auto is_in_pool = [&](const Spans::value_type& other) { return other.second.pool == span.pool; };
  const auto ends_search = [&](const auto& other) { return other.second.is_live() || !is_in_pool(other); };
  const auto before = std::find_if(std::make_reverse_iterator(found), spans_.rend(), ends_search);
  const auto after = std::find_if(found, spans_.end(), ends_search);
  const bool has_before = before != spans_.rend() && is_in_pool(*before);
  if (after == spans_.end() || !is_in_pool(*after)) return has_before ? before->second.piece.get() : nullptr;
  // Most overruns go past an end, so a start has to be much closer to take the blame.
  const bool is_overrun =
      has_before && range.begin - before->second.range.end <= 4 * (after->first - range.begin);
  return is_overrun ? before->second.piece.get() : after->second.piece.get();
}

const Object* PoolMap::piece_misused_by_transfer(AddressRange range) const {
  if (allows(range)) return nullptr;
  std::vector<const Span*> touched;
  for (auto each = first_from(range.begin); each != spans_.end() && each->first < range.end; ++each) {
    if (each->second.piece != nullptr && !range.contains(each->second.pool)) touched.push_back(&each->second);
  }
  const auto is_whole = [&](const Span* span) { return !span->is_live() || range.contains(span->range); };
  if (touched.empty() || (touched.size() > 1 && std::ranges::all_of(touched, is_whole))) return nullptr;
  // A pool within a piece divides that piece's span.
  const Object& first = *touched[0]->piece;
  return !first.is_freed && AddressRange::of(first).contains(range) ? nullptr : &first;
}

const Object& innermost_object(const Object& object, u64 offset) {
  const PoolMap::Span* span = object.pools ? object.pools->span_at(object.address + offset) : nullptr;
  return span != nullptr && span->is_live() ? *span->piece : object;
}

}  // namespace warpsan::machine
