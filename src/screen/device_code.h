// The PTX of the files in device/.
#pragma once

#include <string>
#include <string_view>

namespace warpsan::screen {

// What a module begins with. `version` is 90 for PTX 9.0, and `target` is as in "sm_90a".
std::string module_header(unsigned version, std::string_view target);

// Of checks.cu, with no header.
std::string_view checks_ptx();
// A whole module, of versions.cu.
std::string versions_ptx();

}  // namespace warpsan::screen
