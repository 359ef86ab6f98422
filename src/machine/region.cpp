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
      is_shared_(owner.kind == Object::Kind::kShared || owner.kind == Object::Kind::kTensor),
      is_private_(is_shared_),
      incomplete_words_(divide_up(length, 4U)),
      complete_(align_up(length, kPageBytes) / 4),
      states_(allocate_zeroed(align_up(length + 1, kPageBytes) / 4)) {}

void Region::forget_contents() {
  incomplete_words_ = divide_up(size, 4U);
  complete_.clear();
  if (has_states_) std::memset(states_.get(), 0, incomplete_words_);
  has_states_ = false;
  if (!stored_taints_.empty()) stored_taints_.clear();
}

void Region::forget_range(u32 offset, u32 bytes) {
  u32 end = offset + bytes;
  for (; offset % 4 != 0 && offset < end; ++offset) copy_taint(offset, 1, {.bits = 0xFF});
  for (; end % 4 != 0 && offset < end; --end) copy_taint(end - 1, 1, {.bits = 0xFF});
  incomplete_words_ += complete_.erase(offset / 4, end / 4);
  if (has_states_) std::memset(states_.get() + offset / 4, 0, (end - offset) / 4);
  std::erase_if(stored_taints_,
                [&](const auto& stored) { return stored.first >= offset / 4 && stored.first < end / 4; });
}

void Region::copy_definedness(const Region& original) {
  if (original.is_all_defined()) return define_range(0, size);
  const u32 words = divide_up(size, 4U);
  incomplete_words_ = original.incomplete_words_;
  complete_.copy_from(original.complete_);
  has_states_ = original.has_states_;
  if (has_states_) std::memcpy(states_.get(), original.states_.get(), words);
  stored_taints_ = original.stored_taints_;
}

u8 Region::state_of(u32 word) const {
  if (complete_.contains(word)) return kDefined;
  const u8 past_the_end = word == size / 4 ? kDefined & ~low_bits(size % 4) : 0;
  return past_the_end | __atomic_load_n(states_.get() + word, __ATOMIC_RELAXED);
}

void Region::set_state(u32 word, u8 state) {
  if (state == kDefined) {
    incomplete_words_ -= complete_.insert(word, word + 1);
    return;
  }
  if (complete_.contains(word)) ++incomplete_words_;
  complete_.erase(word);
  has_states_ = true;
  states_.get()[word] = state;
}

bool Region::is_unwritten(u32 offset, u32 count) const {
  u8 states = 0;
  for (u32 word = offset / 4; word < offset / 4 + count; ++word) states |= state_of(word);
  return states == 0;
}

u32 Region::defined_bytes(u32 offset, u32 bytes) const {
  if (is_range_defined(offset, bytes)) return low_bits(bytes);
  u64 defined = 0;
  for (u32 word = offset / 4; 4 * word < offset + bytes; ++word) {
    const u8 state = state_of(word);
    u32 in_word = state & kDefined;
    for (u32 byte = 0; (state & kHasStoredTaint) != 0 && byte < 4; ++byte)
      in_word &= ~(taint(4 * word + byte, 1) ? 1U << byte : 0);
    defined |= u64{in_word} << 4 * (word - offset / 4);
  }
  return defined >> offset % 4 & low_bits(bytes);
}

Taint Region::taint(u32 offset, u32 bytes) const {
  const u8 state = state_of(offset / 4);
  const auto part = [&](u32 bits) { return bits >> 8 * (offset % 4) & low_bits(8 * bytes); };
  const Taint unwritten{.bits = part(bits_of_bytes(~state))};
  if ((state & kHasStoredTaint) == 0) return unwritten;
  const Taint stored = stored_taints_.at(offset / 4);
  return merged(stored.with_bits(part(stored.bits)), unwritten);
}

void Region::set_taint(u32 offset, u32 bytes, Taint taint) {
  const u8 state = state_of(offset / 4);
  if (is_contended_) {
    if (!__atomic_load_n(&has_states_, __ATOMIC_RELAXED))
      __atomic_store_n(&has_states_, true, __ATOMIC_RELAXED);
    const u8 written = state | low_bits(bytes) << offset % 4;
    if (written == kDefined ||
        __atomic_or_fetch(states_.get() + offset / 4, written, __ATOMIC_RELAXED) == kDefined)
      complete_.insert_atomically(offset / 4, offset / 4 + 1);
    return;
  }
  const u32 shift = 8 * (offset % 4);
  const u32 covered = low_bits(8 * bytes) << shift;
  // The host may define such memory at any time, unseen.
  taint.bits = object->is_host_visible() ? 0 : taint.bits << shift & covered;
  if ((state & kHasStoredTaint) != 0) {
    const Taint old = stored_taints_.extract(offset / 4).mapped();
    taint = merged(taint, old.with_bits(old.bits & ~covered));
  }
  if (taint) stored_taints_[offset / 4] = taint;
  set_state(offset / 4, (state & kDefined) | low_bits(bytes) << offset % 4 | (taint ? kHasStoredTaint : 0));
}

void Region::copy_taint(u32 offset, u32 bytes, Taint taint) {
  if (!taint || taint.source != 0) return set_taint(offset, bytes, taint);
  set_taint(offset, bytes, {});
  u8 state = state_of(offset / 4);
  for (u32 byte = 0; byte < bytes; ++byte) {
    if ((taint.bits >> 8 * byte & 0xFF) != 0) state &= ~(1U << (offset + byte) % 4);
  }
  set_state(offset / 4, state);
}

void Region::define_words(u32 offset, u32 count) {
  if (is_contended_) return complete_.insert_atomically(offset / 4, offset / 4 + count);
  for (u32 word = offset / 4; has_stored_taints() && word < offset / 4 + count; ++word) {
    if ((state_of(word) & kHasStoredTaint) != 0) stored_taints_.erase(word);
  }
  incomplete_words_ -= complete_.insert(offset / 4, offset / 4 + count);
}

void Region::define_range(u32 offset, u32 bytes) {
  if (is_all_defined()) return;
  u32 end = offset + bytes;
  for (; offset % 4 != 0 && offset < end; ++offset) set_taint(offset, 1, {});
  for (; end % 4 != 0 && offset < end; --end) set_taint(end - 1, 1, {});
  define_words(offset, (end - offset) / 4);
}

void Region::save_definedness(u32 offset, Definedness& saved) const {
  std::memcpy(saved.complete.data(), &complete_.chunk_of(offset / 4), sizeof saved.complete);
  std::memcpy(saved.states.data(), states_.get() + offset / 4, sizeof saved.states);
}

void Region::restore_definedness(u32 offset, const Definedness& saved) {
  std::memcpy(&complete_.chunk_of(offset / 4), saved.complete.data(), sizeof saved.complete);
  // A page of states that was never written takes no memory.
  if (std::memcmp(states_.get() + offset / 4, saved.states.data(), sizeof saved.states) != 0)
    std::memcpy(states_.get() + offset / 4, saved.states.data(), sizeof saved.states);
}

u32 Region::words_defined_since(u32 offset, const Definedness& saved) const {
  u32 words = 0;
  for (u32 i = 0; i < saved.complete.size(); ++i)
    words += std::popcount(complete_.chunk_of(offset / 4 + 64 * i) & ~saved.complete[i]);
  return words;
}

}  // namespace warpsan::machine
