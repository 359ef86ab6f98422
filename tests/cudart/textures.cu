// Texture and surface objects. Texel i of each float array holds i, unless a scenario says otherwise.
#include <cmath>
#include <numeric>
#include <vector>

#include "scenario.h"

__managed__ float4 result;

template <typename Read>
__global__ void run(Read read) {
  result = read();
}

template <typename Read>
static float4 on_device(Read read) {
  run<<<1, 1>>>(read);
  EXPECT_OK(cudaDeviceSynchronize());
  return result;
}

static bool is(float4 actual, float4 expected) {
  constexpr float kTolerance = 1e-6f;
  const auto near = [&](float a, float b) { return std::fabs(a - b) <= kTolerance; };
  if (near(actual.x, expected.x) && near(actual.y, expected.y) && near(actual.z, expected.z) &&
      near(actual.w, expected.w))
    return true;
  std::fprintf(stderr, "got %g %g %g %g\n", actual.x, actual.y, actual.z, actual.w);
  return false;
}

template <typename Texel>
static void upload(cudaArray_t array, std::vector<Texel> texels, cudaExtent extent) {
  cudaMemcpy3DParms copy{};
  copy.extent = {extent.width, std::max<size_t>(extent.height, 1), std::max<size_t>(extent.depth, 1)};
  copy.srcPtr = {texels.data(), extent.width * sizeof(Texel), extent.width, copy.extent.height};
  copy.dstArray = array;
  copy.kind = cudaMemcpyHostToDevice;
  EXPECT_OK(cudaMemcpy3D(&copy));
}

template <typename Texel>
static cudaResourceDesc array_of(std::vector<Texel> texels, cudaExtent extent, unsigned flags = 0,
                                 cudaChannelFormatDesc format = cudaCreateChannelDesc<Texel>()) {
  cudaResourceDesc resource{};
  EXPECT_OK(cudaMalloc3DArray(&resource.res.array.array, &format, extent, flags));
  upload(resource.res.array.array, texels, extent);
  return resource;
}

static cudaResourceDesc counting(cudaExtent extent, unsigned flags = 0) {
  std::vector<float> texels(64);
  std::iota(texels.begin(), texels.end(), 0.f);
  return array_of(texels, extent, flags);
}

static cudaTextureDesc sampling(cudaTextureFilterMode filter,
                                cudaTextureAddressMode edge = cudaAddressModeClamp,
                                bool has_unit_coordinates = false) {
  cudaTextureDesc description{};
  for (cudaTextureAddressMode& mode : description.addressMode) mode = edge;
  description.filterMode = filter;
  description.normalizedCoords = has_unit_coordinates;
  description.borderColor[0] = -1;
  return description;
}

static cudaTextureObject_t texture_of(cudaResourceDesc resource, cudaTextureDesc description = {}) {
  cudaTextureObject_t texture = 0;
  EXPECT_OK(cudaCreateTextureObject(&texture, &resource, &description, nullptr));
  return texture;
}

static float4 at_edges(cudaTextureAddressMode edge) {
  const auto t = texture_of(counting({4, 0, 0}), sampling(cudaFilterModePoint, edge, true));
  return on_device([=] __device__() {
    return float4{tex1D<float>(t, -0.3f), tex1D<float>(t, 0.6f), tex1D<float>(t, 1.1f),
                  tex1D<float>(t, 2.3f)};
  });
}

static void edges() {
  EXPECT(is(at_edges(cudaAddressModeWrap), {2, 2, 0, 1}));
  EXPECT(is(at_edges(cudaAddressModeClamp), {0, 2, 3, 3}));
  EXPECT(is(at_edges(cudaAddressModeMirror), {1, 2, 3, 1}));
  EXPECT(is(at_edges(cudaAddressModeBorder), {-1, 2, -1, -1}));
}

static void blending() {
  const auto line = texture_of(counting({4, 0, 0}), sampling(cudaFilterModeLinear));
  const auto plane = texture_of(counting({4, 4, 0}), sampling(cudaFilterModeLinear));
  const auto volume = texture_of(counting({4, 4, 4}), sampling(cudaFilterModeLinear));
  const float4 blends = on_device([=] __device__() {
    return float4{tex1D<float>(line, 1.8f), tex1D<float>(line, 3.9f), tex2D<float>(plane, 1.f, 2.25f),
                  tex3D<float>(volume, 1.f, 1.f, 1.75f)};
  });
  EXPECT(is(blends, {1 + 77 / 256.f, 3, 7.5f, 22.5f}));
}

