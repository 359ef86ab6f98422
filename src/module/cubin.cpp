// A cubin is an ELF file. Its sections `.nv.info` and `.nv.info.KERNEL` are lists of attributes, which
// `cuobjdump -elf` prints. Their layout was observed in the output of ptxas, so every size is checked before
// it is trusted.
#include "module/cubin.h"

#include <gelf.h>

#include <array>
#include <cstring>
#include <memory>
#include <vector>

namespace warpsan::module {
namespace {

struct InfoAttribute {
  static constexpr u8 kSizedFormat = 4;       // the others have no more than their header
  static constexpr u8 kRegisterCount = 0x2F;  // a symbol's index, and the count
  static constexpr u8 kAdjustsRegisters = 0x54;

  u8 name = 0;
  std::string_view value;
};

std::vector<InfoAttribute> attributes_in(Elf_Scn* section) {
  constexpr size_t kHeaderBytes = 4;
  std::vector<InfoAttribute> attributes;
  const Elf_Data* data = elf_rawdata(section, nullptr);
  if (data == nullptr || data->d_buf == nullptr) return attributes;
  for (std::string_view rest(static_cast<const char*>(data->d_buf), data->d_size);
       rest.size() >= kHeaderBytes;) {
    u16 size = 0;
    if (rest[0] == InfoAttribute::kSizedFormat) std::memcpy(&size, &rest[2], sizeof size);
    attributes.push_back({static_cast<u8>(rest[1]), rest.substr(kHeaderBytes, size)});
    rest.remove_prefix(kHeaderBytes + attributes.back().value.size());
  }
  return attributes;
}

// Empty if there is no such symbol.
std::string symbol_name(Elf* elf, size_t table_index, u32 index) {
  Elf_Scn* table = elf_getscn(elf, table_index);
  GElf_Shdr header;
  GElf_Sym symbol;
  if (gelf_getshdr(table, &header) == nullptr ||
      gelf_getsym(elf_getdata(table, nullptr), static_cast<int>(index), &symbol) == nullptr) {
    return "";
  }
  const char* name = elf_strptr(elf, header.sh_link, symbol.st_name);
  return name == nullptr ? "" : name;
}

}  // namespace

RegisterTable read_registers(std::string cubin) {
  constexpr std::string_view kInfo = ".nv.info";
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_memory(cubin.data(), cubin.size()), elf_end);
  RegisterTable table;
  size_t names = 0;
  if (elf == nullptr || elf_getshdrstrndx(elf.get(), &names) != 0) return table;
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf.get(), section)) != nullptr;) {
    GElf_Shdr header;
    const char* name =
        gelf_getshdr(section, &header) ? elf_strptr(elf.get(), names, header.sh_name) : nullptr;
    if (name == nullptr || !std::string_view(name).starts_with(kInfo)) continue;
    for (const InfoAttribute& attribute : attributes_in(section)) {
      if (attribute.name == InfoAttribute::kAdjustsRegisters && name[kInfo.size()] == '.')
        table[name + kInfo.size() + 1].is_adjustable = true;
      std::array<u32, 2> fields{};
      if (attribute.name != InfoAttribute::kRegisterCount || attribute.value.size() != sizeof fields)
        continue;
      std::memcpy(fields.data(), attribute.value.data(), sizeof fields);
      table[symbol_name(elf.get(), header.sh_link, fields[0])].count = fields[1];
    }
  }
  std::erase_if(table, [](const auto& entry) { return entry.second.count - 1 >= machine::kMostRegisters; });
  return table;
}

}  // namespace warpsan::module
