#include "cli/device_choice.h"

#include <fcntl.h>
#include <gelf.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <memory>

#include "cli/installation.h"
#include "module/fatbin.h"
#include "report/files.h"

namespace warpsan::cli {
namespace {

// For each unit that has PTX, the targets that it has it for.
using UnitTargets = std::vector<std::vector<CodeTarget>>;

void add_targets(std::string_view section, UnitTargets& units) {
  const Result<std::vector<std::string_view>> fatbins = module::split_fatbins(section);
  if (!fatbins) return;
  for (const std::string_view fatbin : *fatbins) {
    std::vector<CodeTarget> targets = module::ptx_targets(fatbin);
    if (!targets.empty()) units.push_back(std::move(targets));
  }
}

UnitTargets targets_in(Elf* elf) {
  UnitTargets units;
  size_t names = 0;
  if (elf_getshdrstrndx(elf, &names) != 0) return units;
  GElf_Shdr header;
  for (Elf_Scn* section = elf_nextscn(elf, nullptr); gelf_getshdr(section, &header) != nullptr;
       section = elf_nextscn(elf, section)) {
    const char* text = elf_strptr(elf, names, header.sh_name);
    const std::string_view name = text == nullptr ? "" : text;
    if (name != ".nv_fatbin" && name != "__nv_relfatbin") continue;
    const Elf_Data* data = elf_rawdata(section, nullptr);
    if (data != nullptr && data->d_buf != nullptr)
      add_targets({static_cast<const char*>(data->d_buf), data->d_size}, units);
  }
  return units;
}

}  // namespace

u32 device_for_target(const std::string& target) {
  CodeTarget parsed;
  const char* end = std::from_chars(target.data(), target.data() + target.size(), parsed.architecture).ptr;
  parsed.suffix = *end;
  return device_for(parsed).value_or(kUsualDevice);
}

u32 device_for_ptx_file(const std::string& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return kUsualDevice;
  // Only comments and `.version` come before it.
  constexpr int kMostWords = 10'000;
  constexpr int kLongestWord = 256;
  std::ifstream file(path);
  std::string word;
  for (int count = 0; count < kMostWords && word != ".target"; ++count) {
    file.width(kLongestWord);
    file >> word;
  }
  file.width(kLongestWord);
  if (word != ".target" || !(file >> word) || !word.starts_with("sm_")) return kUsualDevice;
  return device_for_target(word.substr(word.find('_') + 1));
}

u32 device_for_file(const std::string& name) {
  if (name.ends_with(".ptx")) return device_for_ptx_file(name);
  const std::filesystem::path path = find_program(name).value_or(name);
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return kUsualDevice;
  const report::Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  elf_version(EV_CURRENT);
  const std::unique_ptr<Elf, decltype(&elf_end)> elf(elf_begin(file.get(), ELF_C_READ_MMAP, nullptr),
                                                     elf_end);
  const UnitTargets units = targets_in(elf.get());
  const auto runs_all = [&](u32 device) {
    return std::ranges::all_of(units, [&](const std::vector<CodeTarget>& targets) {
      return std::ranges::any_of(targets, [&](CodeTarget target) { return target.runs_on(device); });
    });
  };
  return first_device_that(runs_all).value_or(kUsualDevice);
}

}  // namespace warpsan::cli