static void layers_and_faces() {
  const auto lines = texture_of(counting({4, 0, 3}, cudaArrayLayered));
  const auto planes = texture_of(counting({4, 2, 3}, cudaArrayLayered));
  const auto cube = texture_of(counting({2, 2, 6}, cudaArrayCubemap),
                               sampling(cudaFilterModePoint, cudaAddressModeClamp, true));
  const auto cubes = texture_of(counting({2, 2, 12}, cudaArrayCubemap | cudaArrayLayered),
                                sampling(cudaFilterModePoint, cudaAddressModeClamp, true));
  const float4 layers = on_device([=] __device__() {
    return float4{tex1DLayered<float>(lines, 1.5f, 2), tex2DLayered<float>(planes, 3.5f, 1.5f, 1),
                  texCubemapLayered<float>(cubes, .5f, .5f, 1.f, 1), texCubemap<float>(cube, .5f, .5f, -1.f)};
  });
  EXPECT(is(layers, {9, 15, 41, 20}));
  const float4 faces = on_device([=] __device__() {
    return float4{texCubemap<float>(cube, 1.f, .5f, .5f), texCubemap<float>(cube, -1.f, .5f, .5f),
                  texCubemap<float>(cube, .5f, 1.f, .5f), texCubemap<float>(cube, .5f, -1.f, .5f)};
  });
  EXPECT(is(faces, {0, 5, 11, 13}));
}

static void formats() {
  cudaTextureDesc scaled{};
  scaled.readMode = cudaReadModeNormalizedFloat;
  const auto bytes = texture_of(array_of<uchar4>({{0, 51, 102, 255}}, {1, 0, 0}), scaled);
  const auto signs = texture_of(array_of<char2>({{-128, 127}}, {1, 0, 0}), scaled);
  const auto shorts = texture_of(array_of<short>({-300}, {1, 0, 0}));
  const auto halves =
      texture_of(array_of<unsigned short>({0xC100}, {1, 0, 0}, 0, cudaCreateChannelDescHalf()));
  EXPECT(is(on_device([=] __device__() { return tex1D<float4>(bytes, 0); }), {0, .2f, .4f, 1}));
  const float4 others = on_device([=] __device__() {
    const float2 pair = tex1D<float2>(signs, 0);
    return float4{pair.x, pair.y, static_cast<float>(tex1D<short>(shorts, 0)), tex1D<float>(halves, 0)};
  });
  EXPECT(is(others, {-1, 1, -300, -2.5f}));

  const cudaResourceDesc floats = counting({4, 0, 0});
  const cudaResourceDesc integers = array_of<int>({1}, {1, 0, 0});
  const cudaTextureDesc blended = sampling(cudaFilterModeLinear);
  cudaTextureObject_t texture;
  EXPECT(cudaCreateTextureObject(&texture, &floats, &scaled, nullptr) == cudaErrorInvalidNormSetting);
  EXPECT(cudaCreateTextureObject(&texture, &integers, &blended, nullptr) == cudaErrorInvalidFilterSetting);
}

static void ordinary_memory() {
  const float values[] = {1, 2, 3, 4, 5, 6};
  cudaResourceDesc rows{}, buffer{};
  rows.resType = cudaResourceTypePitch2D;
  auto& picture = rows.res.pitch2D = {nullptr, cudaCreateChannelDesc<float>(), 3, 2, 0};
  EXPECT_OK(cudaMallocPitch(&picture.devPtr, &picture.pitchInBytes, 12, 2));
  EXPECT_OK(cudaMemcpy2D(picture.devPtr, picture.pitchInBytes, values, 12, 12, 2, cudaMemcpyDefault));
  buffer.resType = cudaResourceTypeLinear;
  buffer.res.linear = {picture.devPtr, picture.desc, 12};
  const auto plane = texture_of(rows), line = texture_of(buffer);
  const float4 texels = on_device([=] __device__() {
    return float4{tex2D<float>(plane, 1.5f, 1.5f), tex2D<float>(plane, 9.f, 0.f), tex1Dfetch<float>(line, 1),
                  tex1Dfetch<float>(line, 3)};
  });
  EXPECT(is(texels, {5, 3, 2, 0}));
  EXPECT_OK(cudaDestroyTextureObject(plane));
}

static void gathering() {
  const auto t = texture_of(counting({4, 4, 0}, cudaArrayTextureGather));
  EXPECT(is(on_device([=] __device__() { return tex2Dgather<float4>(t, 2.f, 1.f); }), {5, 6, 2, 1}));
}

#define QUERY(instruction, object)                                  \
  [=] {                                                             \
    unsigned answer;                                                \
    asm(instruction ".b32 %0, [%1];" : "=r"(answer) : "l"(object)); \
    return static_cast<float>(answer);                              \
  }()

static void sizes() {
  const cudaResourceDesc resource = counting({8, 4, 2}, cudaArraySurfaceLoadStore);
  const auto t = texture_of(resource);
  cudaSurfaceObject_t s;
  EXPECT_OK(cudaCreateSurfaceObject(&s, &resource));
  const float4 of_texture = on_device([=] __device__() {
    return float4{QUERY("txq.width", t), QUERY("txq.height", t), QUERY("txq.depth", t)};
  });
  const float4 of_surface = on_device([=] __device__() {
    return float4{QUERY("suq.width", s), QUERY("suq.height", s), QUERY("suq.depth", s)};
  });
  EXPECT(is(of_texture, {8, 4, 2, 0}) && is(of_surface, {8, 4, 2, 0}));
}

