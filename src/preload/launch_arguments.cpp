#include "preload/launch_arguments.h"

#include <fmt/core.h>

#include <charconv>
#include <map>

#include "report/files.h"

namespace warpsan::preload {
namespace {

template <typename T>
std::optional<T> number_in(std::string_view text) {
  T number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  return error == std::errc() && end == text.end() ? std::optional(number) : std::nullopt;
}

template <typename T>
std::optional<std::string> bytes_of(std::string_view text) {
  const std::optional<T> number = number_in<T>(text);
  if (!number) return std::nullopt;
  return std::string(reinterpret_cast<const char*>(&*number), sizeof(T));
}

}  // namespace

Result<KernelArgument> read_kernel_argument(std::string_view text) {
  const std::map<std::string_view, std::optional<std::string> (*)(std::string_view)> scalars{
      {"i8", bytes_of<signed char>}, {"u8", bytes_of<u8>},     {"i16", bytes_of<s16>}, {"u16", bytes_of<u16>},
      {"i32", bytes_of<s32>},        {"u32", bytes_of<u32>},   {"i64", bytes_of<s64>}, {"u64", bytes_of<u64>},
      {"f32", bytes_of<float>},      {"f64", bytes_of<double>}};
  const size_t colon = text.find(':');
  const std::string_view kind = colon == std::string_view::npos ? "" : text.substr(0, colon);
  const std::string_view rest = text.substr(colon + 1);

  if (const auto scalar = scalars.find(kind); scalar != scalars.end()) {
    if (const auto bytes = scalar->second(rest)) return KernelArgument{*bytes};
    return invalid(fmt::format("in `--arg {}`, `{}` is not a number of that type", text, rest));
  }
  if (kind == "file" || kind == "struct") {
    const std::optional<std::string> bytes = report::read_file(rest);
    if (!bytes) return invalid(fmt::format("there is no file `{}` that can be read", rest));
    return KernelArgument{*bytes, kind == "file" ? std::optional(bytes->size()) : std::nullopt};
  }
  if (kind != "zero" && kind != "undefined" && kind != "random") {
    return invalid(
        fmt::format("`--arg {}` is neither a scalar, such as `i32:7` or `f32:0.5`, nor a buffer: "
                    "`zero:BYTES`, `undefined:BYTES`, `random:BYTES` or `file:PATH`",
                    text));
  }
  KernelArgument buffer{
      .buffer_size = number_in<u64>(rest), .is_zeroed = kind == "zero", .is_random = kind == "random"};
  if (!buffer.buffer_size)
    return invalid(fmt::format("in `--arg {}`, `{}` is not a number of bytes", text, rest));
  return buffer;
}

}  // namespace warpsan::preload
