// Gravity between all pairs of bodies, in double precision, with the sources staged in shared memory.
// Every operation is correctly rounded, so the host gets the same bits. `scale` multiplies the passes.
#include <cmath>

#include "workload.h"

constexpr int kBodies = 4096, kThreads = 128;
constexpr double kSoftening = 1.0 / 64;

struct Body {
  double x, y, z, mass;
};

struct Pull {
  double x, y, z;
};

__host__ __device__ inline void attract(Pull& pull, const Body& body, const Body& source, double softening) {
  const double dx = source.x - body.x, dy = source.y - body.y, dz = source.z - body.z;
  const double square = fma(dx, dx, fma(dy, dy, fma(dz, dz, softening)));
  const double strength = source.mass / (square * sqrt(square));
  pull = {fma(dx, strength, pull.x), fma(dy, strength, pull.y), fma(dz, strength, pull.z)};
}

__global__ void __launch_bounds__(kThreads) gravity(const Body* bodies, double softening, Pull* pulls) {
  __shared__ Body sources[kThreads];
  const int index = blockIdx.x * kThreads + threadIdx.x;
  const Body body = bodies[index];
  Pull pull{};
  for (int first = 0; first < kBodies; first += kThreads) {
    sources[threadIdx.x] = bodies[first + threadIdx.x];
    __syncthreads();
    for (const Body& source : sources) attract(pull, body, source, softening);
    __syncthreads();
  }
  pulls[index] = pull;
}

int main(int argc, char** argv) {
  const int passes = wl::parse_scale(argc, argv);
  wl::Rng rng(11);
  const auto coordinate = [&] { return rng.between(-4096, 4096) / 512.0; };
  std::vector<Body> bodies(kBodies);
  for (Body& body : bodies) body = {coordinate(), coordinate(), coordinate(), rng.between(1, 64) / 8.0};
  wl::DeviceArray<Body> d_bodies(bodies);
  wl::DeviceArray<Pull> d_pulls(passes * kBodies);

  wl::KernelTimer timer;
  for (int pass = 0; pass < passes; ++pass) {
    gravity<<<kBodies / kThreads, kThreads>>>(d_bodies.get(), kSoftening * (pass + 1),
                                              d_pulls.get() + pass * kBodies);
    CUDA_CHECK(cudaGetLastError());
  }
  const double ms = timer.stop_ms();

  const std::vector<Pull> pulls = wl::download(d_pulls);
  bool ok = true;
  for (int sample = 0; sample < 256; ++sample) {
    const int index = rng.below(pulls.size());
    Pull expected{};
    for (const Body& source : bodies)
      attract(expected, bodies[index % kBodies], source, kSoftening * (index / kBodies + 1));
    ok &= pulls[index].x == expected.x && pulls[index].y == expected.y && pulls[index].z == expected.z;
  }
  return wl::report("nbody_double", ok, wl::fnv1a(pulls), ms);
}
