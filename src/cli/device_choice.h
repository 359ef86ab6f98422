// Which GPU to model when the user names none: the usual one, unless only a newer one can run the code.
#pragma once

#include <string>

#include "support/integers.h"

namespace warpsan::cli {

// `target` is as in "100a".
u32 device_for_target(const std::string& target);

// A file that cannot be read gives the usual device; whoever goes on to use it says what is wrong.
u32 device_for_ptx_file(const std::string& path);

// Takes a program on the PATH, any other ELF file, or a `.ptx` file.
u32 device_for_file(const std::string& name);

}  // namespace warpsan::cli
