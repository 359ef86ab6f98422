// Modules, libraries and linking. A library serves as its own module in each context.
#include <fmt/core.h>

#include <array>
#include <span>

#include "api/driver/api.h"
#include "report/files.h"

using namespace warpsan;
using namespace warpsan::driver;

namespace {

constexpr const char* kLoadedText = "the PTX that the program loaded";

CUresult load(CUmodule* out, const void* bytes, const std::string& origin = kLoadedText,
              const std::string& options = "") {
  return with_context([&](Context& context) {
    if (out == nullptr) return Status::kInvalidValue;
    // On a GPU, loading or unloading a module waits for the context's work. A library's code is loaded later.
    if (const Status waited = context.wait_for_work("cuModuleLoad"); waited != Status::kSuccess)
      return waited;
    const auto image =
        context.system().images().open_module(context, bytes, origin, options, source::capture_host_stack());
    return give_pointer(out, image.map(number_of));
  });
}

CUresult load(CUlibrary* out, const void* bytes, const std::string& origin = kLoadedText) {
  return with_handles([&](System& system) {
    if (out == nullptr) return Status::kInvalidValue;
    const auto image = system.images().open_library(cuda::current_device(system),
                                                    cuda::context_for_driver().value_or(nullptr), bytes,
                                                    origin, source::capture_host_stack());
    return give_pointer(out, image.map(number_of));
  });
}

template <typename Handle>
CUresult load_file(Handle* out, const char* path) {
  const auto bytes = report::read_file(path == nullptr ? "" : path);
  return bytes ? load(out, bytes->c_str(), fmt::format("`{}`", path)) : CUDA_ERROR_FILE_NOT_FOUND;
}

// The other options steer only how the code is compiled, or ask for logs, which stay empty.
void report_options_that_matter(const CUjit_option* options, unsigned count) {
  static constexpr std::array<std::pair<CUjit_option, const char*>, 3> kUnsupported{
      {{CU_JIT_GLOBAL_SYMBOL_NAMES, "CU_JIT_GLOBAL_SYMBOL_NAMES"},
       {CU_JIT_MAX_THREADS_PER_BLOCK, "CU_JIT_MAX_THREADS_PER_BLOCK"},
       {CU_JIT_OVERRIDE_DIRECTIVE_VALUES, "CU_JIT_OVERRIDE_DIRECTIVE_VALUES"}}};
  for (const CUjit_option option : std::span(options, options == nullptr ? 0 : count)) {
    const auto* found = std::ranges::find(kUnsupported, option, [](const auto& each) { return each.first; });
    if (found == kUnsupported.end()) continue;
    with_system(
        [&](System& system) { return system.report_unsupported(fmt::format("option `{}`", found->second)); });
  }
}

const module::Image* image_of(const void* handle) { return static_cast<const module::Image*>(handle); }

CUresult unload(const void* handle) {
  return with_handles([&](System& system) {
    Context* const owner = system.images().owner_of(image_of(handle));
    const Status waited = owner != nullptr ? owner->wait_for_work("cuModuleUnload") : Status::kSuccess;
    return waited != Status::kSuccess ? waited : system.images().close(image_of(handle));
  });
}

template <typename Handle>
CUresult find_kernel(Handle* out, const void* handle, const char* name) {
  return with_handles([&](System& system) {
    if (name == nullptr) return Status::kInvalidValue;
    return give_pointer(out, system.images().kernel_named(image_of(handle), name).map(number_of));
  });
}

// A module's variable is that of its own context, and a library's that of the current one.
CUresult find_variable(CUdeviceptr* address, size_t* size, const void* handle, const char* name) {
  return with_handles([&](System& system) {
    if (name == nullptr) return Status::kInvalidValue;
    Context* owner = system.images().owner_of(image_of(handle));
    const StatusOr<Context*> context = owner != nullptr ? owner : cuda::context_for_driver();
    if (!context) return context.error();
    return status_of(
        (*context)->loader().variable_named(image_of(handle), name).map([&](run::Allocation variable) {
          if (address != nullptr) *address = variable.address;
          if (size != nullptr) *size = variable.size;
        }));
  });
}

}  // namespace

CUresult cuModuleLoad(CUmodule* module, const char* fname) { return load_file(module, fname); }

