// Faults with the instructions of sm_120a. See faults.cuh.
#include "../blackwell/launch_control.cuh"
#include "../blackwell/maps.cuh"
#include "faults.cuh"

// Each has a block to spare for the first to cancel.
constexpr u32 kBlocks = 3;

__global__ void response_read_before_wait(bool repaired, u32*) {
  __shared__ Request request;
  request.answered.init(1);
  request.send();  // SITE
  if (repaired) request.answered.wait(0);
  dim3 block;
  keep(request.read(block));  // SITE
  request.answered.wait(0);
}

__global__ void response_replaced_without_fence(bool repaired, u32*) {
  __shared__ Request request;
  set_up(request.answered, 1);
  dim3 block;
  for (u32 phase = 0;; phase ^= 1) {
    if (threadIdx.x == 0) request.send();  // SITE
    request.answered.wait(phase);
    const bool is_cancelled = request.read(block);  // SITE
    if (repaired) fence_async();
    __syncthreads();
    if (!is_cancelled) return;
  }
}

__global__ void response_replaced_under_reader(bool repaired, u32*) {
  __shared__ Request request;
  set_up(request.answered, 1);
  if (threadIdx.x == 0) request.send();
  request.answered.wait(0);
  dim3 block;
  const bool is_cancelled = request.read(block);  // SITE
  fence_async();
  if (repaired) __syncthreads();
  if (threadIdx.x != 0 || !is_cancelled) return;
  request.send();  // SITE
  request.answered.wait(1);
}

__global__ void response_in_flight_at_exit(bool repaired, u32*) {
  __shared__ Request request;
  request.answered.init(1);
  request.send();  // SITE
  if (repaired) request.answered.wait(0);
}

__global__ void request_after_refusal(bool repaired, u32*) {
  __shared__ Request request;
  request.answered.init(1);
  dim3 block;
#pragma unroll 1
  for (u32 phase = 0; phase < 2; ++phase) {
    request.send();  // SITE
    request.answered.wait(phase);
    if (!request.read(block) && repaired) return;
    fence_async();
  }
}

__global__ void block_of_refusal_used(bool repaired, u32* data) {
  __shared__ Request request;
  request.answered.init(1);
  request.send();  // SITE
  request.answered.wait(0);
  dim3 block;
  const bool is_cancelled = request.read(block);
  if (is_cancelled || !repaired) data[block.x] = 1;  // SITE
}

__global__ void neighbouring_tiles_overlap(bool repaired, u32* data) {
  __shared__ Request request;
  request.answered.init(1);
  dim3 block = blockIdx;
  for (u32 phase = 0;; phase ^= 1) {
    request.send();
    data[repaired || block.x < 2 ? block.x : block.x - 1] = block.x;  // SITE
    request.answered.wait(phase);
    if (!request.read(block)) return;
    fence_async();
  }
}

static __device__ void store_32_bytes(u32* to) {
  PTX("st.global.v8.b32 [%0], {%1, %1, %1, %1, %1, %1, %1, %1};" ::"l"(to), "r"(blockIdx.x));
}

__global__ void long_store_misaligned(bool repaired, u32* data) {
  store_32_bytes(data + (repaired ? 8 : 4));  // SITE
}

__global__ void end_of_long_store_read(bool repaired, u32* data) {
  if (blockIdx.x == 0) store_32_bytes(data);          // SITE
  if (blockIdx.x == 1) keep(data[repaired ? 8 : 7]);  // SITE
}

static __device__ void zero_in_bulk(void* to, u64 bytes) {
  PTX("st.bulk.shared::cta [%0], %1, 0;" ::"r"(shared_address(to)), "l"(bytes));
}

__global__ void bulk_zeros_read_early(bool repaired, u32*) {
  __shared__ alignas(8) u32 tile[kWords];
  fill(tile);
  if (threadIdx.x == 0) zero_in_bulk(tile, kBytes);  // SITE
  if (repaired) __syncthreads();
  if (threadIdx.x == 32) keep(tile[kWords - 1]);  // SITE
}

