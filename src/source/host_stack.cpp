#include "source/host_stack.h"

#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <execinfo.h>
#include <gnu/libc-version.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <filesystem>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "source/names.h"

namespace warpsan::source {
namespace {

constexpr int kMaxFrames = 64;

const char* text_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  return dwarf_formstring(dwarf_attr_integrate(&die, name, &attribute));
}

u32 number_attribute(Dwarf_Die& die, unsigned name) {
  Dwarf_Attribute attribute;
  Dwarf_Word value = 0;
  return dwarf_formudata(dwarf_attr(&die, name, &attribute), &value) == 0 ? static_cast<u32>(value) : 0;
}

std::string name_of(Dwarf_Die& function) {
  if (const char* mangled = text_attribute(function, DW_AT_linkage_name)) return function_name(mangled);
  const char* name = text_attribute(function, DW_AT_name);
  return name ? name : "";
}

// Appends the functions below `scope` that hold the address, innermost first. Unlike `dwarf_getscopes`, it
// also looks inside scopes that do not hold the address, which is where a lambda's code is described.
bool find_functions(Dwarf_Die& scope, Dwarf_Addr address, std::vector<Dwarf_Die>& functions) {
  Dwarf_Die child;
  for (int end = dwarf_child(&scope, &child); end == 0; end = dwarf_siblingof(&child, &child)) {
    const int tag = dwarf_tag(&child);
    const bool holds =
        (tag == DW_TAG_subprogram || tag == DW_TAG_inlined_subroutine) && dwarf_haspc(&child, address) == 1;
    const bool found_inside = find_functions(child, address, functions);
    if (holds) functions.push_back(child);
    if (holds || found_inside) return true;
  }
  return false;
}

Frame frame_at(Dwarf_Die& unit, const char* file, u32 line) {
  if (file == nullptr) return {};
  const char* folder = text_attribute(unit, DW_AT_comp_dir);
  const std::string path = (std::filesystem::path(folder ? folder : "") / file).lexically_normal();
  // Columns are left out: they count in nvcc's rewritten source, not in the user's.
  return {.file = path, .line = line, .library = is_library_path(path)};
}

Frame inlined_at(Dwarf_Die& unit, Dwarf_Die& function) {
  Dwarf_Files* files = nullptr;
  if (dwarf_getsrcfiles(&unit, &files, nullptr) != 0) return {};
  const char* file = dwarf_filesrc(files, number_attribute(function, DW_AT_call_file), nullptr, nullptr);
  return frame_at(unit, file, number_attribute(function, DW_AT_call_line));
}

Stack frames_in_unit(Dwarf_Die& unit, Dwarf_Addr address) {
  Dwarf_Line* row = dwarf_getsrc_die(&unit, address);
  int line = 0;
  if (dwarf_lineno(row, &line) != 0) return {};
  Stack frames{frame_at(unit, dwarf_linesrc(row, nullptr, nullptr), static_cast<u32>(line))};

  std::vector<Dwarf_Die> functions;
  find_functions(unit, address, functions);
  for (Dwarf_Die& function : functions) {
    frames.back().function = name_of(function);
    if (dwarf_tag(&function) != DW_TAG_inlined_subroutine) break;
    frames.push_back(inlined_at(unit, function));
  }
  return frames;
}

Stack frames_in_module(Dwfl_Module* module, Dwarf_Addr address) {
  Stack frames;
  Dwarf_Addr bias = 0;
  // Units are searched one by one because clang writes no address index.
  for (Dwarf_Die* unit = nullptr; frames.empty() && (unit = dwfl_module_nextcu(module, unit, &bias));) {
    if (dwarf_haspc(unit, address - bias) == 1) frames = frames_in_unit(*unit, address - bias);
  }
  if (frames.empty()) frames.emplace_back();
  if (frames.back().function.empty()) {
    const char* symbol = dwfl_module_addrname(module, address);
    if (symbol) frames.back().function = function_name(symbol);
  }
  return frames;
}

// For `kernel<<<...>>>()` nvcc calls a host function of the kernel's name, which calls generated stubs.
void drop_launch_stubs(Stack& stack) {
  const auto outermost = std::find_if(stack.rbegin(), stack.rend(), [](const Frame& frame) {
    return frame.function.find("__device_stub_") != std::string::npos;
  });
  if (outermost != stack.rend() && outermost != stack.rbegin())
    stack.erase(stack.begin(), outermost.base() + 1);
}

class Symboliser {
 public:
  Stack symbolise(std::span<void* const> return_addresses) {
    const std::scoped_lock lock(mutex_);
    Stack stack;
    for (void* return_address : return_addresses) {
      for (const Frame& frame : frames_of(reinterpret_cast<Dwarf_Addr>(return_address) - 1)) {
        const bool is_anonymous = frame.function.empty() && frame.file.empty();
        if (!is_anonymous && frame.function != "_start") stack.push_back(frame);
      }
    }
    drop_launch_stubs(stack);
    return stack;
  }

