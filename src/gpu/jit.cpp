// An entry of the cache is a folder, as a compiled program's is, so the command trims both alike. Its file
// `inputs` holds the hash of the code beside it.
#include "gpu/jit.h"

#include <fmt/core.h>
#include <xxhash.h>

#include <array>

#include "report/files.h"
#include "report/wire.h"

namespace warpsan::gpu {
namespace {

namespace fs = std::filesystem;

std::string hash_of(std::string_view bytes, u64 seed = 0) {
  const XXH128_hash_t hash = XXH3_128bits_withSeed(bytes.data(), bytes.size(), seed);
  return fmt::format("{:016x}{:016x}", hash.high64, hash.low64);
}

std::string compile(std::string ptx, u32 most_registers) {
  std::array<char, 1024> log{};
  std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES, CU_JIT_MAX_REGISTERS};
  std::array values{static_cast<void*>(log.data()), reinterpret_cast<void*>(log.size() - 1),
                    reinterpret_cast<void*>(u64{most_registers})};
  CUlinkState state = nullptr;
  WARPSAN_REQUIRE(cuLinkCreate, options.size(), options.data(), values.data(), &state);
  const Owned<CUlinkState> owner(state);
  CUresult result = WARPSAN_REAL(cuLinkAddData)(state, CU_JIT_INPUT_PTX, ptx.data(), ptx.size() + 1,
                                                "instrumented", 1, &options.back(), &values.back());
  void* code = nullptr;
  size_t bytes = 0;
  if (result == CUDA_SUCCESS) result = WARPSAN_REAL(cuLinkComplete)(state, &code, &bytes);
  if (result == CUDA_SUCCESS) return {static_cast<const char*>(code), bytes};

  report::Gap gap{.message = fmt::format("the driver refuses its rewritten PTX with `{}`", name_of(result))};
  if (log[0] != '\0') gap.notes = {log.data()};
  throw Obstacle{gap};
}

std::string find_or_compile(const fs::path& entry, const std::string& ptx, u32 most_registers) {
  std::error_code ignored;
  const std::optional<std::string> kept = report::read_file(entry / "cubin");
  if (kept && report::read_file(entry / "inputs") == hash_of(*kept)) {
    fs::last_write_time(entry, fs::file_time_type::clock::now(), ignored);
    return *kept;
  }
  std::string code = compile(ptx, most_registers);
  // A cache that cannot be written costs only time.
  fs::create_directory(entry, ignored);
  std::ignore = report::replace_file(entry / "inputs", hash_of(code)).and_then([&] {
    return report::replace_file(entry / "cubin", code);
  });
  return code;
}

}  // namespace

Owned<CUmodule> load_ptx(const std::string& ptx, u32 architecture, u32 most_registers) {
  int driver = 0;
  WARPSAN_REQUIRE(cuDriverGetVersion, &driver);
  const char* cache = std::getenv(report::wire::kCacheVariable);
  const std::string name = hash_of(ptx, static_cast<u64>(driver) << 32 | architecture);
  const std::string code = cache == nullptr ? compile(ptx, most_registers)
                                            : find_or_compile(fs::path(cache) / name, ptx, most_registers);
  CUmodule module = nullptr;
  WARPSAN_REQUIRE(cuModuleLoadData, &module, code.c_str());
  return Owned<CUmodule>(module);
}

}  // namespace warpsan::gpu
