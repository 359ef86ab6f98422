// Loads, stores, copies and shifts in every shape, and allocation. The layouts that they are held to are
// those of CUTLASS's copy atoms, which the PTX ISA gives only as figures.
#include <cuda.h>

#include "images.cuh"

namespace {

// How far each bit of a thread's number, and of a register's, moves its cell.
struct Step {
  u32 lanes;
  u32 columns;
};

struct Layout {
  Step by_thread[5];
  Step by_register[3];
};

constexpr u32 kRegisters = 8;
constexpr u32 kSplit = 20;
constexpr u32 kSpan = 64;  // columns

constexpr Layout kLayouts[] = {
    {{{1, 0}, {2, 0}, {4, 0}, {8, 0}, {16, 0}}, {{0, 1}, {0, 2}, {0, 4}}},
    {{{8, 0}, {0, 1}, {1, 0}, {2, 0}, {4, 0}}, {{0, 2}, {0, 4}, {0, 8}}},
    {{{0, 1}, {0, 2}, {1, 0}, {2, 0}, {4, 0}}, {{8, 0}, {0, 4}, {0, 8}}},
    {{{0, 2}, {0, 4}, {1, 0}, {2, 0}, {4, 0}}, {{0, 1}, {8, 0}, {0, 8}}},
    {{{1, 0}, {2, 0}, {4, 0}, {8, 0}, {0, 0}}, {{0, 1}, {0, 2}, {0, 4}}},
};
constexpr u32 kSplitShape = 4;

#define EIGHT(mode, r) \
  mode(r[0]), mode(r[1]), mode(r[2]), mode(r[3]), mode(r[4]), mode(r[5]), mode(r[6]), mode(r[7])
#define REGISTERS "{%0, %1, %2, %3, %4, %5, %6, %7}"
// Reads a register of each thread from the first columns, and writes its complement there.
#define TURN_OVER(shape, pack, unpack, split)                                    \
  PTX("tcgen05.ld.sync.aligned." shape pack ".b32 " REGISTERS ", [%8]" split ";" \
      : EIGHT("=r", r)                                                           \
      : "r"(at));                                                                \
  wait_for_loads();                                                              \
  for (u32 & value : r) value = ~value;                                          \
  PTX("tcgen05.st.sync.aligned." shape unpack ".b32 [%8]" split ", " REGISTERS ";" ::EIGHT("r", r), "r"(at));
#define EITHER_WAY(number, shape, split)                  \
  if (form == number && packs) {                          \
    TURN_OVER(shape, ".pack::16b", ".unpack::16b", split) \
  } else if (form == number) {                            \
    TURN_OVER(shape, "", "", split)                       \
  }

__global__ void turn_over(u32 form, bool packs, u32 first_lane, u32* cells, u32* registers) {
  __shared__ u32 columns;
  if (threadIdx.x < 32) allocate(columns, kSpan);
  hand_over();
  const u32 quarter = columns + own_quarter();
  for (u32 column = 0; column < kSpan; ++column)
    store(quarter + column, cells[column * kLanes + threadIdx.x]);
  wait_for_stores();
  const u32 at = quarter + (first_lane << 16) + 2;
  u32 r[kRegisters] = {};
  EITHER_WAY(0, "32x32b.x8", "")
  EITHER_WAY(1, "16x64b.x8", "")
  EITHER_WAY(2, "16x128b.x4", "")
  EITHER_WAY(3, "16x256b.x2", "")
  EITHER_WAY(4, "16x32bx2.x8", ", 20")
  wait_for_stores();
  for (u32 i = 0; i < kRegisters; ++i) registers[threadIdx.x * kRegisters + i] = ~r[i];
  // What an unpacking store leaves in the high halves is not specified.
  for (u32 column = 0; column < kSpan; ++column)
    cells[column * kLanes + threadIdx.x] = load(quarter + column) & (packs ? 0xFFFF : ~0U);
  wait_for_loads();
  hand_over();
  if (threadIdx.x < 32) deallocate(columns, kSpan);
}

Step position_of(const Layout& layout, u32 thread, u32 index) {
  Step sum{};
  const auto add = [&](Step step, u32 bit) {
    sum = {sum.lanes + bit * step.lanes, sum.columns + bit * step.columns};
  };
  for (u32 bit = 0; bit < 5; ++bit) add(layout.by_thread[bit], thread >> bit & 1);
  for (u32 bit = 0; bit < 3; ++bit) add(layout.by_register[bit], index >> bit & 1);
  return sum;
}

void expect_layout(u32 form, bool packs, u32 first_lane) {
  const Words before = noise<u32>(kSpan * kLanes);
  Words after = before;
  Words loaded(kLanes * kRegisters);
  for (u32 thread = 0; thread < kLanes; ++thread) {
    for (u32 index = 0; index < kRegisters; ++index) {
      const Step step = position_of(kLayouts[form], thread % 32, index);
      const u32 column =
          2 + step.columns * (packs ? 2 : 1) + (form == kSplitShape && thread % 32 >= 16 ? kSplit : 0);
      const u32 cell = column * kLanes + thread / 32 * 32 + first_lane + step.lanes;
      loaded[thread * kRegisters + index] =
          packs ? (before[cell] & 0xFFFF) | before[cell + kLanes] << 16 : before[cell];
      after[cell] = ~before[cell];
      if (packs) after[cell + kLanes] = ~before[cell + kLanes];
    }
  }
  for (u32& cell : after) cell &= packs ? 0xFFFF : ~0U;
  const DeviceArray<u32> cells(before);
  const DeviceArray<u32> registers(loaded.size());
  turn_over<<<1, kLanes>>>(form, packs, first_lane, cells, registers);
  EXPECT(registers.holds(loaded, "a load"));
  EXPECT(cells.holds(after, "a store"));
}

void transfers_in_every_shape() {
  for (u32 form = 0; form < std::size(kLayouts); ++form) {
    for (const bool packs : {false, true}) {
      expect_layout(form, packs, 0);
      if (form != 0) expect_layout(form, packs, 16);
    }
  }
}

// The halves of the warp come to the load by different ways.
__global__ void load_after_parting(u32* out) {
  __shared__ u32 columns;
  __shared__ Mbarrier turn;
  if (threadIdx.x == 0) turn.init(1);
  allocate(columns, 32);
  store(columns, threadIdx.x);
  wait_for_stores();
  if (threadIdx.x >= 16) turn.wait(0);
  if (threadIdx.x == 0) turn.arrive();
  out[threadIdx.x] = load(columns) + 1;
  wait_for_loads();
  deallocate(columns, 32);
}

void transfer_by_divided_warp() {
  Words expected(32);
  for (u32 lane = 0; lane < 32; ++lane) expected[lane] = lane + 1;
  const DeviceArray<u32> out(32);
  load_after_parting<<<1, 32>>>(out);
  EXPECT(out.holds(expected));
}

enum Move {
  k128x256,
  k128x128,
  k4x256,
  kToHalves,
  kToNeighbours,
  kToAll,
  kFromSixBits,
  kFromFourBits,
  kShift
};

constexpr u32 kTarget = 40;
constexpr u32 kOneLane = 29;
// With no swizzle, the second 16 bytes of all the lines follow their first.
constexpr u32 kSecondPieces = kLanes * 16;

template <int kBlocks>
struct MoveIssue {
  Move move;