static void mipmaps() {
  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeMipmappedArray;
  EXPECT_OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &format, {4, 4, 0}, 3));
  for (unsigned level = 0; level < 3; ++level) {
    cudaArray_t array;
    cudaExtent extent;
    EXPECT_OK(cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level));
    EXPECT_OK(cudaArrayGetInfo(nullptr, &extent, nullptr, array));
    EXPECT(extent.width == 4u >> level);
    upload(array, std::vector(16, 10.f * level), extent);
  }
  cudaTextureDesc description = sampling(cudaFilterModePoint, cudaAddressModeClamp, true);
  description.maxMipmapLevelClamp = 2;
  const auto nearest = texture_of(resource, description);
  description.mipmapFilterMode = cudaFilterModeLinear;
  const auto blended = texture_of(resource, description);
  const float4 levels = on_device([=] __device__() {
    return float4{tex2DLod<float>(nearest, .5f, .5f, .4f), tex2DLod<float>(nearest, .5f, .5f, .6f),
                  tex2DLod<float>(blended, .5f, .5f, 1.5f), tex2DLod<float>(blended, .5f, .5f, 7.f)};
  });
  EXPECT(is(levels, {0, 10, 15, 20}));
  const float4 shape = on_device([=] __device__() {
    unsigned width;
    asm("txq.level.width.b32 %0, [%1], 1;" : "=r"(width) : "l"(nearest));
    return float4{static_cast<float>(width)};
  });
  EXPECT(is(shape, {2, 0, 0, 0}));
  EXPECT_OK(cudaFreeMipmappedArray(resource.res.mipmap.mipmap));
}

static void surfaces() {
  const cudaResourceDesc resource = counting({4, 4, 0}, cudaArraySurfaceLoadStore);
  cudaSurfaceObject_t s;
  EXPECT_OK(cudaCreateSurfaceObject(&s, &resource));
  const float4 texels = on_device([=] __device__() {
    surf2Dwrite(-7.f, s, 4, 2);
    surf2Dwrite(-8.f, s, 16, 2, cudaBoundaryModeZero);
    return float4{surf2Dread<float>(s, 8, 1), surf2Dread<float>(s, 40, 9, cudaBoundaryModeClamp),
                  surf2Dread<float>(s, 4, -1, cudaBoundaryModeZero), surf2Dread<float>(s, 0, 3)};
  });
  EXPECT(is(texels, {6, 15, 0, 12}));
  float row[2];
  EXPECT_OK(cudaMemcpy2DFromArray(row, sizeof row, resource.res.array.array, 4, 2, sizeof row, 1,
                                  cudaMemcpyDeviceToHost));
  EXPECT(row[0] == -7 && row[1] == 10);
  EXPECT_OK(cudaDestroySurfaceObject(s));
  EXPECT_OK(cudaFreeArray(resource.res.array.array));
}

#define REDUCE(form, x, value) \
  asm volatile("sured.b." form " [%0, {%1, %2}], %3;" : : "l"(s), "r"(x), "r"(0), "r"(value) : "memory")

__global__ void reduce_into(cudaSurfaceObject_t s) {
  const int t = threadIdx.x;
  REDUCE("add.2d.u32.trap", 0, t);
  REDUCE("min.2d.s32.trap", 4, -t);
  REDUCE("max.2d.u32.trap", 8, t);
  REDUCE("and.2d.b32.trap", 12, ~(t & 5));
  REDUCE("or.2d.b32.clamp", 400, t & 6);
  REDUCE("add.2d.u32.zero", 400, 1);
}

static void surface_reductions() {
  const cudaResourceDesc resource = array_of<int>({1, 1, 1, 15, 1}, {5, 1, 0}, cudaArraySurfaceLoadStore);
  cudaSurfaceObject_t s;
  EXPECT_OK(cudaCreateSurfaceObject(&s, &resource));
  reduce_into<<<2, 40>>>(s);
  std::vector<int> row(5);
  EXPECT_OK(
      cudaMemcpy2DFromArray(row.data(), 20, resource.res.array.array, 0, 0, 20, 1, cudaMemcpyDeviceToHost));
  EXPECT(row == std::vector{1 + 39 * 40, -39, 39, 10, 7});
}

int main(int argc, char** argv) {
  return run_scenario(argc, argv,
                      {SCENARIO(edges), SCENARIO(blending), SCENARIO(layers_and_faces), SCENARIO(formats),
                       SCENARIO(ordinary_memory), SCENARIO(gathering), SCENARIO(sizes), SCENARIO(mipmaps),
                       SCENARIO(surfaces), SCENARIO(surface_reductions)});
}
