// Blackwell's ways of moving data, beside what the PTX ISA says of them.
#include <algorithm>

#include "maps.cuh"

constexpr u32 kTileBytes = 2048;

static u32 bits_at(const Bytes& bytes, u32 position, u32 count) {
  u32 value = 0;
  for (u32 bit = 0; bit < count; ++bit)
    value |= (bytes.at((position + bit) / 8) >> (position + bit) % 8 & 1) << bit;
  return value;
}

// Each thread reverses 32 bytes by words, and then some of them by double words.
__global__ void reverse(const u8* in, u8* by_words, u8* by_double_words) {
  const u32 offset = 32 * threadIdx.x;
  PTX("{ .reg .b32 w<8>; ld.global.nc.L2::evict_first.v8.f32 {w0, w1, w2, w3, w4, w5, w6, w7}, [%0];"
      "st.global.v8.b32 [%1], {w7, w6, w5, w4, w3, w2, w1, w0}; }" ::"l"(in + offset),
      "l"(by_words + offset));
  PTX("{ .reg .b64 w<4>; mov.b64 w0, %0; ld.v4.b64 {w0, w1, w2, w3}, [w0]; st.v4.b64 [%1], {w3, w2, _, w0}; "
      "}" ::"l"(in + offset),
      "l"(by_double_words + offset));
}

static void long_vectors() {
  const Bytes in = noise<u8>(kTileBytes);
  Bytes by_words(kTileBytes), by_double_words(kTileBytes, kUntouched);
  for (u32 i = 0; i < kTileBytes; ++i) {
    by_words[i] = in[i ^ 28];
    if (i % 32 / 8 != 2) by_double_words[i] = in[i ^ 24];
  }
  const DeviceArray<u8> source(in), first(kTileBytes), second(Bytes(kTileBytes, kUntouched));
  reverse<<<1, kTileBytes / 32>>>(source, first, second);
  EXPECT(first.holds(by_words) && second.holds(by_double_words));
}

// Thread N zeroes N units, from byte 256 N on.
__global__ void zero(u8* out) {
  __shared__ alignas(16) u8 tile[kTileBytes];
  mark_untouched(tile, kTileBytes);
  __syncthreads();
  u8* const start = tile + 256 * threadIdx.x;
  const u64 size = 8 * threadIdx.x;
  if (threadIdx.x < 4) PTX("st.bulk.weak.shared::cta [%0], %1, 0;" ::"r"(shared_address(start)), "l"(size));
  if (threadIdx.x >= 4) PTX("st.bulk [%0], %1, 0;" ::"l"(start), "l"(size));
  __syncthreads();
  copy_by_block(out, tile, kTileBytes);
}

static void bulk_zeros() {
  Bytes expected(kTileBytes);
  for (u32 i = 0; i < kTileBytes; ++i) expected[i] = i % 256 < i / 256 * 8 ? 0 : kUntouched;
  const DeviceArray<u8> out(kTileBytes);
  zero<<<1, 8>>>(out);
  EXPECT(out.holds(expected));
}

// The two blocks write to one place, and share no byte.
__global__ void store_masked(const u8* in, u8* out, u16 mask) {
  __shared__ alignas(16) u8 tile[64];
  copy_by_block(tile, in + 64 * blockIdx.x, 64);
  PTX("cp.async.bulk.global.shared::cta.bulk_group.cp_mask [%0], [%1], 64, %2;" ::"l"(out),
      "r"(shared_address(tile)), "h"(u16(blockIdx.x == 0 ? ~mask : mask)));
  finish_bulk_stores();
}

static void masked_stores() {
  for (const u16 mask : {0x0000, 0x00ff, 0x3ffe, 0xa5c3}) {
    const Bytes in = noise<u8>(128);
    Bytes expected(64);
    for (u32 i = 0; i < 64; ++i) expected[i] = in[i + 64 * (mask >> i % 16 & 1)];
    const DeviceArray<u8> source(in), out(64);
    store_masked<<<2, 1>>>(source, out, mask);
    EXPECT(out.holds(expected));
  }
}

