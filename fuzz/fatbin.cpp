// Takes the PTX and the machine code out of a fatbin, an ELF file or an archive.
#include "harness/fuzzer.h"
#include "listing/device_files.h"

namespace warpsan::fuzz {
namespace {

bool try_fatbin(std::string_view input) {
  constexpr u32 kArchitecture = 90;
  listing::DeviceFiles files;
  const Result<void> added = listing::add_file(files, MemoryFile(input).path(), "input", kArchitecture);
  require(added || added.error().message.find("`input`") != std::string::npos, "an error names the file");

  // AddressSanitizer does not see past the end of a mapped file, as it does here.
  for (const std::string_view fatbin :
       module::split_fatbins(input).value_or(std::vector<std::string_view>())) {
    const Result<module::DeviceCode> code = module::extract_ptx(fatbin.data(), "input", kArchitecture);
    require(!code || code->units.size() == 1, "a fatbin gives one unit");
    const Result<std::string> cubin = module::extract_cubin(fatbin, kArchitecture);
    require(cubin || !cubin.error().message.empty(), "an error has a message");
  }
  return !files.units.empty();
}

const Fuzzer fatbin_fuzzer(try_fatbin);

}  // namespace
}  // namespace warpsan::fuzz
