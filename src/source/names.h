// Turns the compiler's names and paths into the user's.
#pragma once

#include <optional>
#include <string>
#include <string_view>

namespace warpsan::source {

// All that the C++ ABI's demangler prints, unless it refuses the name.
std::optional<std::string> demangle(std::string_view mangled);

// A function's qualified name, with no return type, parameters, template arguments or compiler-made
// namespaces: `_Z3sumIiEvPT_` gives `sum`. A name that is not mangled comes back as it is.
std::string function_name(std::string_view mangled);

// A variable's name as declared, with no enclosing function: `_ZZ3sumPiE4tile` gives `tile`.
std::string variable_name(std::string_view mangled);

// Whether a normalised path lies in the CUDA toolkit's, the system's or warpsan's own headers.
bool is_library_path(std::string_view path);

// A library header as it is included, wherever it is installed: `cub/block/block_scan.cuh`.
std::string_view header_name(std::string_view path);

// Whether nvcc wrote the file while compiling. Such a path is different each time.
bool is_generated_path(std::string_view path);

}  // namespace warpsan::source
