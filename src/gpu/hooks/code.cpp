// Modules and libraries, and the handles of their kernels and variables.
#include <algorithm>

#include "gpu/hooks/hooks.h"
#include "module/fatbin.h"
#include "report/files.h"
#include "source/names.h"

using namespace warpsan;
using namespace warpsan::gpu;

namespace {

Image image_in_memory(const void* bytes, bool lasts = false) {
  return {.original = bytes, .copy = lasts ? std::nullopt : module::copy_of_image(bytes)};
}

Image image_in_file(const char* path) { return {.copy = report::read_file(path).value_or("")}; }

void add_module(Session& session, CUmodule module, Image image) {
  // The end of a context unloads its modules, and their handles may come again.
  if (const Image* old = session.images.find(module); old != nullptr && old->module == module)
    session.unload(module);
  image.module = module;
  session.images.add(module, std::move(image));
}

void add_library(Session& session, CUlibrary library, Image image) {
  image.library = library;
  session.images.add(library, std::move(image));
}

// The program may pass the address to a kernel of another module.
template <typename Find>
CUresult find_variable(CUdeviceptr* address, size_t* bytes, const void* module, const char* name,
                       Object::Kind kind, const Find& find) {
  CUdeviceptr found = 0;
  size_t size = 0;
  return after(find(&found, &size), [&](Session& session) {
    if (address != nullptr) *address = found;
    if (bytes != nullptr) *bytes = size;
    if (session.allocations.within(found, size).empty())
      session.allocations.add({kind, found, size, source::variable_name(name)}, session.images.find(module));
  });
}

}  // namespace

CUresult cuModuleLoad(CUmodule* module, const char* fname) {
  return after(WARPSAN_REAL(cuModuleLoad)(module, fname),
               [&](Session& session) { add_module(session, *module, image_in_file(fname)); });
}

CUresult cuModuleLoadData(CUmodule* module, const void* image) {
  return after(WARPSAN_REAL(cuModuleLoadData)(module, image),
               [&](Session& session) { add_module(session, *module, image_in_memory(image)); });
}

CUresult cuModuleLoadDataEx(CUmodule* module, const void* image, unsigned numOptions, CUjit_option* options,
                            void** optionValues) {
  return after(WARPSAN_REAL(cuModuleLoadDataEx)(module, image, numOptions, options, optionValues),
               [&](Session& session) { add_module(session, *module, image_in_memory(image)); });
}

CUresult cuModuleLoadFatBinary(CUmodule* module, const void* fatCubin) {
  return after(WARPSAN_REAL(cuModuleLoadFatBinary)(module, fatCubin),
               [&](Session& session) { add_module(session, *module, image_in_memory(fatCubin)); });
}

CUresult cuLibraryLoadData(CUlibrary* library, const void* code, CUjit_option* jitOptions,
                           void** jitOptionsValues, unsigned numJitOptions, CUlibraryOption* libraryOptions,
                           void** libraryOptionValues, unsigned numLibraryOptions) {
  const CUresult result =
      WARPSAN_REAL(cuLibraryLoadData)(library, code, jitOptions, jitOptionsValues, numJitOptions,
                                      libraryOptions, libraryOptionValues, numLibraryOptions);
  return after(result, [&](Session& session) {
    const bool lasts =
        std::count(libraryOptions, libraryOptions + numLibraryOptions, CU_LIBRARY_BINARY_IS_PRESERVED) > 0;
    add_library(session, *library, image_in_memory(code, lasts));
  });
}

CUresult cuLibraryLoadFromFile(CUlibrary* library, const char* fileName, CUjit_option* jitOptions,
                               void** jitOptionsValues, unsigned numJitOptions,
                               CUlibraryOption* libraryOptions, void** libraryOptionValues,
                               unsigned numLibraryOptions) {
  const CUresult result =
      WARPSAN_REAL(cuLibraryLoadFromFile)(library, fileName, jitOptions, jitOptionsValues, numJitOptions,
                                          libraryOptions, libraryOptionValues, numLibraryOptions);
  return after(result, [&](Session& session) { add_library(session, *library, image_in_file(fileName)); });
}

