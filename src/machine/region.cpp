#include "machine/region.h"

#include <algorithm>
#include <cstring>

namespace warpsan::machine {
namespace {

u32 bits_of_bytes(u32 byte_mask) {
  u32 bits = 0;
  for (u32 byte = 0; byte < 4; ++byte) bits |= (byte_mask >> byte & 1) * 0xFF << 8 * byte;
  return bits;
}

}  // namespace

Region::Region(const Object& owner, u64 first_address, u32 length, u8* bytes)
    : object(&owner),
      address(first_address),
      size(length),
      data(bytes),
      states_(allocate_zeroed(length / 4 + 4)),
      incomplete_words_(divide_up(length, 4U)) {
  states_.get()[size / 4] = kDefined & ~low_bits(size % 4);  // the bytes past the end
}

void Region::forget_contents() {
  std::memset(states_.get(), 0, size / 4);
  states_.get()[size / 4] = kDefined & ~low_bits(size % 4);
  incomplete_words_ = divide_up(size, 4U);
  written_begin_ = ~u32{0};
  written_end_ = 0;
  if (!stored_taints_.empty()) stored_taints_.clear();
}

Taint Region::taint(u32 offset, u32 bytes) const {
  const u8 state = states_.get()[offset / 4];
  const auto part = [&](u32 bits) { return bits >> 8 * (offset % 4) & low_bits(8 * bytes); };
  const Taint unwritten{.bits = part(bits_of_bytes(~state))};
  if ((state & kHasStoredTaint) == 0) return unwritten;
  const Taint stored = stored_taints_.at(offset / 4);
  return merged(stored.with_bits(part(stored.bits)), unwritten);
}

void Region::set_taint(u32 offset, u32 bytes, Taint taint) {
  u8& state = states_.get()[offset / 4];
  const u32 shift = 8 * (offset % 4);
  const u32 covered = low_bits(8 * bytes) << shift;
  // The host may define such memory at any time, unseen.
  taint.bits = object->is_host_visible() ? 0 : taint.bits << shift & covered;
  if ((state & kHasStoredTaint) != 0) {
    const Taint old = stored_taints_.extract(offset / 4).mapped();
    taint = merged(taint, old.with_bits(old.bits & ~covered));
  }
  if (taint) stored_taints_[offset / 4] = taint;
  count_defined(offset, offset + bytes, state != kDefined ? 1 : 0);
  state = (state & kDefined) | low_bits(bytes) << offset % 4 | (taint ? kHasStoredTaint : 0);
  if (state != kDefined) ++incomplete_words_;
}

void Region::copy_taint(u32 offset, u32 bytes, Taint taint) {
  if (!taint || taint.source != 0) return set_taint(offset, bytes, taint);
  set_taint(offset, bytes, {});
  u8& state = states_.get()[offset / 4];
  if (state == kDefined) ++incomplete_words_;
  for (u32 byte = 0; byte < bytes; ++byte) {
    if ((taint.bits >> 8 * byte & 0xFF) != 0) state &= ~(1U << (offset + byte) % 4);
  }
}

void Region::define_range(u32 offset, u32 bytes) {
  if (is_all_defined()) return;
  u32 end = offset + bytes;
  for (; offset % 4 != 0 && offset < end; ++offset) set_taint(offset, 1, {});
  for (; end % 4 != 0 && offset < end; --end) set_taint(end - 1, 1, {});
  define_words(offset, (end - offset) / 4);
}

}  // namespace warpsan::machine
