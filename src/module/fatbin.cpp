// Only the wrapper is in NVIDIA's headers. The rest of the layout was observed in the output of nvcc 12
// and 13, so every field is checked before it is trusted.
#include "module/fatbin.h"

#include <fmt/core.h>
#include <lz4.h>
#include <zstd.h>

#include <array>
#include <cstring>
#include <filesystem>
#include <optional>
#include <string_view>
#include <tuple>
#include <utility>

#include "module/compression.h"
#include "ptx/limits.h"

namespace warpsan::module {
namespace {

constexpr u32 kElfMagic = 0x464C457F;

struct Wrapper {
  static constexpr u32 kMagic = 0x466243B1;
  static constexpr u32 kWholeProgram = 1;
  static constexpr u32 kLinked = 2;

  u32 magic;
  u32 version;
  const char* fatbin;
  const char* const* units;  // of a linked program: their fatbins, and then null
};

struct Header {
  static constexpr u32 kMagic = 0xBA55ED50;

  u32 magic;
  u16 version;
  u16 header_bytes;
  u64 entries_bytes;
};

struct EntryHeader {
  static constexpr u16 kPtx = 1;
  static constexpr u16 kCubin = 2;
  static constexpr u64 kLz4 = 0x2000;
  static constexpr u64 kZstd = 0x8000;
  static constexpr u64 kArchitectureSpecific = 0x100000;  // as in sm_90a
  static constexpr u64 kFamilySpecific = 0x200000;        // as in sm_100f

  u16 kind;
  u16 version;
  u32 header_bytes;
  u64 payload_bytes;
  u32 compressed_bytes;
  u32 options_offset;
  u32 code_version;
  u32 architecture;
  u32 source_offset;
  u32 source_bytes;
  u64 flags;
  u64 reserved;
  u64 uncompressed_bytes;
};

static_assert(sizeof(Header) == 16 && sizeof(EntryHeader) == 64);

struct Entry {
  EntryHeader header;
  std::string_view source;
  std::string_view options;  // for ptxas
  std::string_view payload;

  CodeTarget target() const {
    if ((header.flags & EntryHeader::kArchitectureSpecific) != 0) return {header.architecture, 'a'};
    return {header.architecture, (header.flags & EntryHeader::kFamilySpecific) != 0 ? 'f' : '\0'};
  }
  std::tuple<u32, bool, bool> age() const {
    return {header.architecture, target().suffix == 'a', target().suffix == 'f'};
  }