// A kernel round a move of matrices, whose rows are in order. It has four words for each lane.
#define ROW_MOVE(name, text)                                 \
  __global__ void name(u8* rows, uint4* words) {             \
    __shared__ alignas(16) u8 tile[512];                     \
    copy_by_block(tile, rows, 512);                          \
    uint4 own = words[threadIdx.x];                          \
    __syncthreads();                                         \
    PTX(text ";"                                             \
        : "+r"(own.x), "+r"(own.y), "+r"(own.z), "+r"(own.w) \
        : "r"(shared_address(tile + 16 * threadIdx.x)));     \
    __syncthreads();                                         \
    words[threadIdx.x] = own;                                \
    copy_by_block(rows, tile, 512);                          \
  }

ROW_MOVE(load_one_square, "ldmatrix.sync.aligned.m16n16.x1.trans.shared.b8 {%0, %1}, [%4]")
ROW_MOVE(load_two_squares, "ldmatrix.sync.aligned.m16n16.x2.trans.shared.b8 {%0, %1, %2, %3}, [%4]")
ROW_MOVE(load_squares_of_six,
         "ldmatrix.sync.aligned.m16n16.x2.trans.shared.b8x16.b6x16_p32 {%0, %1, %2, %3}, [%4]")
ROW_MOVE(load_rows_of_six, "ldmatrix.sync.aligned.m8n16.x4.shared.b8x16.b6x16_p32 {%0, %1, %2, %3}, [%4]")
ROW_MOVE(load_rows_of_four, "ldmatrix.sync.aligned.m8n16.x2.shared.b8x16.b4x16_p64 {%0, %1}, [%4]")
ROW_MOVE(store_one, "stmatrix.sync.aligned.m16n8.x1.trans.shared.b8 [%4], {%0}")
ROW_MOVE(store_four, "stmatrix.sync.aligned.m16n8.x4.trans.shared.b8 [%4], {%0, %1, %2, %3}")

using RowMove = void (*)(u8*, uint4*);

static void expect_move(RowMove kernel, const Bytes& rows_after, const Bytes& words_after) {
  const DeviceArray<u8> rows(noise<u8>(512, 1)), words(noise<u8>(512, 2));
  kernel<<<1, 32>>>(rows, reinterpret_cast<uint4*>(static_cast<u8*>(words)));
  EXPECT(rows.holds(rows_after, "the rows") && words.holds(words_after, "the registers"));
}

static void expect_load(RowMove kernel, u32 registers, u32 bits, bool is_square) {
  const Bytes rows = noise<u8>(512, 1);
  Bytes words = noise<u8>(512, 2);
  for (u32 i = 0; i < 512; ++i) {
    const u32 lane = i / 16, word = i / 4 % 4, along = lane % 4 * 4 + i % 4;
    const u32 row = is_square ? word / 2 * 16 + along : word * 8 + lane / 4;
    const u32 column = is_square ? word % 2 * 8 + lane / 4 : along;
    if (word < registers) words[i] = bits_at(rows, 128 * row + bits * column, bits);
  }
  expect_move(kernel, rows, words);
}

static void expect_store(RowMove kernel, u32 registers) {
  Bytes rows = noise<u8>(512, 1);
  const Bytes words = noise<u8>(512, 2);
  for (u32 i = 0; i < 512; ++i) {
    const u32 lane = i / 16, word = i / 4 % 4;
    if (word < registers) rows[16 * (word * 8 + lane % 4 * 2 + i % 2) + lane / 4 + i / 2 % 2 * 8] = words[i];
  }
  expect_move(kernel, rows, words);
}

static void matrices_of_bytes() {
  expect_load(load_one_square, 2, 8, true);
  expect_load(load_two_squares, 4, 8, true);
  expect_load(load_squares_of_six, 4, 6, true);
  expect_load(load_rows_of_six, 4, 6, false);
  expect_load(load_rows_of_four, 2, 4, false);
  expect_store(store_one, 1);
  expect_store(store_four, 4);
}

// A box at the first of `rows`, or else those four.
struct Place {
  int column;
  int4 rows;
  bool has_four_rows = false;
};

