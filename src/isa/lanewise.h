// Turns a function of one lane into a Handler. Its signature gives the instruction's operands.
#pragma once

#include <array>
#include <bit>
#include <utility>

#include "isa/computation.h"
#include "isa/modifiers.h"
#include "isa/planes.h"

namespace warpsan::isa {

// A source that steers the others, such as a shift count: see Spread::kBitwise.
template <typename T>
struct Control {
  T value;
};

struct Carry {
  bool is_set;
};

// Two results, in the order written.
template <typename First, typename Second>
struct Both {
  First first;
  Second second;
};

// How a C++ type sits in its slots. This general case is for structs that wrap up to 32 bits.
template <typename T>
struct Encoding {
  static constexpr OperandType kType{.bits = T::kWidth};
  static T decode(U64 slots) { return {slots.low & low_bits(T::kWidth)}; }
  static U64 encode(T value) { return {value.bits, 0}; }
};

template <typename T>
requires std::integral<Native<T>>
struct Encoding<T> {
  static constexpr OperandType kType{.bits = kBits<T>, .is_signed = kIsSigned<T>};
  static T decode(U64 slots) { return static_cast<T>(slots); }
  static U64 encode(T value) { return U64(value); }
};

template <std::floating_point T>
struct Encoding<T> {
  using Bits = Native<Modular<T>>;
  static constexpr OperandType kType{.bits = kBits<T>, .is_float = true};
  static T decode(U64 slots) { return std::bit_cast<T>(static_cast<Bits>(slots)); }
  static U64 encode(T value) { return U64(std::bit_cast<Bits>(value)); }
};

template <>
struct Encoding<bool> {
  static constexpr OperandType kType{.bits = 1};
  static bool decode(U64 slots) { return slots.low != 0; }
  static U64 encode(bool value) { return {value ? 1U : 0U, 0}; }
};

template <>
struct Encoding<Carry> {
  static constexpr OperandType kType{.bits = 1, .is_carry = true};
  static Carry decode(U64 slots) { return {Encoding<bool>::decode(slots)}; }
  static U64 encode(Carry carry) { return Encoding<bool>::encode(carry.is_set); }
};

template <typename T>
struct Encoding<Control<T>> {
  static constexpr OperandType kType = [] {
    OperandType type = Encoding<T>::kType;
    type.is_control = true;
    return type;
  }();
  static Control<T> decode(U64 slots) { return {Encoding<T>::decode(slots)}; }
};

// A list of operands, and where each begins among the slots.
template <typename... Ts>
struct Layout {
  static constexpr std::array<OperandType, sizeof...(Ts)> kTypes{Encoding<Ts>::kType...};
  static constexpr u32 kSlots = (Encoding<Ts>::kType.slots() + ...);

  static constexpr u32 first_slot(std::size_t operand) {
    u32 slot = 0;
    for (std::size_t i = 0; i < operand; ++i) slot += kTypes[i].slots();
    return slot;
  }
};

template <typename T, u32 Slot>
T load(const Lanes* const* planes, u32 lane) {
  constexpr u32 kLast = Slot + Encoding<T>::kType.slots() - 1;
  return Encoding<T>::decode({(*planes[Slot])[lane], (*planes[kLast])[lane]});
}

template <typename T>
void store(Lanes* planes, u32 lane, T value) {
  const U64 slots = Encoding<T>::encode(value);
  planes[0][lane] = slots.low;
  if constexpr (Encoding<T>::kType.slots() == 2) planes[1][lane] = slots.high;
}

template <typename First, typename Second>
void store(Lanes* planes, u32 lane, Both<First, Second> values) {
  store(planes, lane, values.first);
  store(planes + Encoding<First>::kType.slots(), lane, values.second);
}

template <typename Result>
struct ResultLayout : Layout<Result> {};

template <typename First, typename Second>
struct ResultLayout<Both<First, Second>> : Layout<First, Second> {};

template <auto Function, bool TakesModifiers, typename Result, typename... Sources>
struct LaneLoop {
  using In = Layout<Sources...>;
  using Out = ResultLayout<Result>;
  static_assert(In::kSlots <= kMaxSourceSlots && Out::kSlots <= kMaxResultSlots);
  static constexpr bool kTakesModifiers = TakesModifiers;

  template <VectorTarget Target, std::size_t... Index>
  static void run(Registers registers, const Operands& operands, Modifiers modifiers,
                  std::index_sequence<Index...> /*sources*/) {
    std::array<const Lanes*, In::kSlots> in;
#pragma GCC unroll 8
    for (u32 i = 0; i < In::kSlots; ++i) in[i] = &registers.read(operands.sources[i]);

    std::array<Lanes, Out::kSlots> out;
    for (u32 lane = 0; lane < kWarpSize; ++lane) {
      if constexpr (TakesModifiers) {
        store(out.data(), lane,
              Function(modifiers, load<Sources, In::first_slot(Index)>(in.data(), lane)...));
      } else {
        store(out.data(), lane, Function(load<Sources, In::first_slot(Index)>(in.data(), lane)...));
      }
    }

#pragma GCC unroll 4
    for (u32 i = 0; i < Out::kSlots; ++i) registers.write<Target>(operands.results[i], out[i]);
  }

  // The handler for any modifiers, which it reads as it runs.
  static void general(const Registers& registers, const Operands& operands) {
    run<VectorTarget::kPortable>(registers, operands, {operands.variant},
                                 std::index_sequence_for<Sources...>{});
  }

  // The body for Vectorised, with the modifiers folded in at compile time.
  template <u32 Variant>
  struct Fixed {
    template <VectorTarget Target>
    static void run(const Registers& registers, const Operands& operands) {
      LaneLoop::run<Target>(registers, operands, {Variant}, std::index_sequence_for<Sources...>{});
    }
  };
};

// `Function` takes the sources in the order written, after the Modifiers if it needs them.
template <auto Function, typename Signature = decltype(Function)>
struct Lanewise;

template <auto Function, typename Result, typename... Sources>
struct Lanewise<Function, Result (*)(Sources...)> : LaneLoop<Function, false, Result, Sources...> {};

template <auto Function, typename Result, typename... Sources>
struct Lanewise<Function, Result (*)(Modifiers, Sources...)> : LaneLoop<Function, true, Result, Sources...> {
};

}  // namespace warpsan::isa
