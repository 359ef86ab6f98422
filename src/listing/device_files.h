// Finds the PTX in files, without running them.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "module/fatbin.h"

namespace warpsan::listing {

struct Unit {
  module::PtxUnit ptx;
  std::string fatbin;  // that it came from, if any
  bool is_relocatable = false;
};

struct DeviceFiles {
  // Device code with no PTX that the device can run.
  struct Unreadable {
    std::string why;
    std::vector<std::string> kernels;  // as its machine code names them
  };

  std::vector<Unit> units;
  std::vector<Unreadable> unreadable;
};

// Takes PTX, a fatbin, a program, a shared object, an object file or an archive. Messages call it `name`.
Result<void> add_file(DeviceFiles& files, const std::filesystem::path& path, const std::string& name,
                      u32 architecture);

}  // namespace warpsan::listing
