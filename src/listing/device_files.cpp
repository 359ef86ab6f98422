#include "listing/device_files.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <gelf.h>

#include <memory>

#include "ptx/limits.h"
#include "report/files.h"

namespace warpsan::listing {
namespace {

using ElfHandle = std::unique_ptr<Elf, decltype(&elf_end)>;

// nvcc puts the code of whole programs in the first, and that of separately compiled units in the second.
constexpr std::string_view kWholeSection = ".nv_fatbin";
constexpr std::string_view kRelocatableSection = "__nv_relfatbin";
constexpr std::string_view kFatbinMagic = "\x50\xED\x55\xBA";

std::string_view name_at(Elf* elf, size_t table, size_t offset) {
  const char* name = elf_strptr(elf, table, offset);
  return name == nullptr ? std::string_view() : name;
}

std::vector<std::string> kernels_in(std::string cubin) {
  constexpr u8 kIsEntry = 0x10;  // nvdisasm calls it STO_CUDA_ENTRY
  std::vector<std::string> kernels;
  const ElfHandle elf(elf_memory(cubin.data(), cubin.size()), elf_end);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr || header.sh_type != SHT_SYMTAB) continue;
    GElf_Sym symbol;
    for (int i = 0; gelf_getsym(elf_getdata(section, nullptr), i, &symbol) != nullptr; ++i) {
      if ((symbol.st_other & kIsEntry) != 0 && symbol.st_shndx != SHN_UNDEF)
        kernels.emplace_back(name_at(elf.get(), header.sh_link, symbol.st_name));
    }
  }
  return kernels;
}

class FileReader {
 public:
  FileReader(DeviceFiles& files, const std::string& name, u32 architecture)
      : files_(files), name_(name), architecture_(architecture) {}

  Result<void> add_fatbins(std::string_view bytes, bool is_relocatable) {
    const Result<std::vector<std::string_view>> fatbins = module::split_fatbins(bytes);
    if (!fatbins) return failure(fatbins.error());
    for (const std::string_view fatbin : *fatbins) {
      if (const Result<void> added = add_fatbin(fatbin, is_relocatable); !added)
        return failure(added.error());
    }
    return {};
  }

  Result<void> add_object(Elf* elf) {
    GElf_Ehdr file;
    size_t names = 0;
    if (gelf_getehdr(elf, &file) == nullptr || elf_getshdrstrndx(elf, &names) != 0) return damaged();
    if (file.e_machine == EM_CUDA) {
      return unsupported(fmt::format(
          "`{}` is a cubin, which holds no PTX; give its source, or what `nvcc -ptx` makes of it", name_));
    }
    if (file.e_shoff != 0 && elf_nextscn(elf, nullptr) == nullptr) return damaged();
    for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
      GElf_Shdr header;
      if (gelf_getshdr(section, &header) == nullptr) return damaged();
      const std::string_view name = name_at(elf, names, header.sh_name);
      if ((name != kWholeSection && name != kRelocatableSection) || header.sh_type == SHT_NOBITS) continue;
      const Elf_Data* data = elf_rawdata(section, nullptr);
      if (data == nullptr) return damaged();
      const std::string_view bytes(static_cast<const char*>(data->d_buf), data->d_size);
      if (Result<void> added = add_fatbins(bytes, name == kRelocatableSection); !added) return added;
    }
    return {};
  }

  Result<void> add_archive(int descriptor, Elf* archive) {
    for (Elf_Cmd next = ELF_C_READ_MMAP; next != ELF_C_NULL;) {
      const ElfHandle member(elf_begin(descriptor, next, archive), elf_end);
      if (elf_kind(member.get()) == ELF_K_ELF) {
        if (Result<void> added = add_object(member.get()); !added) return added;
      }
      next = elf_next(member.get());
    }
    return {};
  }

 private:
  Result<void> add_fatbin(std::string_view fatbin, bool is_relocatable) {
    Result<module::DeviceCode> code = module::extract_ptx(fatbin.data(), name_, architecture_);
    if (code) {
      module::PtxUnit& ptx = code->units[0];
      // A fatbin may not name its source, or may name the stand-in that nvcc was given for it.
      if (!ptx.origin.starts_with("the PTX of") || name_.ends_with(".cu"))
        ptx.origin = "the PTX of " + std::filesystem::path(name_).filename().string();
      files_.units.push_back({std::move(ptx), std::string(fatbin), is_relocatable});
      return {};
    }
    if (code.error().kind != Error::Kind::kUnsupported) return tl::unexpected(code.error());
    return module::extract_cubin(fatbin, std::nullopt).map([&](const std::string& cubin) {
      std::vector<std::string> kernels = kernels_in(cubin);
      // Nearly every program has a cubin with no kernel, which nvcc's linker leaves.
      if (cubin.empty() || !kernels.empty())
        files_.unreadable.push_back({code.error().message, std::move(kernels)});
    });
  }

  tl::unexpected<Error> failure(const Error& error) const {
    return tl::unexpected(Error{error.kind, fmt::format("cannot read `{}`: {}", name_, error.message)});
  }

  tl::unexpected<Error> damaged() const { return failure({.message = "it is cut short or damaged"}); }

  DeviceFiles& files_;
  const std::string& name_;
  u32 architecture_;
};

}  // namespace

Result<void> add_file(DeviceFiles& files, const std::filesystem::path& path, const std::string& name,
                      u32 architecture) {
  const report::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) return report::file_error("read", name);
  if (std::filesystem::is_directory(path)) return invalid(fmt::format("`{}` is a folder", name));
  FileReader reader(files, name, architecture);
  elf_version(EV_CURRENT);
  const ElfHandle elf(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr), elf_end);
  if (elf_kind(elf.get()) == ELF_K_ELF) return reader.add_object(elf.get());
  if (elf_kind(elf.get()) == ELF_K_AR) return reader.add_archive(file.get(), elf.get());

  if (Result<void> fits = ptx::check_file_size(path.c_str(), name); !fits) return fits;
  std::string bytes = report::read_rest(file.get());
  if (bytes.starts_with(kFatbinMagic)) return reader.add_fatbins(bytes, false);
  bytes.erase(bytes.find_last_not_of('\0') + 1);  // NVRTC ends its PTX with one
  if (path.extension() != ".ptx" && bytes.find(".version") == std::string::npos) {
    return invalid(
        fmt::format("`{}` is not a `.cu` file, PTX, a program, a library or an object file", name));
  }
  files.units.push_back({.ptx = {std::move(bytes), fmt::format("`{}`", name)}});
  return {};
}

}  // namespace warpsan::listing