 private:
  const Stack& frames_of(Dwarf_Addr address) {
    const auto [entry, is_new] = frames_.try_emplace(address);
    if (!is_new) return entry->second;
    Dwfl_Module* module = find_module(address);
    if (module && !holds(module, &capture_host_stack) && !holds(module, &gnu_get_libc_version)) {
      entry->second = frames_in_module(module, address);
    }
    return entry->second;
  }

  Dwfl_Module* find_module(Dwarf_Addr address) {
    Dwfl_Module* module = dwfl_addrmodule(session_.get(), address);
    if (module && holds(module, address)) return module;
    dwfl_report_begin(session_.get());
    dwfl_linux_proc_report(session_.get(), getpid());
    dwfl_report_end(session_.get(), nullptr, nullptr);
    return dwfl_addrmodule(session_.get(), address);
  }

  static bool holds(Dwfl_Module* module, Dwarf_Addr address) {
    Dwarf_Addr start = 0;
    Dwarf_Addr end = 0;
    dwfl_module_info(module, nullptr, &start, &end, nullptr, nullptr, nullptr, nullptr);
    return start <= address && address < end;
  }

  template <typename Function>
  static bool holds(Dwfl_Module* module, Function* function) {
    return holds(module, reinterpret_cast<Dwarf_Addr>(function));
  }

  // The standard search for separate debug files would ask debuginfod servers.
  static constexpr Dwfl_Callbacks kCallbacks{.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = [](auto...) { return -1; }};

  std::mutex mutex_;
  std::unique_ptr<Dwfl, decltype(&dwfl_end)> session_{dwfl_begin(&kCallbacks), dwfl_end};
  std::map<Dwarf_Addr, Stack> frames_;
};

Stack symbolise(std::span<void* const> return_addresses) {
  // Never destroyed: what is pending at exit is judged after static destructors have run.
  static auto* const symboliser = new Symboliser;
  return symboliser->symbolise(return_addresses);
}

}  // namespace

HostStack capture_host_stack() {
  std::array<void*, kMaxFrames> buffer{};
  const std::span frames(buffer.data(), backtrace(buffer.data(), kMaxFrames));
  // A sanitizer in the program wraps `backtrace`, and so adds a frame before ours.
  const auto caller = std::ranges::find(frames, __builtin_return_address(0));
  return [addresses = std::vector(caller, frames.end())] { return symbolise(addresses); };
}

CodeSite capture_code_site(u64 interrupted) {
  std::array<void*, kMaxFrames> buffer{};
  const std::span frames(buffer.data(), backtrace(buffer.data(), kMaxFrames));
  auto first = std::ranges::find(frames, reinterpret_cast<void*>(interrupted));
  if (first == frames.end()) {
    first = frames.begin();
  } else {
    *first = reinterpret_cast<void*>(interrupted + 1);  // as if it were a return address
  }
  const std::span wanted(first, frames.end());
  const std::string_view bytes(reinterpret_cast<const char*>(wanted.data()), wanted.size_bytes());
  return {std::hash<std::string_view>()(bytes) | 1,
          [addresses = std::vector(first, frames.end())] { return symbolise(addresses); }};
}

SourceLocation host_site(const HostStack& stack, std::string label) {
  return {.label = std::move(label), .host_stack = stack ? stack() : Stack{}};
}

}  // namespace warpsan::source