__global__ void bulk_zeros_of_odd_size(bool repaired, u32*) {
  __shared__ alignas(8) u32 tile[kWords];
  zero_in_bulk(tile + 2, repaired ? 16 : 12);  // SITE
}

static __device__ void discard(u32* line) { PTX("discard.global.L2 [%0], 128;" ::"l"(line)); }

__global__ void discarded_line_used(bool repaired, u32* data) {
  discard(data);                                                  // SITE
  keep(data[data[repaired ? kWords : kWords - 1] % 2 + kWords]);  // SITE
}

__global__ void line_discarded_under_writer(bool repaired, u32* data) {
  if (threadIdx.x == 0) data[kWords - 1] = 1;  // SITE
  if (repaired) __syncthreads();
  if (threadIdx.x == 32) discard(data);  // SITE
}

// The host makes these of the data.
struct Maps {
  CUtensorMap one_row;
  CUtensorMap four_rows;
  CUtensorMap pixels;
};

static __device__ Maps maps;

__global__ void gathered_row_written(bool repaired, u32* data) {
  __shared__ alignas(128) u32 tile[4 * kWords];
  __shared__ Mbarrier full;
  full.init(1);
  full.arrive_expecting(sizeof tile);
  gather(tile, maps.one_row, 0, {9, 2, 5, 7}, full);  // SITE
  data[(repaired ? 6 : 7) * kWords] = 0;              // SITE
  full.wait(0);
}

__global__ void gather_with_tall_box(bool repaired, u32*) {
  __shared__ alignas(128) u32 tile[4 * kWords];
  __shared__ Mbarrier full;
  full.init(1);
  full.arrive_expecting(sizeof tile);
  gather(tile, repaired ? maps.one_row : maps.four_rows, 0, {9, 2, 5, 7}, full);  // SITE
  if (repaired) full.wait(0);
}

static __device__ void load_pixels(void* to, const CUtensorMap& map, int start, Mbarrier& full) {
  PTX("cp.async.bulk.tensor.3d.shared::cta.global.im2col.mbarrier::complete_tx::bytes"
      " [%0], [%1, {0, %2, 0}], [%3], {%4};" ::"r"(shared_address(to)),
      "l"(&map), "r"(start), "r"(full.address()), "h"(u16{0}));
}

__global__ void pixels_start_outside_box(bool repaired, u32*) {
  __shared__ alignas(128) u32 tile[4 * kWords];
  __shared__ Mbarrier full;
  full.init(1);
  full.arrive_expecting(sizeof tile);
  load_pixels(tile, maps.pixels, repaired ? -1 : -2, full);  // SITE
  if (repaired) full.wait(0);
}

__global__ void pixels_through_tiled_map(bool repaired, u32*) {
  __shared__ alignas(128) u32 tile[4 * kWords];
  __shared__ Mbarrier full;
  full.init(1);
  full.arrive_expecting(sizeof tile);
  load_pixels(tile, repaired ? maps.pixels : maps.four_rows, 0, full);  // SITE
  if (repaired) full.wait(0);
}

constexpr u32 kOnes = 0x3c003c00;

// Returns whether the product is positive.
static __device__ bool multiply_sparse(u32 a, u32 metadata) {
  return PREDICATE(
      ".reg .b32 d<2>; mma.sp::ordered_metadata.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16"
      " {d0, d1}, {%1, %1}, {%2, %2}, {%2, %2}, %3, 1; setp.gt.s32 p, d0, 0",
      "r"(a), "r"(kOnes), "r"(metadata));
}

__global__ void metadata_out_of_order(bool repaired, u32*) {
  keep(multiply_sparse(kOnes, threadIdx.x == 5 && !repaired ? 0x44444144 : 0x44444444));  // SITE
}

// Outside the matrix, the values are zeros too.
__global__ void metadata_left_zero(bool repaired, u32*) {
  keep(multiply_sparse(repaired ? 0 : kOnes, 0));  // SITE
}

