// Finds out which calls make the host wait, and prints a table. It runs on a GPU and under warpsan alike.
//
// A kernel keeps a stream busy for a fixed time while the call is made. If a query straight afterwards says
// "not ready", the call did not wait. A GPU may be done by luck, so there each question is put in several
// trials, with small and large sizes and with managed memory on either side. The answer is "yes" only if the
// work had ended in all of them.
//
// waits.tsv is from an H200 with driver 580 and CUDA 13.0. To record it again:
//   nvcc -arch=native waits.cu -lcuda -o waits && ./waits 4 > waits.tsv
#include <cuda.h>

#include <functional>
#include <string>
#include <vector>

#include "scenario.h"

#define EXPECT_DONE(...) EXPECT((__VA_ARGS__) == CUDA_SUCCESS)

constexpr size_t kSmall = 1 << 10;
constexpr size_t kLarge = 4 << 20;
constexpr size_t kRow = 256;

__device__ char variable[kLarge];

__global__ void keep_busy(long long cycles) {
  for (const long long start = clock64(); clock64() - start < cycles;) {}
}

using Action = std::function<void()>;

static int trials = 1;
static size_t size = kSmall;  // of this trial
static char* managed_memory;
static cudaStream_t own_stream, other_stream;
static cudaEvent_t busy_ended;

struct Probe {
  std::string name;
  cudaStream_t stream;  // that the call belongs to
  Action call;
  Action prepare = [] {};
};

static bool has_ended(cudaError_t status) {
  EXPECT(status == cudaSuccess || status == cudaErrorNotReady);
  return status == cudaSuccess;
}

// Whether the query succeeds each time that the call is made while `busy` has work.
static bool always_ends(const Probe& probe, cudaStream_t busy, long long cycles, int count,
                        const std::function<cudaError_t()>& query) {
  for (int trial = 0; trial < count; ++trial) {
    size = trial % 2 == 0 ? kSmall : kLarge;
    if (trial % 4 >= 2) std::memset(managed_memory, 0, 2 * kLarge);
    probe.prepare();
    EXPECT_OK(cudaDeviceSynchronize());
    keep_busy<<<1, 1, 0, busy>>>(cycles);
    EXPECT_OK(cudaEventRecord(busy_ended, busy));
    probe.call();
    const bool ended = has_ended(query());
    EXPECT_OK(cudaDeviceSynchronize());
    if (!ended) return false;
  }
  return true;
}

static void run(const Probe& probe) {
  constexpr long long kLong = 60'000'000;  // far longer than any of the calls takes by itself
  constexpr long long kShort = 2'000'000;
  // The first time, a call may load code, which waits for everything.
  probe.prepare();
  probe.call();
  EXPECT_OK(cudaDeviceSynchronize());
  const auto query_earlier = [] { return cudaEventQuery(busy_ended); };
  const auto query_own = [&] { return cudaStreamQuery(probe.stream); };
  const bool earlier = always_ends(probe, probe.stream, kLong, trials, query_earlier);
  const bool own = earlier && always_ends(probe, probe.stream, kShort, 1 + 20 * (trials - 1), query_own);
  const bool others = always_ends(probe, other_stream, kLong, trials, query_earlier);
  const auto word = [](bool answer) { return answer ? "yes" : "no"; };
  std::printf("%s\t%s\t%s\t%s\n", probe.name.c_str(), word(earlier), word(own), word(others));
}

// For a call that has no stream of its own.
static void run(
    const std::string& name, const Action& call, const Action& prepare = [] {}) {
  run({name, cudaStreamLegacy, call, prepare});
}

// Probes a call, and its form whose name ends in `Async`.
static void run_both(const std::string& name, const std::string& detail, const std::function<int()>& plain,
                     const std::function<int()>& in_stream) {
  run(name + " " + detail, [&] { EXPECT(plain() == 0); });
  run({name + "Async " + detail, own_stream, [&] { EXPECT(in_stream() == 0); }});
}

struct Buffers {
  std::string kind;
  char* source;
  char* target;
};

static std::vector<Buffers> make_buffers() {
  char *pinned, *device;
  auto* pageable = static_cast<char*>(std::calloc(2, kLarge));
  auto* registered = static_cast<char*>(std::calloc(2, kLarge));
  EXPECT_OK(cudaHostRegister(registered, 2 * kLarge, cudaHostRegisterDefault));
  EXPECT_OK(cudaMallocHost(&pinned, 2 * kLarge));
  EXPECT_OK(cudaMallocManaged(&managed_memory, 2 * kLarge));
  EXPECT_OK(cudaMalloc(&device, 2 * kLarge));
  for (char* memory : {pinned, managed_memory, device}) EXPECT_OK(cudaMemset(memory, 0, 2 * kLarge));
  return {{"pageable", pageable, pageable + kLarge},
          {"pinned", pinned, pinned + kLarge},
          {"registered", registered, registered + kLarge},
          {"managed", managed_memory, managed_memory + kLarge},
          {"device", device, device + kLarge}};
}

