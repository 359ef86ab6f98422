#include "machine/matrix/matrix.h"

#include "machine/async/async.h"
#include "machine/matrix/definedness.h"
#include "machine/matrix/operands.h"
#include "machine/matrix/selectors.h"

namespace warpsan::machine {
namespace {

using lower::Major;
using lower::Matrix;

template <typename Unit>
struct Permute {
  template <VectorTarget Target>
  static void run(Step& step, const Matrix& matrix) {
    constexpr u32 kInWord = 4 / sizeof(Unit);
    constexpr u32 kInRegister = kInWord * kWarpSize;
    std::array<Unit, kInRegister * isa::kWordsInRow> units;
    for (size_t i = 0; i < matrix.sources.size(); ++i)
      std::memcpy(&units[kInRegister * i], step.registers.read(matrix.sources[i]).data(), sizeof(Lanes));
    const u16* origins = matrix.permutation->origins.data();
    for (const lower::Slot slot : matrix.results) {
      Lanes words;
      for (size_t lane = 0; lane < kWarpSize; ++lane) {
        u32 word = 0;
#pragma GCC unroll 4
        for (u32 i = 0; i < kInWord; ++i) word |= u32{units[origins[kInWord * lane + i]]} << 32 / kInWord * i;
        words[lane] = word;
      }
      step.registers.write<Target>(slot, words);
      origins += kInRegister;
    }
  }
};

struct Multiply {
  template <VectorTarget Target>
  static void run(Step& step, const Matrix& matrix, bool adds_c) {
    const isa::Product& product = *matrix.product;
    isa::Tiles tiles;
    // A band may have rows to spare.
    std::fill_n(tiles.a.begin(), product.a_size(), 0);
    std::fill_n(tiles.c.begin(), product.c_size(), 0);
    if (matrix.a_major == Major::kNone) {
      unpack(step, matrix.a(), product.a, tiles.a.data());
    } else {
      SharedOperand(step, matrix, Factor::kA).unpack(step.cta, tiles.a.data());
    }
    if (matrix.b_major == Major::kNone) {
      unpack(step, matrix.b(), product.b, tiles.b.data());
    } else {
      SharedOperand(step, matrix, Factor::kB).unpack(step.cta, tiles.b.data());
    }
    if (adds_c) unpack(step, matrix.c(), product.c, tiles.c.data());
    if (matrix.has_selectors()) unpack_selectors(step, matrix, tiles);
    isa::multiply(product, tiles, Target);
    pack<Target>(step, matrix.results, product.d, tiles.c.data());
  }
};

void use_controls(const Step& step, const Matrix& matrix) {
  const auto use = [&](lower::Slot slot, UndefinedUse::Kind kind) {
    step.report_use(step.warp.taints[slot], step.lanes, kind);
  };
  use(matrix.adds_c(), UndefinedUse::Kind::kControlOperand);
  for (const lower::Slot slot : matrix.b()) use(slot, UndefinedUse::Kind::kAddress);
  if (matrix.a_major == Major::kNone) return;
  for (const lower::Slot slot : matrix.a()) use(slot, UndefinedUse::Kind::kAddress);
}

}  // namespace

void execute_matrix(Step& step, const lower::Op& op) {
  const Matrix& matrix = step.launch.program.matrices[op.detail];
  const VectorTarget target = step.launch.device.settings.vector_target;
  std::vector<LaneTaints> taints;
  if (matrix.permutation) {
    taints = permuted_taints(step, matrix);
    using Signature = void(Step&, const Matrix&);
    if (matrix.permutation->unit_bits == 8) {
      Vectorised<Permute<u8>, Signature>::pick(target)(step, matrix);
    } else {
      Vectorised<Permute<u16>, Signature>::pick(target)(step, matrix);
    }
  } else {
    if (matrix.is_wgmma() && step.warp.taints.any()) use_controls(step, matrix);
    if (matrix.is_wgmma()) issue_product(step, matrix);
    const bool adds_c = step.registers.read(matrix.adds_c())[first_lane(step.lanes)] != 0;
    taints = product_taints(step, matrix, adds_c);
    Vectorised<Multiply, void(Step&, const Matrix&, bool)>::pick(target)(step, matrix, adds_c);
  }
  for (size_t i = 0; i < taints.size(); ++i)
    step.warp.taints.assign(matrix.results[i], taints[i], step.lanes);
  if (!taints.empty() || !step.warp.taints.any()) return;
  for (const lower::Slot slot : matrix.results) step.warp.taints.clear(slot, step.lanes);
}

}  // namespace warpsan::machine