// Bytes from `kept` on in each 16 are padding, and come out as zeros.
__global__ void load(const __grid_constant__ CUtensorMap map, Place place, u32 bytes, u32 kept, u8* out) {
  __shared__ alignas(1024) u8 tile[kTileBytes];
  __shared__ Mbarrier full;
  mark_untouched(tile, kTileBytes);
  full.init(1);
  full.arrive_expecting(bytes);
  if (place.has_four_rows) {
    gather(tile, map, place.column, place.rows, full);
  } else {
    PTX("cp.async.bulk.tensor.2d.shared::cta.global.mbarrier::complete_tx::bytes [%0], [%1, {%2, %3}], "
        "[%4];" ::"r"(shared_address(tile)),
        "l"(&map), "r"(place.column), "r"(place.rows.x), "r"(full.address()));
  }
  full.wait(0);
  for (u32 i = 0; i < kTileBytes; ++i) out[i] = i % 16 < kept ? tile[i] : 0;
}

__global__ void store(const __grid_constant__ CUtensorMap map, Place place, const u8* in) {
  __shared__ alignas(1024) u8 tile[kTileBytes];
  copy_by_block(tile, in, kTileBytes);
  if (place.has_four_rows) {
    PTX("cp.async.bulk.tensor.2d.global.shared::cta.tile::scatter4.bulk_group [%0, {%2, %3, %4, %5, %6}], "
        "[%1];" ::"l"(&map),
        "r"(shared_address(tile)), "r"(place.column), "r"(place.rows.x), "r"(place.rows.y), "r"(place.rows.z),
        "r"(place.rows.w));
  } else {
    PTX("cp.async.bulk.tensor.2d.global.shared::cta.bulk_group [%0, {%2, %3}], [%1];" ::"l"(&map),
        "r"(shared_address(tile)), "r"(place.column), "r"(place.rows.x));
  }
  finish_bulk_stores();
}

// The tables of the ISA's "Swizzling Modes": for each line of 128 bytes, what its first chunk changes places
// with.
static u32 swizzled(u32 offset, CUtensorMapSwizzle swizzle) {
  const u32 line = offset / 128;
  constexpr u32 kByPairs[] = {0, 2, 4, 6}, kByFours[] = {0, 4};
  if (swizzle == CU_TENSOR_MAP_SWIZZLE_128B) return offset ^ 16 * (line % 8);
  if (swizzle == CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B) return offset ^ 16 * kByPairs[line % 4];
  if (swizzle == CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B)
    return offset ^ 16 * kByPairs[line % 4] ^ 8 * (line % 2);
  return swizzle == CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B ? offset ^ 16 * kByFours[line % 2] : offset;
}

// A copy whose rows take 128 bytes of shared memory.
struct Copy {
  Matrix matrix;
  Place place;
  CUtensorMapSwizzle swizzle;

  bool is_padded() const { return matrix.type >= CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B; }
  u32 rows() const { return place.has_four_rows ? 4 : kTileBytes / 128; }
  u32 columns() const { return is_padded() ? 128 : 1024 / matrix.bits; }
  CUtensorMap map_of(u8* tensor) const {
    return matrix.map_of(tensor, columns(), place.has_four_rows ? 1 : rows(), swizzle);
  }

  // Calls `visit` for each bit of the box with its places in the tile and in the tensor, or -1 if it is
  // outside.
  template <typename Visit>
  void for_each_bit(bool is_load, Visit visit) const {
    const int four[] = {place.rows.x, place.rows.y, place.rows.z, place.rows.w};
    for (u32 i = 0; i < rows() * columns() * matrix.bits; ++i) {
      const u32 bit = i % matrix.bits, x = i / matrix.bits % columns(), y = i / matrix.bits / columns();
      const u32 column = place.column + x, row = place.has_four_rows ? four[y] : four[0] + y;
      const u32 in_row = !is_padded() ? x * matrix.bits
                         : is_load    ? x / 16 * 128 + x % 16 * matrix.bits
                                      : 8 * x;
      const bool is_inside = column < matrix.columns && row < matrix.rows;
      visit(8 * swizzled(128 * y + (in_row + bit) / 8, swizzle) + (in_row + bit) % 8,
            is_inside ? int((row * matrix.columns + column) * matrix.bits + bit) : -1);
    }
  }
};