static CUdeviceptr address(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

static void probe_copy(const Buffers& from, const Buffers& to, cudaMemcpyKind kind,
                       const std::string& said = "") {
  run_both(
      "cudaMemcpy", from.kind + " to " + to.kind + said,
      [&] { return cudaMemcpy(to.target, from.source, size, kind); },
      [&] { return cudaMemcpyAsync(to.target, from.source, size, kind, own_stream); });
}

static void probe_copy_of_rows(const Buffers& from, const Buffers& to) {
  run_both(
      "cudaMemcpy2D", from.kind + " to " + to.kind,
      [&] {
        return cudaMemcpy2D(to.target, kRow, from.source, kRow, kRow / 2, size / kRow, cudaMemcpyDefault);
      },
      [&] {
        return cudaMemcpy2DAsync(to.target, kRow, from.source, kRow, kRow / 2, size / kRow, cudaMemcpyDefault,
                                 own_stream);
      });
}

static void probe_symbols_and_arrays(const Buffers& memory) {
  const cudaMemcpyKind any = cudaMemcpyDefault;
  run_both(
      "cudaMemcpyToSymbol", "from " + memory.kind,
      [&] { return cudaMemcpyToSymbol(variable, memory.source, size, 0, any); },
      [&] { return cudaMemcpyToSymbolAsync(variable, memory.source, size, 0, any, own_stream); });
  run_both(
      "cudaMemcpyFromSymbol", "to " + memory.kind,
      [&] { return cudaMemcpyFromSymbol(memory.target, variable, size, 0, any); },
      [&] { return cudaMemcpyFromSymbolAsync(memory.target, variable, size, 0, any, own_stream); });

  const cudaChannelFormatDesc format = cudaCreateChannelDesc<char>();
  cudaArray_t array;
  EXPECT_OK(cudaMallocArray(&array, &format, kRow, kLarge / kRow));
  run_both(
      "cudaMemcpy2DToArray", "from " + memory.kind,
      [&] { return cudaMemcpy2DToArray(array, 0, 0, memory.source, kRow, kRow, size / kRow, any); },
      [&] {
        return cudaMemcpy2DToArrayAsync(array, 0, 0, memory.source, kRow, kRow, size / kRow, any, own_stream);
      });
  run_both(
      "cudaMemcpy2DFromArray", "to " + memory.kind,
      [&] { return cudaMemcpy2DFromArray(memory.target, kRow, array, 0, 0, kRow, size / kRow, any); },
      [&] {
        return cudaMemcpy2DFromArrayAsync(memory.target, kRow, array, 0, 0, kRow, size / kRow, any,
                                          own_stream);
      });
  EXPECT_OK(cudaFreeArray(array));
}

static void probe_memsets(const Buffers& to) {
  run_both(
      "cudaMemset", to.kind, [&] { return cudaMemset(to.target, 0, size); },
      [&] { return cudaMemsetAsync(to.target, 0, size, own_stream); });
  run_both(
      "cudaMemset2D", to.kind, [&] { return cudaMemset2D(to.target, kRow, 0, kRow / 2, size / kRow); },
      [&] { return cudaMemset2DAsync(to.target, kRow, 0, kRow / 2, size / kRow, own_stream); });
  run_both(
      "cuMemsetD32", to.kind, [&] { return cuMemsetD32(address(to.target), 0, size / 4); },
      [&] { return cuMemsetD32Async(address(to.target), 0, size / 4, own_stream); });
}

static void probe_driver_copies(const Buffers& host, const Buffers& device) {
  run_both(
      "cuMemcpyHtoD", host.kind + " to " + device.kind,
      [&] { return cuMemcpyHtoD(address(device.target), host.source, size); },
      [&] { return cuMemcpyHtoDAsync(address(device.target), host.source, size, own_stream); });
  run_both(
      "cuMemcpyDtoH", device.kind + " to " + host.kind,
      [&] { return cuMemcpyDtoH(host.target, address(device.source), size); },
      [&] { return cuMemcpyDtoHAsync(host.target, address(device.source), size, own_stream); });
}

// Calls each side host memory, unless it is the device's.
static void probe_driver_rows(const Buffers& from, const Buffers& to) {
  const auto type_of = [](const Buffers& side) {
    return side.kind == "device" ? CU_MEMORYTYPE_DEVICE : CU_MEMORYTYPE_HOST;
  };
  const CUDA_MEMCPY2D copy{0,        0, type_of(from), from.source, address(from.source), nullptr, kRow,
                           0,        0, type_of(to),   to.target,   address(to.target),   nullptr, kRow,
                           kRow / 2, 2};
  run_both(
      "cuMemcpy2D", from.kind + " to " + to.kind, [&] { return cuMemcpy2D(&copy); },
      [&] { return cuMemcpy2DAsync(&copy, own_stream); });
}

static void probe_transfers() {
  const std::vector<Buffers> all = make_buffers();
  const Buffers &pageable = all[0], &pinned = all[1], &managed = all[3], &device = all[4];
  for (const Buffers& from : all) {
    for (const Buffers& to : all) {
      probe_copy(from, to, cudaMemcpyDefault);
      probe_copy_of_rows(from, to);
    }
    probe_symbols_and_arrays(from);
    if (&from != &pageable) probe_memsets(from);
  }
  for (const Buffers& host : {pageable, pinned, managed}) {
    for (const Buffers& other : {managed, device}) {
      probe_copy(host, other, cudaMemcpyHostToDevice, ", as host to device");
      probe_copy(other, host, cudaMemcpyDeviceToHost, ", as device to host");
      probe_driver_copies(host, other);
    }
    probe_copy(host, managed, cudaMemcpyHostToHost, ", as host to host");
    if (host.kind != managed.kind) probe_copy(managed, host, cudaMemcpyHostToHost, ", as host to host");
  }
  for (const Buffers& from : {pinned, managed, device}) {
    for (const Buffers& to : {pinned, managed, device})
      probe_copy(from, to, cudaMemcpyDeviceToDevice, ", as device to device");
  }
  probe_driver_rows(managed, device);
  probe_driver_rows(device, managed);
  run_both(
      "cudaMemcpyPeer", "within the device",
      [&] { return cudaMemcpyPeer(device.target, 0, device.source, 0, kSmall); },
      [&] { return cudaMemcpyPeerAsync(device.target, 0, device.source, 0, kSmall, own_stream); });
  run({"cudaMemPrefetchAsync", own_stream, [&] {
         EXPECT_OK(
             cudaMemPrefetchAsync(managed.source, kSmall, {cudaMemLocationTypeDevice, 0}, 0, own_stream));
       }});
  run({"cudaStreamAttachMemAsync", own_stream,
       [&] { EXPECT_OK(cudaStreamAttachMemAsync(own_stream, managed.source, 0, cudaMemAttachGlobal)); }});
  run("cudaMemAdvise", [&] {
    EXPECT_OK(
        cudaMemAdvise(managed.source, kSmall, cudaMemAdviseSetAccessedBy, {cudaMemLocationTypeDevice, 0}));
  });
}

// Probes the call that makes something, and the one that ends it.
static void run_pair(const std::string& maker, const std::function<int()>& make, const std::string& ender,
                     const std::function<int()>& end) {
  bool exists = false;
  const Action create = [&] {
    if (!exists) EXPECT(make() == 0);
    exists = true;
  };
  const Action destroy = [&] {
    if (exists) EXPECT(end() == 0);
    exists = false;
  };
  run(maker, create, destroy);
  run(ender, destroy, create);
}

static void probe_allocations() {
  void* memory;
  const auto free_device = [&] { return cudaFree(memory); };
  run_pair(
      "cudaMalloc", [&] { return cudaMalloc(&memory, size); }, "cudaFree device", free_device);
  run_pair(
      "cudaMallocManaged", [&] { return cudaMallocManaged(&memory, size); }, "cudaFree managed", free_device);
  run_pair(
      "cudaMallocHost", [&] { return cudaMallocHost(&memory, size); }, "cudaFreeHost",
      [&] { return cudaFreeHost(memory); });
  run_pair(
      "cudaMallocAsync", [&] { return cudaMallocAsync(&memory, size, cudaStreamLegacy); }, "cudaFreeAsync",
      [&] { return cudaFreeAsync(memory, cudaStreamLegacy); });
  run(
      "cudaFree from a pool", [&] { EXPECT_OK(cudaFree(memory)); },
      [&] {
        EXPECT_OK(cudaMallocAsync(&memory, size, own_stream));
        EXPECT_OK(cudaStreamSynchronize(own_stream));
      });
  std::vector<char> host(kLarge);
  run_pair(
      "cudaHostRegister", [&] { return cudaHostRegister(host.data(), size, 0); }, "cudaHostUnregister",
      [&] { return cudaHostUnregister(host.data()); });
  run("cudaFree of null", [] { EXPECT_OK(cudaFree(nullptr)); });
  run("cudaFreeHost of null", [] { EXPECT_OK(cudaFreeHost(nullptr)); });

  const cudaChannelFormatDesc format = cudaCreateChannelDesc<float>();
  cudaArray_t array;
  cudaMipmappedArray_t mipmap;
  run_pair(
      "cudaMallocArray", [&] { return cudaMallocArray(&array, &format, kRow, kRow); }, "cudaFreeArray",
      [&] { return cudaFreeArray(array); });
  run_pair(
      "cudaMallocMipmappedArray",
      [&] {
        return cudaMallocMipmappedArray(&mipmap, &format, {kRow, kRow, 0}, 2);
      },
      "cudaFreeMipmappedArray", [&] { return cudaFreeMipmappedArray(mipmap); });

  cudaResourceDesc resource{};
  resource.resType = cudaResourceTypeArray;
  EXPECT_OK(cudaMallocArray(&resource.res.array.array, &format, kRow, kRow, cudaArraySurfaceLoadStore));
  const cudaTextureDesc sampling{};
  cudaTextureObject_t texture;
  cudaSurfaceObject_t surface;
  run_pair(
      "cudaCreateTextureObject",
      [&] { return cudaCreateTextureObject(&texture, &resource, &sampling, nullptr); },
      "cudaDestroyTextureObject", [&] { return cudaDestroyTextureObject(texture); });
  run_pair(
      "cudaCreateSurfaceObject", [&] { return cudaCreateSurfaceObject(&surface, &resource); },
      "cudaDestroySurfaceObject", [&] { return cudaDestroySurfaceObject(surface); });

  cudaMemPoolProps properties{};
  properties.allocType = cudaMemAllocationTypePinned;
  properties.location = {cudaMemLocationTypeDevice, 0};
  cudaMemPool_t pool;
  run_pair(
      "cudaMemPoolCreate", [&] { return cudaMemPoolCreate(&pool, &properties); }, "cudaMemPoolDestroy",
      [&] { return cudaMemPoolDestroy(pool); });
  EXPECT_OK(cudaDeviceGetDefaultMemPool(&pool, 0));
  run("cudaMemPoolTrimTo", [&] { EXPECT_OK(cudaMemPoolTrimTo(pool, 0)); });
  run("cudaDeviceGraphMemTrim", [] { EXPECT_OK(cudaDeviceGraphMemTrim(0)); });
  size_t available, total;
  run("cudaMemGetInfo", [&] { EXPECT_OK(cudaMemGetInfo(&available, &total)); });
}

static void probe_handles() {
  cudaStream_t stream;
  cudaEvent_t event;
  run_pair(
      "cudaStreamCreate", [&] { return cudaStreamCreate(&stream); }, "cudaStreamDestroy",
      [&] { return cudaStreamDestroy(stream); });
  run_pair(
      "cudaEventCreate", [&] { return cudaEventCreate(&event); }, "cudaEventDestroy",
      [&] { return cudaEventDestroy(event); });
  run(
      "cudaStreamDestroy with work",
      [&] {
        keep_busy<<<1, 1, 0, stream>>>(0);
        EXPECT_OK(cudaStreamDestroy(stream));
      },
      [&] { EXPECT_OK(cudaStreamCreate(&stream)); });

  cudaGraph_t graph;
  cudaGraphExec_t executable;
  EXPECT_OK(cudaStreamBeginCapture(own_stream, cudaStreamCaptureModeGlobal));
  keep_busy<<<1, 1, 0, own_stream>>>(0);
  EXPECT_OK(cudaStreamEndCapture(own_stream, &graph));
  const auto instantiate = [&] { return cudaGraphInstantiate(&executable, graph); };
  run_pair("cudaGraphInstantiate", instantiate, "cudaGraphExecDestroy",
           [&] { return cudaGraphExecDestroy(executable); });
  EXPECT_OK(instantiate());
  run({"cudaGraphUpload", own_stream, [&] { EXPECT_OK(cudaGraphUpload(executable, own_stream)); }});
  run({"cudaGraphLaunch", own_stream, [&] { EXPECT_OK(cudaGraphLaunch(executable, own_stream)); }});

  const char* ptx = ".version 7.0\n.target sm_75\n.address_size 64\n.visible .entry idle() { ret; }\n";
  CUmodule module;
  CUlibrary library;
  CUfunction function;
  run_pair(
      "cuModuleLoadData", [&] { return cuModuleLoadData(&module, ptx); }, "cuModuleUnload",
      [&] { return cuModuleUnload(module); });
  run(
      "cuModuleGetFunction", [&] { EXPECT_DONE(cuModuleGetFunction(&function, module, "idle")); },
      [&] { EXPECT_DONE(cuModuleLoadData(&module, ptx)); });
  run_pair(
      "cuLibraryLoadData",
      [&] { return cuLibraryLoadData(&library, ptx, nullptr, nullptr, 0, nullptr, nullptr, 0); },
      "cuLibraryUnload", [&] { return cuLibraryUnload(library); });
}

static void probe_settings() {
  size_t changes = 0;
  run("cudaDeviceSetLimit of the stack",
      [&] { EXPECT_OK(cudaDeviceSetLimit(cudaLimitStackSize, 2048 + 1024 * (++changes % 2))); });
  run("cudaDeviceSetLimit of the stack, unchanged",
      [&] { EXPECT_OK(cudaDeviceSetLimit(cudaLimitStackSize, 2048)); });
  run("cudaDeviceSetLimit of the heap",
      [&] { EXPECT_OK(cudaDeviceSetLimit(cudaLimitMallocHeapSize, kLarge * (2 + ++changes % 2))); });
  run("cudaDeviceSetLimit of printf's buffer",
      [&] { EXPECT_OK(cudaDeviceSetLimit(cudaLimitPrintfFifoSize, kLarge * (2 + ++changes % 2))); });
  run("cudaDeviceSetLimit of the L2 cache",
      [&] { EXPECT_OK(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, kLarge * (++changes % 2))); });
  run("cudaDeviceSetLimit of the L2 cache, unchanged",
      [&] { EXPECT_OK(cudaDeviceSetLimit(cudaLimitPersistingL2CacheSize, 0)); });
  run("cudaDeviceSetLimit of pending launches", [&] {
    EXPECT_OK(cudaDeviceSetLimit(cudaLimitDevRuntimePendingLaunchCount, 2048 * (1 + ++changes % 2)));
  });
  run("cudaDeviceSetLimit of the fetch size",
      [&] { EXPECT_OK(cudaDeviceSetLimit(cudaLimitMaxL2FetchGranularity, 32 * (1 + ++changes % 2))); });
  run("cudaDeviceSetCacheConfig", [&] {
    EXPECT_OK(
        cudaDeviceSetCacheConfig(++changes % 2 == 0 ? cudaFuncCachePreferL1 : cudaFuncCachePreferShared));
  });
  run("cudaFuncSetAttribute", [&] {
    EXPECT_OK(
        cudaFuncSetAttribute(keep_busy, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024 * (++changes % 2)));
  });
  run("cudaCtxResetPersistingL2Cache", [] { EXPECT_OK(cudaCtxResetPersistingL2Cache()); });
}