CUresult cuModuleLoadData(CUmodule* module, const void* image) { return load(module, image); }

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned numOptions, CUjit_option* options,
                            void** optionValues) {
  report_options_that_matter(options, numOptions);
  std::string for_ptxas;
  for (unsigned i = 0; options != nullptr && optionValues != nullptr && i < numOptions; ++i) {
    const auto value = static_cast<u32>(number_of(optionValues[i]));
    if (options[i] == CU_JIT_MAX_REGISTERS && value != 0) for_ptxas = fmt::format(" -maxrregcount={}", value);
  }
  return load(module, image, kLoadedText, for_ptxas);
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* fatCubin) { return load(module, fatCubin); }

// The machine runs PTX, so the result of linking one text is that text.
struct CUlinkState_st {
  std::string ptx;
};

CUresult cuLinkCreate(unsigned numOptions, CUjit_option* options, void** /*optionValues*/,
                      CUlinkState* stateOut) {
  report_options_that_matter(options, numOptions);
  return with_context([&](Context&) {
    if (stateOut == nullptr) return Status::kInvalidValue;
    *stateOut = new CUlinkState_st;
    return Status::kSuccess;
  });
}

CUresult cuLinkAddData(CUlinkState state, CUjitInputType type, void* data, size_t size, const char* /*name*/,
                       unsigned numOptions, CUjit_option* options, void** /*optionValues*/) {
  report_options_that_matter(options, numOptions);
  if (state == nullptr || data == nullptr) return CUDA_ERROR_INVALID_VALUE;
  if (type != CU_JIT_INPUT_PTX || !state->ptx.empty())
    return with_system(
        [](System& system) { return system.report_unsupported("linking of anything but one text of PTX"); });
  state->ptx.assign(static_cast<const char*>(data), size);
  return CUDA_SUCCESS;
}

CUresult cuLinkComplete(CUlinkState state, void** cubinOut, size_t* sizeOut) {
  if (state == nullptr || cubinOut == nullptr) return CUDA_ERROR_INVALID_VALUE;
  *cubinOut = state->ptx.data();
  if (sizeOut != nullptr) *sizeOut = state->ptx.size() + 1;
  return CUDA_SUCCESS;
}

CUresult cuLinkDestroy(CUlinkState state) {
  delete state;
  return CUDA_SUCCESS;
}

CUresult cuModuleUnload(CUmodule hmod) { return unload(hmod); }

CUresult cuModuleGetFunction(CUfunction* hfunc, CUmodule hmod, const char* name) {
  return find_kernel(hfunc, hmod, name);
}

CUresult cuModuleGetGlobal(CUdeviceptr* dptr, size_t* bytes, CUmodule hmod, const char* name) {
  return find_variable(dptr, bytes, hmod, name);
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* code, CUjit_option* jitOptions,
                           void** /*jitOptionsValues*/, unsigned numJitOptions,
                           CUlibraryOption* /*libraryOptions*/, void** /*libraryOptionValues*/,
                           unsigned /*numLibraryOptions*/) {
  report_options_that_matter(jitOptions, numJitOptions);
  return load(library, code);
}

CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* fileName, CUjit_option* jitOptions,
                               void** /*jitOptionsValues*/, unsigned numJitOptions,
                               CUlibraryOption* /*libraryOptions*/, void** /*libraryOptionValues*/,
                               unsigned /*numLibraryOptions*/) {
  report_options_that_matter(jitOptions, numJitOptions);
  return load_file(library, fileName);
}

CUresult cuLibraryUnload(CUlibrary library) { return unload(library); }

CUresult cuLibraryGetKernel(CUkernel* pKernel, CUlibrary library, const char* name) {
  return find_kernel(pKernel, library, name);
}

CUresult cuLibraryGetGlobal(CUdeviceptr* dptr, size_t* bytes, CUlibrary library, const char* name) {
  return find_variable(dptr, bytes, library, name);
}

CUresult cuLibraryGetModule(CUmodule* pMod, CUlibrary library) {
  return with_context([&](Context& context) {
    if (!context.system().images().is_open(image_of(library))) return Status::kInvalidHandle;
    return give_pointer(pMod, number_of(library));
  });
}
