#include "cli/linkage.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>

#include <memory>

#include "report/files.h"

namespace warpsan::cli {
namespace {

struct Linkage {
  bool has_device_code = false;
  bool has_symbols = false;
  std::string runtime;  // the shared one that it needs
};

std::string_view string_at(Elf* elf, size_t table, size_t offset) {
  const char* text = elf_strptr(elf, table, offset);
  return text == nullptr ? "" : text;
}

Linkage read_linkage(Elf* elf) {
  Linkage linkage;
  size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return linkage;
  GElf_Shdr header;
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); gelf_getshdr(section, &header) != nullptr;
       section = elf_nextscn(elf, section)) {
    linkage.has_device_code |= string_at(elf, names, header.sh_name) == ".nvFatBinSegment";
    linkage.has_symbols |= header.sh_type == SHT_SYMTAB;
    GElf_Dyn entry;
    for (int i = 0;
         header.sh_type == SHT_DYNAMIC && gelf_getdyn(elf_getdata(section, nullptr), i, &entry) != nullptr;
         ++i) {
      const std::string_view needed =
          entry.d_tag == DT_NEEDED ? string_at(elf, header.sh_link, entry.d_un.d_val) : "";
      if (needed.starts_with("libcudart.so")) linkage.runtime = needed;
    }
  }
  return linkage;
}

}  // namespace

std::optional<report::Gap> check_linkage(const std::filesystem::path& program, const std::string& name) {
  const report::Descriptor file(open(program.c_str(), O_RDONLY | O_CLOEXEC));
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr),
                                                     elf_end);
  const Linkage linkage = read_linkage(elf.get());
  if (linkage.runtime.empty() && linkage.has_device_code && !linkage.has_symbols) {
    return report::Gap{.message = fmt::format("`{}` has the CUDA runtime linked in statically and has been "
                                              "stripped, so warpsan cannot take its place",
                                              name),
                       .help = {"keep its symbols, or link it with `-cudart shared` or with CMake's "
                                "`-DCMAKE_CUDA_RUNTIME_LIBRARY=Shared`"}};
  }
  if (!linkage.runtime.empty() && linkage.runtime != "libcudart.so.12" &&
      linkage.runtime != "libcudart.so.13") {
    return report::Gap{
        .message = fmt::format("`{}` needs `{}`, and only the runtimes of CUDA 12 and 13 are supported", name,
                               linkage.runtime),
        .help = {"build it with one of those toolkits"}};
  }
  return std::nullopt;
}

}  // namespace warpsan::cli