static void probe_work_and_waits() {
  run({"a launch", own_stream, [] { keep_busy<<<1, 1, 0, own_stream>>>(0); }});
  run({"cudaLaunchHostFunc", own_stream, [] {
         EXPECT_OK(cudaLaunchHostFunc(
             own_stream, [](void*) {}, nullptr));
       }});
  run({"cudaStreamWaitEvent", own_stream, [] { EXPECT_OK(cudaStreamWaitEvent(own_stream, busy_ended)); }});
  run({"cudaStreamSynchronize", own_stream, [] { EXPECT_OK(cudaStreamSynchronize(own_stream)); }});
  run("cudaStreamSynchronize of the default stream",
      [] { EXPECT_OK(cudaStreamSynchronize(cudaStreamLegacy)); });
  run("cudaDeviceSynchronize", [] { EXPECT_OK(cudaDeviceSynchronize()); });
  run("cudaGetLastError", [] { EXPECT_OK(cudaGetLastError()); });
}

int main(int argc, char** argv) {
  if (argc > 1) trials = std::atoi(argv[1]);
  for (cudaStream_t* stream : {&own_stream, &other_stream})
    EXPECT_OK(cudaStreamCreateWithFlags(stream, cudaStreamNonBlocking));
  EXPECT_OK(cudaEventCreate(&busy_ended));
  std::puts("call\twaits for earlier work in its stream\tand for its own\twaits for other streams");
  probe_transfers();
  probe_allocations();
  probe_handles();
  probe_settings();
  probe_work_and_waits();
}
