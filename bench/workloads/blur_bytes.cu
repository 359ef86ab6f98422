// A separable blur of an image of bytes, by way of 16-bit sums in shared memory, so that no access is as wide
// as a word. Each pass blurs the last one's output; `scale` multiplies the passes.
#include <algorithm>
#include <utility>

#include "workload.h"

constexpr int kSide = 1024, kPassesPerScale = 4;
constexpr int kTileX = 32, kTileY = 8;

__host__ __device__ inline int clamped(int at) { return at < 0 ? 0 : (at < kSide ? at : kSide - 1); }

__host__ __device__ inline uint16_t row_sum(const uint8_t* image, int x, int y) {
  const uint8_t* row = image + clamped(y) * kSide;
  return row[clamped(x - 1)] + 2 * row[x] + row[clamped(x + 1)];
}

__host__ __device__ inline uint8_t average(int above, int level, int below) {
  return (above + 2 * level + below + 8) / 16;
}

__global__ void __launch_bounds__(kTileX* kTileY) blur(const uint8_t* in, uint8_t* out) {
  __shared__ uint16_t sums[kTileY + 2][kTileX];
  const int tx = threadIdx.x, ty = threadIdx.y;
  const int x = blockIdx.x * kTileX + tx, top = blockIdx.y * kTileY;
  for (int row = ty; row < kTileY + 2; row += kTileY) sums[row][tx] = row_sum(in, x, top + row - 1);
  __syncthreads();
  out[(top + ty) * kSide + x] = average(sums[ty][tx], sums[ty + 1][tx], sums[ty + 2][tx]);
}

static std::vector<uint8_t> reference(std::vector<uint8_t> image, int passes) {
  std::vector<uint8_t> next(image.size());
  for (int pass = 0; pass < passes; ++pass) {
    for (int at = 0; at < kSide * kSide; ++at) {
      const auto sum = [&](int dy) { return row_sum(image.data(), at % kSide, at / kSide + dy); };
      next[at] = average(sum(-1), sum(0), sum(1));
    }
    image.swap(next);
  }
  return image;
}

int main(int argc, char** argv) {
  const int passes = kPassesPerScale * wl::parse_scale(argc, argv);
  wl::Rng rng(13);
  std::vector<uint8_t> image(kSide * kSide);
  for (uint8_t& pixel : image) pixel = rng.below(256);
  wl::DeviceArray<uint8_t> d_ping(image), d_pong(image.size());
  uint8_t *src = d_ping.get(), *dst = d_pong.get();

  wl::KernelTimer timer;
  for (int pass = 0; pass < passes; ++pass) {
    blur<<<dim3(kSide / kTileX, kSide / kTileY), dim3(kTileX, kTileY)>>>(src, dst);
    CUDA_CHECK(cudaGetLastError());
    std::swap(src, dst);
  }
  const double ms = timer.stop_ms();

  const std::vector<uint8_t> out = wl::download(src, image.size());
  return wl::report("blur_bytes", out == reference(image, passes), wl::fnv1a(out), ms);
}