// Only the lanes that the selector picks need any.
__global__ void metadata_from_wrong_lanes(bool repaired, u32* data) {
  __shared__ volatile u32 metadata[32];
  if (threadIdx.x % 4 == (repaired ? 1 : 0)) metadata[threadIdx.x] = 0x44444444;
  const u32 own = metadata[threadIdx.x];            // SITE
  keep(data[multiply_sparse(kOnes, own) ? 1 : 0]);  // SITE
}

static __device__ bool multiply_scaled(u32 scales, u16 byte) {
  return PREDICATE(
      ".reg .b32 d<4>; mma.sync.aligned.m16n8k64.row.col.kind::mxf4.block_scale.f32.e2m1.e2m1.f32.ue8m0"
      " {d0, d1, d2, d3}, {%1, %1, %1, %1}, {%1, %1}, {%1, %1, %1, %1}, %2, {%3, 0}, %2, {0, 0};"
      "setp.gt.s32 p, d0, 0",
      "r"(0x22222222), "r"(scales), "h"(byte));
}

__global__ void scales_start_at_odd_byte(bool repaired, u32*) {
  keep(multiply_scaled(0x7f7f7f7f, repaired ? 2 : 1));  // SITE
}

__global__ void unwritten_scales_selected(bool repaired, u32* data) {
  __shared__ volatile u32 scales[32];
  reinterpret_cast<volatile u16*>(scales)[2 * threadIdx.x] = 0x7f7f;
  const u32 own = scales[threadIdx.x];                         // SITE
  keep(data[multiply_scaled(own, repaired ? 0 : 2) ? 1 : 0]);  // SITE
}

template <auto kernel>
static void launch_with_maps(bool repaired) {
  const DeviceArray<u32> data(noise<u32>(kDataWords));
  constexpr Matrix kMatrix{CU_TENSOR_MAP_DATA_TYPE_UINT32, 32, kWords, kDataWords / kWords};
  Maps made{kMatrix.map_of(data, kWords, 1), kMatrix.map_of(data, kWords, 4)};
  const cuuint64_t sizes[] = {kWords, 8, 4}, strides[] = {kBytes, 8 * kBytes};
  const u32 steps[] = {1, 1, 1};
  const int corner = -1;
  EXPECT(cuTensorMapEncodeIm2col(&made.pixels, kMatrix.type, 3, data, sizes, strides, &corner, &corner,
                                 kWords, 4, steps, {}, {}, {}, {}) == CUDA_SUCCESS);
  EXPECT_OK(cudaMemcpyToSymbol(maps, &made, sizeof made));
  kernel<<<1, 1>>>(repaired, data);
  cudaDeviceSynchronize();
}

#define FAULT_WITH_MAPS(kernel) \
  Fault { #kernel, launch_with_maps < kernel> }

int main(int argc, char** argv) {
  return run_fault(argc, argv,
                   {FAULT(response_read_before_wait, kBlocks, 1),
                    FAULT(response_replaced_without_fence, kBlocks, 64),
                    FAULT(response_replaced_under_reader, kBlocks, 64),
                    FAULT(response_in_flight_at_exit, kBlocks, 1),
                    FAULT(request_after_refusal, 1, 1),
                    FAULT(block_of_refusal_used, 1, 1),
                    FAULT(neighbouring_tiles_overlap, kBlocks, 1),
                    FAULT(long_store_misaligned, 1, 1),
                    FAULT(end_of_long_store_read, 2, 1),
                    FAULT(bulk_zeros_read_early, 1, 64),
                    FAULT(bulk_zeros_of_odd_size, 1, 1),
                    FAULT(discarded_line_used, 1, 1),
                    FAULT(line_discarded_under_writer, 1, 64),
                    FAULT_WITH_MAPS(gathered_row_written),
                    FAULT_WITH_MAPS(gather_with_tall_box),
                    FAULT_WITH_MAPS(pixels_start_outside_box),
                    FAULT_WITH_MAPS(pixels_through_tiled_map),
                    FAULT(metadata_out_of_order, 1, 32),
                    FAULT(metadata_left_zero, 1, 32),
                    FAULT(metadata_from_wrong_lanes, 1, 32),
                    FAULT(scales_start_at_odd_byte, 1, 32),
                    FAULT(unwritten_scales_selected, 1, 32)});
}