static void set_bit(Bytes& bytes, u32 position, u32 value) {
  bytes.at(position / 8) = (bytes.at(position / 8) & ~(1 << position % 8)) | value << position % 8;
}

static void expect_load(const Copy& copy) {
  const Bytes values = noise<u8>(copy.matrix.row_bytes() * copy.matrix.rows);
  const u32 kept = copy.is_padded() ? 2 * copy.matrix.bits : 16;
  Bytes expected(kTileBytes);
  for (u32 i = 0; i < kTileBytes; ++i) expected[i] = i % 16 < kept ? kUntouched : 0;
  copy.for_each_bit(true, [&](u32 in_tile, int in_tensor) {
    set_bit(expected, in_tile, in_tensor < 0 ? 0 : bits_at(values, in_tensor, 1));
  });
  const DeviceArray<u8> tensor(values), tile(kTileBytes);
  load<<<1, 1>>>(copy.map_of(tensor), copy.place, copy.rows() * copy.columns() * copy.matrix.bits / 8, kept,
                 tile);
  EXPECT(tile.holds(expected, "the tile"));
}

static void expect_store(const Copy& copy) {
  const Bytes values = noise<u8>(kTileBytes);
  Bytes expected(copy.matrix.row_bytes() * copy.matrix.rows, kUntouched);
  const DeviceArray<u8> tensor(expected), tile(values);
  copy.for_each_bit(false, [&](u32 in_tile, int in_tensor) {
    if (in_tensor >= 0) set_bit(expected, in_tensor, bits_at(values, in_tile, 1));
  });
  store<<<1, 1>>>(copy.map_of(tensor), copy.place, tile);
  EXPECT(tensor.holds(expected, "the tensor"));
}

constexpr Matrix kHalves{CU_TENSOR_MAP_DATA_TYPE_FLOAT16, 16, 96, 20};
constexpr CUtensorMapSwizzle kPlainOrSwizzled[] = {CU_TENSOR_MAP_SWIZZLE_NONE, CU_TENSOR_MAP_SWIZZLE_128B,
                                                   CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B};

static void four_rows() {
  for (const CUtensorMapSwizzle swizzle : kPlainOrSwizzled) {
    expect_load({kHalves, {8, {7, 2, 19, 2}, true}, swizzle});
    expect_load({kHalves, {-16, {-1, 3, 20, 0}, true}, swizzle});
    expect_store({kHalves, {8, {7, 2, 19, 3}, true}, swizzle});
    expect_store({kHalves, {48, {0, 25, 5, 4}, true}, swizzle});
  }
}

static void wider_atoms() {
  for (const CUtensorMapSwizzle swizzle :
       {CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B, CU_TENSOR_MAP_SWIZZLE_128B_ATOM_32B_FLIP_8B,
        CU_TENSOR_MAP_SWIZZLE_128B_ATOM_64B}) {
    expect_load({kHalves, {40, {6}}, swizzle});
    expect_store({kHalves, {40, {6}}, swizzle});
  }
}

static void packed_elements() {
  constexpr Matrix kFours{CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN8B, 4, 320, 20};
  constexpr Matrix kPaddedFours{CU_TENSOR_MAP_DATA_TYPE_16U4_ALIGN16B, 4, 256, 20};
  constexpr Matrix kPaddedSixes{CU_TENSOR_MAP_DATA_TYPE_16U6_ALIGN16B, 6, 256, 20};
  for (const CUtensorMapSwizzle swizzle : kPlainOrSwizzled) {
    for (const int column : {-128, 0, 128, 256}) {
      for (const Matrix& matrix : {kFours, kPaddedFours, kPaddedSixes})
        expect_load({matrix, {column, {7}}, swizzle});
    }
    for (const Matrix& matrix : {kFours, kPaddedSixes}) expect_store({matrix, {128, {7}}, swizzle});
  }
}

int main(int argc, char** argv) {
  return run_scenario(
      argc, argv,
      {SCENARIO(long_vectors), SCENARIO(bulk_zeros), SCENARIO(masked_stores), SCENARIO(matrices_of_bytes),
       SCENARIO(four_rows), SCENARIO(wider_atoms), SCENARIO(packed_elements)});
}
