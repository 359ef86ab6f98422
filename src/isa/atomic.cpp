// PTX ISA, "atom" and "red".
#include "isa/atomic.h"

#include <fmt/core.h>

#include "isa/lanewise.h"
#include "isa/small_floats.h"

namespace warpsan::isa {
namespace {

template <typename T>
T add(T old, T b) {
  return old + b;
}

template <typename T>
T min(T old, T b) {
  return std::min(old, b);
}

template <typename T>
T max(T old, T b) {
  return std::max(old, b);
}

template <typename T>
T bit_and(T old, T b) {
  return old & b;
}

template <typename T>
T bit_or(T old, T b) {
  return old | b;
}

template <typename T>
T bit_xor(T old, T b) {
  return old ^ b;
}

template <typename T>
T exchange(T /*old*/, T b) {
  return b;
}

u32 increment(u32 old, u32 b) { return old >= b ? 0 : old + 1; }
u32 decrement(u32 old, u32 b) { return old == 0 || old > b ? b : old - 1; }

template <u32 Variant>
f32 add_single(f32 old, f32 b) {
  constexpr Modifiers kModifiers{Variant};
  return with_gpu_nan(flush(kModifiers, flush(kModifiers, old) + flush(kModifiers, b)));
}

// The adder in global memory passes a NaN on without quieting it.
f64 add_global_double(f64 old, f64 b) { return is_nan(b) ? b : is_nan(old) ? old : with_gpu_nan(old + b); }
f64 add_shared_double(f64 old, f64 b) { return with_gpu_nan(old + b, old, b); }

template <typename T>
T add_half(T old, T b) {
  return narrow<T>({}, widen(old) + widen(b));
}

template <typename T, bool IsMax>
T extreme_half(T old, T b) {
  return narrow<T>({}, extreme<IsMax>({}, widen(old), widen(b)));
}

template <auto Function, typename T>
Pair<T> on_pair(Pair<T> old, Pair<T> b) {
  return Pair<T>::of(Function(old.low(), b.low()), Function(old.high(), b.high()));
}

template <auto Function, typename T = decltype(Function({}, {}))>
u64 update(u64 old, u64 b, u64 /*c*/) {
  const U64 result =
      Encoding<T>::encode(Function(Encoding<T>::decode(U64(old)), Encoding<T>::decode(U64(b))));
  return Encoding<T>::kType.slots() == 2 ? static_cast<u64>(result) : result.low;
}

template <typename T>
u64 compare_and_swap(u64 old, u64 b, u64 c) {
  return static_cast<T>(static_cast<T>(old) == static_cast<T>(b) ? c : old);
}

template <auto Global, auto Shared = Global>
constexpr AtomicArithmetic arithmetic(Spread spread = Spread::kWhole) {
  return {update<Global>, update<Shared>, Encoding<decltype(Global({}, {}))>::kType, spread};
}

template <typename T>
constexpr AtomicArithmetic cas() {
  return {compare_and_swap<T>, compare_and_swap<T>, Encoding<T>::kType};
}

struct AtomicForm {
  std::string_view operation;
  std::string_view type;
  AtomicArithmetic arithmetic;
};

constexpr AtomicForm kForms[] = {
    {"and", "b32", arithmetic<bit_and<u32>>(Spread::kBitwise)},
    {"and", "b64", arithmetic<bit_and<u64>>(Spread::kBitwise)},
    {"or", "b32", arithmetic<bit_or<u32>>(Spread::kBitwise)},
    {"or", "b64", arithmetic<bit_or<u64>>(Spread::kBitwise)},
    {"xor", "b32", arithmetic<bit_xor<u32>>(Spread::kBitwise)},
    {"xor", "b64", arithmetic<bit_xor<u64>>(Spread::kBitwise)},
    {"exch", "b32", arithmetic<exchange<u32>>(Spread::kBitwise)},
    {"exch", "b64", arithmetic<exchange<u64>>(Spread::kBitwise)},
    {"cas", "b16", cas<u16>()},
    {"cas", "b32", cas<u32>()},
    {"cas", "b64", cas<u64>()},
    // These two only move bits, and the machine does that itself.
    {"exch", "b128", {.type = {.bits = 128}}},
    {"cas", "b128", {.type = {.bits = 128}}},
    {"inc", "u32", arithmetic<increment>()},
    {"dec", "u32", arithmetic<decrement>()},
    {"add", "u32", arithmetic<add<u32>>()},
    {"add", "s32", arithmetic<add<u32>>()},
    {"add", "u64", arithmetic<add<u64>>()},
    {"add", "f32", arithmetic<add_single<kFtz>, add_single<kPlain>>()},
    {"add", "f64", arithmetic<add_global_double, add_shared_double>()},
    {"add", "f16", arithmetic<add_half<F16>>()},
    {"add", "bf16", arithmetic<add_half<Bf16>>()},
    {"add", "f16x2", arithmetic<on_pair<add_half<F16>, F16>>()},
    {"add", "bf16x2", arithmetic<on_pair<add_half<Bf16>, Bf16>>()},
    {"min", "u32", arithmetic<min<u32>>()},
    {"min", "s32", arithmetic<min<s32>>()},
    {"min", "u64", arithmetic<min<u64>>()},
    {"min", "s64", arithmetic<min<s64>>()},
    {"max", "u32", arithmetic<max<u32>>()},
    {"max", "s32", arithmetic<max<s32>>()},
    {"max", "u64", arithmetic<max<u64>>()},
    {"max", "s64", arithmetic<max<s64>>()},
    // These exist only as elements of the vector forms.
    {"min", "f16", arithmetic<extreme_half<F16, false>>()},
    {"min", "bf16", arithmetic<extreme_half<Bf16, false>>()},
    {"min", "f16x2", arithmetic<on_pair<extreme_half<F16, false>, F16>>()},
    {"min", "bf16x2", arithmetic<on_pair<extreme_half<Bf16, false>, Bf16>>()},
    {"max", "f16", arithmetic<extreme_half<F16, true>>()},
    {"max", "bf16", arithmetic<extreme_half<Bf16, true>>()},
    {"max", "f16x2", arithmetic<on_pair<extreme_half<F16, true>, F16>>()},
    {"max", "bf16x2", arithmetic<on_pair<extreme_half<Bf16, true>, Bf16>>()},
};

}  // namespace

std::vector<std::string> atomic_forms() {
  std::vector<std::string> forms;
  for (const AtomicForm& form : kForms) forms.push_back(fmt::format("{}.{}", form.operation, form.type));
  return forms;
}

Result<AtomicArithmetic> decode_atomic(std::string_view operation, std::string_view type) {
  for (const AtomicForm& form : kForms) {
    if (form.operation == operation && form.type == type) return form.arithmetic;
  }
  return unsupported(fmt::format("unsupported atomic operation `.{}.{}`", operation, type));
}

}  // namespace warpsan::isa
