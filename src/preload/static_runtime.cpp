// Takes the place of a CUDA runtime that is linked into a program or a shared object, by writing a jump to
// our own function over the start of each of its entry points. Only the process's memory is changed.
//
// That has to happen before the object's constructors register its kernels, also if it is loaded later. The C
// library's start-up code in every object first calls `__gmon_start__`, a hook for profilers, if anyone has
// one.
//
// Without a symbol table nothing is replaced. NVIDIA's runtime then reaches `cuGetExportTable`, which says
// so.
#include <dlfcn.h>
#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "api/common/entry_points.h"
#include "report/files.h"

namespace warpsan::preload {
namespace {

struct Function {
  std::string_view name;  // ends with a zero byte
  u8* code = nullptr;
};

std::vector<Function> cuda_functions(Elf* elf, u64 bias) {
  std::vector<Function> functions;
  GElf_Shdr header;
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); gelf_getshdr(section, &header) != nullptr;
       section = elf_nextscn(elf, section)) {
    Elf_Data* symbols = header.sh_type == SHT_SYMTAB ? elf_getdata(section, nullptr) : nullptr;
    GElf_Sym symbol;
    for (int index = 0; gelf_getsym(symbols, index, &symbol) != nullptr; ++index) {
      if (GELF_ST_TYPE(symbol.st_info) != STT_FUNC || symbol.st_shndx == SHN_UNDEF) continue;
      const char* name = elf_strptr(elf, header.sh_link, symbol.st_name);
      if (name != nullptr && (std::strncmp(name, "cuda", 4) == 0 || std::strncmp(name, "__cuda", 6) == 0)) {
        functions.push_back({name, reinterpret_cast<u8*>(bias + symbol.st_value)});
      }
    }
  }
  return functions;
}

// Entry points are aligned to 16 bytes, so there is room even in the shortest.
void write_jump(u8* code, const void* target) {
  constexpr std::array<u8, 6> kJumpThroughNextWord{0xFF, 0x25};  // x86-64
  const auto page_bytes = static_cast<u64>(getpagesize());
  u8* page = code - reinterpret_cast<u64>(code) % page_bytes;
  if (mprotect(page, page_bytes, PROT_READ | PROT_WRITE | PROT_EXEC) != 0) return;
  std::memcpy(std::ranges::copy(kJumpThroughNextWord, code).out, &target, sizeof target);
  mprotect(page, page_bytes, PROT_READ | PROT_EXEC);
}

void replace_runtime(const dl_phdr_info& object) {
  const report::Descriptor file(
      open(*object.dlpi_name != '\0' ? object.dlpi_name : "/proc/self/exe", O_RDONLY | O_CLOEXEC));
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr),
                                                     elf_end);
  const std::vector<Function> functions = cuda_functions(elf.get(), object.dlpi_addr);
  const auto has = [&](std::string_view name) {
    return std::ranges::count(functions, name, &Function::name) > 0;
  };
  if (!has("__cudaRegisterFatBinary")) return;

  const bool is_version_12 = has("cudaGetDeviceProperties_v2");
  if (!is_version_12 && !has("__cudaLaunchKernel")) return;  // older still
  for (const Function& function : functions) {
    const void* ours =
        is_version_12 ? dlvsym(RTLD_DEFAULT, function.name.data(), "libcudart.so.12") : nullptr;
    if (ours == nullptr) ours = api::find_entry_point(function.name);
    if (ours != nullptr) write_jump(function.code, ours);
  }
  dlerror();
}

bool holds(const dl_phdr_info& object, const void* address) {
  return std::ranges::any_of(std::span(object.dlpi_phdr, object.dlpi_phnum), [&](const ElfW(Phdr) & segment) {
    return segment.p_type == PT_LOAD &&
           reinterpret_cast<u64>(address) - object.dlpi_addr - segment.p_vaddr < segment.p_memsz;
  });
}

struct Search {
  const void* address;
  dl_phdr_info found;
};

int find_object(dl_phdr_info* object, size_t /*size*/, void* state) {
  auto& search = *static_cast<Search*>(state);
  search.found = *object;
  return holds(*object, search.address) ? 1 : 0;
}

}  // namespace
}  // namespace warpsan::preload

#ifdef __SANITIZE_ADDRESS__
extern "C" void __asan_init();
#endif

// This library's own constructors may not have run yet, nor those of AddressSanitizer.
WARPSAN_EXPORT [[gnu::no_sanitize_address]] void __gmon_start__() {
#ifdef __SANITIZE_ADDRESS__
  __asan_init();
#endif
  using namespace warpsan::preload;
  const int saved_error = errno;
  Search search{__builtin_return_address(0)};
  if (dl_iterate_phdr(find_object, &search) != 0 &&
      !holds(search.found, reinterpret_cast<void*>(find_object))) {
    replace_runtime(search.found);
  }
  errno = saved_error;
}