  __device__ void operator()(u32 start) const {
    const u64 source = matrix_descriptor(0, kSecondPieces, 128) + start;
    const u32 target = kTarget + (move == k4x256 ? kOneLane << 16 : 0);
#define COPY(which, form) \
  if (move == which)      \
  PTX("tcgen05.cp.cta_group::%2." form " [%0], %1;" ::"r"(target), "l"(source), "n"(kBlocks))
    COPY(k128x256, "128x256b");
    COPY(k128x128, "128x128b");
    COPY(k4x256, "4x256b");
    COPY(kToHalves, "64x128b.warpx2::02_13");
    COPY(kToNeighbours, "64x128b.warpx2::01_23");
    COPY(kToAll, "32x128b.warpx4");
    COPY(kFromSixBits, "128x128b.b8x16.b6x16_p32");
    COPY(kFromFourBits, "128x128b.b8x16.b4x16_p64");
    if (move == kShift) PTX("tcgen05.shift.cta_group::%1.down [%0];" ::"r"(target), "n"(kBlocks));
  }
};

// For each quarter, the first line of the source that it gets.
Words first_lines_for(Move move) {
  if (move == kToHalves) return {0, 32, 0, 32};
  if (move == kToNeighbours) return {0, 0, 32, 32};
  if (move == kToAll) return {0, 0, 0, 0};
  if (move == k4x256) return {0, 1, 2, 3};
  return {0, 32, 64, 96};
}

u32 widened_byte(Move move, const u8* piece, u32 index) {
  if (move == kFromFourBits) return (piece[index / 2] >> index % 2 * 4 & 15) << 2;
  if (move == kFromSixBits)
    return (piece[index * 6 / 8] | piece[index * 6 / 8 + 1] << 8) >> index * 6 % 8 & 63;
  return piece[index];
}

template <int kBlocks>
void expect_copies() {
  for (const Move move :
       {k128x256, k128x128, k4x256, kToHalves, kToNeighbours, kToAll, kFromSixBits, kFromFourBits}) {
    const Images before(kBlocks);
    Images after = before;
    const u32 bytes = move == k128x256 || move == k4x256 ? 32 : 16;
    for (u32 lane = 0; lane < kBlocks * kLanes; ++lane) {
      if (move == k4x256 && lane % 32 != kOneLane) continue;
      const u32 line = first_lines_for(move)[lane / 32 % 4] + (move == k4x256 ? 0 : lane % 32);
      for (u32 byte = 0; byte < bytes; ++byte) {
        const u8* const piece = after.shared_of(lane / kLanes) + line * 16 + byte / 16 * kSecondPieces;
        put_bits(&after.cell(lane / kLanes, lane % kLanes, kTarget + byte / 4), byte % 4 * 8, 8,
                 widened_byte(move, piece, byte % 16));
      }
    }
    expect_change<kBlocks>(MoveIssue<kBlocks>{move}, before, after);
  }
}

template <int kBlocks>
void expect_shift() {
  Images before(kBlocks);
  Images after = before;
  for (u32 lane = 0; lane < kBlocks * kLanes; ++lane) {
    for (u32 column = kTarget; lane % 32 != 31 && column < kTarget + 8; ++column)
      after.cell(lane / kLanes, lane % kLanes, column) =
          before.cell(lane / kLanes, lane % kLanes + 1, column);
  }
  expect_change<kBlocks>(MoveIssue<kBlocks>{kShift}, before, after);
}

void copies_in_one_block() { expect_copies<1>(); }
void copies_in_pair() { expect_copies<2>(); }

void shifts() {
  expect_shift<1>();
  expect_shift<2>();
}

// The second warp has to wait for the first one's columns.
__global__ void take_turns(u32* out) {
  __shared__ u32 columns[2];
  const u32 warp = threadIdx.x / 32;
  allocate(columns[warp], kColumns);
  store(columns[warp] + own_quarter(), threadIdx.x);
  wait_for_stores();
  out[blockIdx.x * blockDim.x + threadIdx.x] = load(columns[warp] + own_quarter());
  wait_for_loads();
  __nanosleep(100);
  deallocate(columns[warp], kColumns);
}

void allocation_waits_for_columns() {
  constexpr u32 kBlocks = 20;
  Words expected(kBlocks * 64);
  for (u32 i = 0; i < expected.size(); ++i) expected[i] = i % 64;
  const DeviceArray<u32> out(expected.size());
  take_turns<<<kBlocks, 64>>>(out);
  EXPECT(out.holds(expected));
}

__global__ void fill_up() {
  __shared__ u32 columns[4];
  const u32 counts[] = {256, 128, 64, 64};
  for (u32 i = 0; i < 4; ++i) allocate(columns[i], counts[i]);
  for (u32 i = 0; i < 4; ++i) {
    for (u32 j = 0; j < 4; ++j) assert(i == j || columns[j] - columns[i] >= counts[i]);
    assert(columns[i] + counts[i] <= kColumns);
  }
  for (u32 i = 0; i < 4; ++i) deallocate(columns[i], counts[i]);
}

void allocations_do_not_overlap() {
  fill_up<<<1, 32>>>();
  expect_kernels_pass();
}

constexpr u32 kBoxWords = 32;

// Each odd block loads a box for both pairs' odd blocks, and each even one for the even ones. All the bytes
// count on the mbarriers of the even blocks, which a block names by clearing one bit of its own address.
__global__ void __cluster_dims__(4, 1, 1) load_for_pairs(const __grid_constant__ CUtensorMap map, u32* out) {
  __shared__ __align__(128) u32 boxes[2][kBoxWords];
  __shared__ Mbarrier full;
  const u32 rank = cluster_rank();
  if (threadIdx.x == 0) full.init(1);
  cluster_sync();
  if (threadIdx.x == 0) {
    if (rank % 2 == 0) full.arrive_expecting(2 * sizeof boxes);
    PTX("cp.async.bulk.tensor.1d.cta_group::2.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::"
        "cluster"
        " [%0], [%1, {%2}], [%3], %4;" ::"r"(shared_address(boxes[rank / 2])),
        "l"(&map), "r"(rank * kBoxWords), "r"(full.address() & ~(1 << 24)),
        "h"(static_cast<u16>(5 << rank % 2)));
  }
  if (rank % 2 == 0) full.wait(0);
  cluster_sync();
  for (u32 box = 0; box < 2; ++box) out[(rank * 2 + box) * kBoxWords + threadIdx.x] = boxes[box][threadIdx.x];
}

void tensor_copies_for_pairs() {
  const Words words = noise<u32>(4 * kBoxWords);
  const DeviceArray<u32> source(words);
  const cuuint64_t size = words.size(), no_stride = 0;
  const cuuint32_t box = kBoxWords, step = 1;
  CUtensorMap map;
  EXPECT(cuTensorMapEncodeTiled(&map, CU_TENSOR_MAP_DATA_TYPE_UINT32, 1, source, &size, &no_stride, &box,
                                &step, CU_TENSOR_MAP_INTERLEAVE_NONE, CU_TENSOR_MAP_SWIZZLE_NONE,
                                CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS);
  Words expected;
  for (const u32 from : {0, 2, 1, 3, 0, 2, 1, 3})
    expected.insert(expected.end(), words.begin() + from * kBoxWords, words.begin() + (from + 1) * kBoxWords);
  const DeviceArray<u32> out(expected.size());
  load_for_pairs<<<4, kBoxWords>>>(map, out);
  EXPECT(out.holds(expected));
}

// In a kernel for pairs, the top byte of a shared address is its block's rank.
__global__ void __cluster_dims__(4, 1, 1) name_blocks() {
  __shared__ u32 word, columns;
  const u32 rank = cluster_rank();
  if (threadIdx.x == 0) word = rank;
  cluster_sync();
  u32 of_even, owner;
  PTX("ld.shared::cluster.u32 %0, [%1];" : "=r"(of_even) : "r"(shared_address(&word) & ~(1 << 24)));
  PTX("getctarank.shared::cluster.u32 %0, %1;" : "=r"(owner) : "r"(peer_address(&word, 3 - rank)));
  assert(of_even == rank - rank % 2 && owner == 3 - rank);
  assert(peer_address(&word, rank) == shared_address(&word) && shared_address(&word) >> 24 == rank);
  assert(*static_cast<u32*>(__cluster_map_shared_rank(&word, 3 - rank)) == 3 - rank && __isShared(&word));
  cluster_sync();
  allocate<2>(columns, 32);
  deallocate<2>(columns, 32);
}

void addresses_in_pairs() {
  name_blocks<<<8, 32>>>();
  expect_kernels_pass();
}

}  // namespace

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(transfers_in_every_shape), SCENARIO(transfer_by_divided_warp),
                       SCENARIO(copies_in_one_block), SCENARIO(copies_in_pair), SCENARIO(shifts),
                       SCENARIO(allocation_waits_for_columns), SCENARIO(allocations_do_not_overlap),
                       SCENARIO(tensor_copies_for_pairs), SCENARIO(addresses_in_pairs)});
}