  bool runs_on(u32 architecture) const {
    // Machine code is for one generation only.
    if (header.kind == EntryHeader::kCubin && header.architecture / 10 != architecture / 10) return false;
    return target().runs_on(architecture);
  }
};

tl::unexpected<Error> damaged(std::string_view why) {
  return invalid(fmt::format("the program's device code is damaged: {}", why));
}

template <typename T>
std::optional<T> read_prefix(std::string_view bytes) {
  if (bytes.size() < sizeof(T)) return std::nullopt;
  T value;
  std::memcpy(&value, bytes.data(), sizeof(T));
  return value;
}

Result<std::string_view> find_entries(const char* fatbin) {
  Header header{};
  std::memcpy(&header, fatbin, sizeof header);
  if (header.magic != Header::kMagic || header.header_bytes != sizeof header) {
    return damaged("it does not start with a fatbin header");
  }
  return std::string_view(fatbin + sizeof header, header.entries_bytes);
}

// They are a place in the header, whose offset and size come at `options_offset`.
std::string_view options_in(std::string_view header, u32 options_offset) {
  if (options_offset == 0 || options_offset > header.size()) return {};
  const auto place = read_prefix<std::array<u32, 2>>(header.substr(options_offset));
  return place && (*place)[0] <= header.size() ? header.substr((*place)[0], (*place)[1]) : "";
}

Result<Entry> take_entry(std::string_view& entries) {
  const auto header = read_prefix<EntryHeader>(entries);
  if (!header || header->header_bytes < sizeof(EntryHeader) || header->header_bytes > entries.size() ||
      header->payload_bytes > entries.size() - header->header_bytes) {
    return damaged("an entry does not fit in the fatbin");
  }
  if (u64{header->source_offset} + header->source_bytes > header->header_bytes) {
    return damaged("an entry's name lies outside its header");
  }
  const Entry entry{*header, entries.substr(header->source_offset, header->source_bytes),
                    options_in(entries.substr(0, header->header_bytes), header->options_offset),
                    entries.substr(header->header_bytes, header->payload_bytes)};
  entries.remove_prefix(header->header_bytes + header->payload_bytes);
  return entry;
}

Result<std::string> unpack(std::string_view packed, u64 size, bool is_zstd) {
  if (size > packed.size() * (is_zstd ? kBestZstdRatio : kBestLz4Ratio))
    return damaged("the PTX does not decompress");
  std::string text(size, '\0');
  const bool whole =
      is_zstd
          ? ZSTD_decompress(text.data(), text.size(), packed.data(), packed.size()) == text.size()
          : std::cmp_equal(LZ4_decompress_safe(packed.data(), text.data(), static_cast<int>(packed.size()),
                                               static_cast<int>(text.size())),
                           text.size());
  if (!whole) return damaged("the PTX does not decompress");
  return text;
}

Result<std::string> decompress(const Entry& entry) {
  const EntryHeader& header = entry.header;
  const bool is_compressed = (header.flags & (EntryHeader::kZstd | EntryHeader::kLz4)) != 0;
  const u64 size = is_compressed ? header.uncompressed_bytes : entry.payload.size();
  const Result<void> fits = ptx::check_text_size(std::max(size, entry.payload.size()),
                                                 header.kind == EntryHeader::kPtx ? "the PTX" : "a cubin");
  if (!fits) return tl::unexpected(fits.error());
  try {
    if (!is_compressed) return std::string(entry.payload);
    if (header.compressed_bytes > entry.payload.size()) return damaged("the compressed PTX is cut short");
    return unpack(entry.payload.substr(0, header.compressed_bytes), size,
                  (header.flags & EntryHeader::kZstd) != 0);
  } catch (const std::bad_alloc&) {
    return ptx::out_of_memory();
  }
}

Result<PtxUnit> read_fatbin(const char* fatbin, u32 architecture) {
  auto entries = find_entries(fatbin);
  if (!entries) return tl::unexpected(entries.error());

  std::optional<Entry> best;
  std::string lack = "holds no PTX";
  std::string other_device;
  while (!entries->empty()) {
    const auto entry = take_entry(*entries);
    if (!entry) return tl::unexpected(entry.error());
    if (entry->header.kind != EntryHeader::kPtx) continue;
    if (!entry->runs_on(architecture)) {
      lack = fmt::format("holds PTX for compute_{}, but none that an sm_{} device can run",
                         entry->header.architecture, architecture);
      if (const std::optional<u32> device = device_for(entry->target()); device > architecture)
        other_device = fmt::format("pass `--device sm_{}`, or ", *device);
    } else if (!best || entry->age() > best->age()) {
      best = *entry;
    }
  }
  if (!best) {
    return unsupported(fmt::format(
        "the program's device code {0}; {2}build it with `-gencode arch=compute_{1},code=compute_{1}`", lack,
        architecture, other_device));
  }

  auto text = decompress(*best);
  if (!text) return tl::unexpected(text.error());
  text->erase(text->find_last_not_of('\0') + 1);
  const std::string source = std::filesystem::path(best->source).filename();
  return PtxUnit{std::move(*text), source.empty() ? "the program's PTX" : "the PTX of " + source,
                 std::string(best->options)};
}

Result<std::optional<Entry>> find_cubin(std::string_view entries, std::optional<u32> architecture) {
  std::optional<Entry> best;
  while (!entries.empty()) {
    const auto entry = take_entry(entries);
    if (!entry) return tl::unexpected(entry.error());
    if (entry->header.kind != EntryHeader::kCubin || (architecture && !entry->runs_on(*architecture)))
      continue;
    if (!best || entry->age() > best->age()) best = *entry;
  }
  return best;
}

// The cubin is seldom needed, so it stays packed. It is copied, as a program may free what it has loaded.
DeviceCode with_cubin(DeviceCode code, const char* fatbin, u32 architecture) {
  code.architecture = architecture;
  if (fatbin == nullptr) return code;
  const std::optional<Entry> cubin =
      find_cubin(find_entries(fatbin).value_or(""), architecture).value_or(std::nullopt);
  if (!cubin) return code;
  code.cubin = [header = cubin->header, payload = std::string(cubin->payload)] {
    return decompress({.header = header, .payload = payload});
  };
  return code;
}

// NVIDIA's device runtime is linked into most such programs, used or not, and has no PTX for older devices.
Result<DeviceCode> read_linked(const char* const* fatbins, u32 architecture) {
  DeviceCode code;
  for (; fatbins != nullptr && *fatbins != nullptr; ++fatbins) {
    Result<PtxUnit> unit = read_fatbin(*fatbins, architecture);
    if (unit) {
      code.units.push_back(std::move(*unit));
    } else if (unit.error().kind != Error::Kind::kUnsupported) {
      return tl::unexpected(unit.error());
    } else if (code.lack.empty()) {
      code.lack = unit.error().message;
    }
  }
  if (!code.units.empty()) return code;
  return code.lack.empty() ? damaged("it lists no units") : unsupported(code.lack);
}

// Reads no further than a zero byte, which may end a short text.
bool starts_with(const char* bytes, u32 magic) {
  return std::strncmp(bytes, reinterpret_cast<const char*>(&magic), sizeof magic) == 0;
}

}  // namespace

Result<DeviceCode> extract_ptx(const void* image, const std::string& origin, u32 architecture) {
  const auto alone = [](PtxUnit unit) {
    DeviceCode code;
    code.units.push_back(std::move(unit));  // a list in braces would copy the text
    return code;
  };
  const auto beside = [architecture](const char* fatbin) {
    return [=](DeviceCode code) { return with_cubin(std::move(code), fatbin, architecture); };
  };
  const auto* bytes = static_cast<const char*>(image);
  if (starts_with(bytes, Header::kMagic))
    return read_fatbin(bytes, architecture).map(alone).map(beside(bytes));
  if (starts_with(bytes, kElfMagic)) {
    return unsupported(
        "the program loads a cubin, which holds no PTX; load what `nvcc -ptx` or `nvrtcGetPTX` gives "
        "instead");
  }
  if (!starts_with(bytes, Wrapper::kMagic)) {
    return ptx::check_text_size(strnlen(bytes, ptx::kMostTextBytes + 1)).map([&] {
      return with_cubin(alone({bytes, origin}), nullptr, architecture);
    });
  }

  Wrapper wrapper{};
  std::memcpy(&wrapper, image, sizeof wrapper);
  if (wrapper.version == Wrapper::kLinked)
    return read_linked(wrapper.units, architecture).map(beside(wrapper.fatbin));
  if (wrapper.version != Wrapper::kWholeProgram) {
    return unsupported(fmt::format("version {} of the fatbin wrapper is not supported", wrapper.version));
  }
  if (wrapper.fatbin == nullptr) return damaged("its wrapper holds no fatbin");
  return read_fatbin(wrapper.fatbin, architecture).map(alone).map(beside(wrapper.fatbin));
}

std::optional<std::string> copy_of_image(const void* image) {
  const auto* bytes = static_cast<const char*>(image);
  if (starts_with(bytes, Wrapper::kMagic)) return std::nullopt;
  if (starts_with(bytes, kElfMagic)) return std::string(bytes, sizeof kElfMagic);
  if (!starts_with(bytes, Header::kMagic)) return bytes;
  return std::string(bytes, sizeof(Header) + find_entries(bytes).value_or("").size());
}

Result<std::vector<std::string_view>> split_fatbins(std::string_view section) {
  std::vector<std::string_view> fatbins;
  for (size_t start = 0; (start = section.find_first_not_of('\0', start)) != std::string_view::npos;) {
    const std::string_view rest = section.substr(start);
    const auto header = read_prefix<Header>(rest);
    if (!header || header->magic != Header::kMagic || header->header_bytes != sizeof(Header))
      return damaged("it does not start with a fatbin header");
    if (header->entries_bytes > rest.size() - sizeof(Header)) return damaged("a fatbin is cut short");
    if (header->entries_bytes != 0) fatbins.push_back(rest.substr(0, sizeof(Header) + header->entries_bytes));
    start += sizeof(Header) + header->entries_bytes;
  }
  return fatbins;
}

std::vector<CodeTarget> ptx_targets(std::string_view fatbin) {
  std::vector<CodeTarget> targets;
  for (std::string_view entries = fatbin.substr(sizeof(Header)); !entries.empty();) {
    const Result<Entry> entry = take_entry(entries);
    if (!entry) break;
    if (entry->header.kind == EntryHeader::kPtx) targets.push_back(entry->target());
  }
  return targets;
}

Result<std::string> extract_cubin(std::string_view fatbin, std::optional<u32> architecture) {
  return find_cubin(fatbin.substr(sizeof(Header)), architecture)
      .and_then([](const std::optional<Entry>& best) { return best ? decompress(*best) : std::string(); });
}

}  // namespace warpsan::module