CUresult cuModuleUnload(CUmodule hmod) {
  Session::Access()->unload(hmod);
  return WARPSAN_REAL(cuModuleUnload)(hmod);
}

CUresult cuLibraryUnload(CUlibrary library) {
  Session::Access()->unload(library);
  return WARPSAN_REAL(cuLibraryUnload)(library);
}

CUresult cuLibraryGetModule(CUmodule* pMod, CUlibrary library) {
  return after(WARPSAN_REAL(cuLibraryGetModule)(pMod, library),
               [&](Session& session) { session.images.add_alias(*pMod, library); });
}

CUresult cuModuleGetFunction(CUfunction* hfunc, CUmodule hmod, const char* name) {
  return after(WARPSAN_REAL(cuModuleGetFunction)(hfunc, hmod, name),
               [&](Session& session) { session.images.add_kernel(*hfunc, hmod, name, false); });
}

CUresult cuLibraryGetKernel(CUkernel* pKernel, CUlibrary library, const char* name) {
  return after(WARPSAN_REAL(cuLibraryGetKernel)(pKernel, library, name),
               [&](Session& session) { session.images.add_kernel(*pKernel, library, name, true); });
}

CUresult cuKernelGetFunction(CUfunction* pFunc, CUkernel kernel) {
  return after(WARPSAN_REAL(cuKernelGetFunction)(pFunc, kernel),
               [&](Session& session) { session.images.add_function(*pFunc, kernel); });
}

CUresult cuModuleEnumerateFunctions(CUfunction* functions, unsigned numFunctions, CUmodule mod) {
  return after(WARPSAN_REAL(cuModuleEnumerateFunctions)(functions, numFunctions, mod), [&](Session& session) {
    unsigned count = 0;
    WARPSAN_REAL(cuModuleGetFunctionCount)(&count, mod);
    for (CUfunction function : std::span(functions, std::min(count, numFunctions))) {
      const char* name = "";
      WARPSAN_REAL(cuFuncGetName)(&name, function);
      session.images.add_kernel(function, mod, name, false);
    }
  });
}

CUresult cuLibraryEnumerateKernels(CUkernel* kernels, unsigned numKernels, CUlibrary lib) {
  return after(WARPSAN_REAL(cuLibraryEnumerateKernels)(kernels, numKernels, lib), [&](Session& session) {
    unsigned count = 0;
    WARPSAN_REAL(cuLibraryGetKernelCount)(&count, lib);
    for (CUkernel kernel : std::span(kernels, std::min(count, numKernels))) {
      const char* name = "";
      WARPSAN_REAL(cuKernelGetName)(&name, kernel);
      session.images.add_kernel(kernel, lib, name, true);
    }
  });
}

CUresult cuModuleGetGlobal(CUdeviceptr* dptr, size_t* bytes, CUmodule hmod, const char* name) {
  return find_variable(dptr, bytes, hmod, name, Object::Kind::kVariable,
                       [&](CUdeviceptr* address, size_t* size) {
                         return WARPSAN_REAL(cuModuleGetGlobal)(address, size, hmod, name);
                       });
}

CUresult cuLibraryGetGlobal(CUdeviceptr* dptr, size_t* bytes, CUlibrary library, const char* name) {
  return find_variable(dptr, bytes, library, name, Object::Kind::kVariable,
                       [&](CUdeviceptr* address, size_t* size) {
                         return WARPSAN_REAL(cuLibraryGetGlobal)(address, size, library, name);
                       });
}

CUresult cuLibraryGetManaged(CUdeviceptr* dptr, size_t* bytes, CUlibrary library, const char* name) {
  return find_variable(dptr, bytes, library, name, Object::Kind::kManaged,
                       [&](CUdeviceptr* address, size_t* size) {
                         return WARPSAN_REAL(cuLibraryGetManaged)(address, size, library, name);
                       });
}
