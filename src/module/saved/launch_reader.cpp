// A launch file may come from anyone, so all that the machine relies on is checked here.
#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <charconv>
#include <fstream>

#include "machine/pool_map.h"
#include "module/saved/launch_file.h"
#include "module/saved/parts.h"
#include "ptx/limits.h"
#include "report/json_field.h"
#include "report/json_reader.h"
#include "support/devices.h"
#include "support/schedule.h"

namespace warpsan::module {
namespace {

using report::JsonField;

// Sums of a few numbers up to this do not overflow.
constexpr u64 kLargestNumber = u64{1} << 60;

template <typename Enum, size_t Count>
Enum read_named(const JsonField& field, const std::array<const char*, Count>& names) {
  const auto found = std::ranges::find(names, field.text());
  field.require(found != names.end(), "a name that this warpsan knows");
  return static_cast<Enum>(found - names.begin());
}

template <size_t Count, typename Read>
auto read_array(const JsonField& field, Read read) {
  const auto elements = field.each(read);
  field.require(elements.size() == Count, fmt::format("a list of {}", Count));
  std::array<typename decltype(elements)::value_type, Count> array{};
  std::ranges::copy(elements, array.begin());
  return array;
}

source::HostStack read_stack(const JsonField& field) {
  if (field.is_null()) return {};
  return [stack = field.each(report::read_frame)] { return stack; };
}

Settings read_settings(const JsonField& field) {
  Settings settings{.is_model_chosen = !field["model"].is_null(),
                    .architecture = field["device"].number<u32>(),
                    .multiprocessors = field["sms"].number_within<u32>(0, kMostMultiprocessors),
                    .memory_bytes = field["device_memory"].number_within<u64>(0, kMostDeviceMemory),
                    .strict = field["strict"].flag(),
                    .seed = field["seed"].number<u64>(),
                    .schedules = field["schedules"].number_within<u64>(0, kMostSchedules),
                    .auto_schedules = field.has("auto_schedules") && field["auto_schedules"].flag(),
                    .replay = field["replay"].text(),
                    .max_steps = field["max_steps"].number<u64>()};
  if (settings.is_model_chosen) settings.model = read_named<Model>(field["model"], kModelNames);
  field["device"].require(
      std::ranges::count(kKnownDevices, settings.architecture, &KnownDevice::architecture) != 0,
      "a device that this warpsan knows");
  field["replay"].require(settings.replay.empty() || read_token(settings.replay).has_value(), "a token");
  return settings;
}

LaunchShape read_shape(const JsonField& field) {
  LaunchShape shape{.grid = report::read_position(field["grid"]),
                    .block = report::read_position(field["block"]),
                    .dynamic_shared_bytes = field["shared"].number<u32>(),
                    .cooperative = field["cooperative"].flag()};
  if (!field["cluster"].is_null()) shape.cluster = report::read_position(field["cluster"]);
  return shape;
}

// A file that does not mention them is of a launch that they did not limit.
std::optional<machine::RegisterUse> read_registers(const JsonField& launch) {
  if (!launch.has("registers")) return machine::RegisterUse();
  const JsonField field = launch["registers"];
  if (field.is_null()) return std::nullopt;
  return machine::RegisterUse{field["count"].number_within<u32>(0, machine::kMostRegisters),
                              field["adjustable"].flag()};
}

machine::Object read_object(const JsonField& field, u64 lowest_address) {
  return {.kind = read_named<machine::Object::Kind>(field["kind"], kObjectKindNames),
          .address = field["address"].number_within<u64>(lowest_address, kLargestNumber),
          .size = field["size"].number_within<u64>(0, kMostDeviceMemory),
          .name = field["name"].text(),
          .allocated_at = read_stack(field["allocated_at"]),
          .freed_at = read_stack(field["freed_at"]),
          .is_freed = field["freed"].flag(),
          .is_on_heap = field["heap"].flag(),
          .label = field.has("label") ? field["label"].text() : ""};
}

machine::AddressRange read_range(const JsonField& field) {
  const auto [begin, end] = read_array<2>(field, &JsonField::number<u64>);
  return {begin, end};
}

machine::PoolMap::Span read_span(const JsonField& field) {
  machine::PoolMap::Span span{read_range(field["range"]), read_range(field["pool"])};
  if (field["piece"].is_null()) return span;
  machine::Object piece = read_object(field["piece"], 1);
  piece.is_piece = true;
  field["range"].require(machine::AddressRange::of(piece).contains(span.range), "within its piece");
  span.piece = std::make_shared<machine::Object>(std::move(piece));
  return span;
}

std::shared_ptr<machine::PoolMap> read_pools(const JsonField& field) {
  auto pools = std::make_shared<machine::PoolMap>();
  for (const machine::PoolMap::Span& span : field["spans"].each(read_span)) pools->assign(span);
  pools->unchecked = read_range(field["unchecked"]);
  return pools;
}

std::vector<SavedObject> read_objects(const JsonField& list) {
  u64 first_free = 1;
  return list.each([&](const JsonField& field) {
    machine::Object object = read_object(field, first_free);
    if (field.has("pools")) object.pools = read_pools(field["pools"]);
    field["address"].require(object.address % 16 == 0, "a multiple of 16");
    first_free = object.address + std::max<u64>(object.size, 1);
    return SavedObject{object};
  });
}

machine::Picture read_picture(const JsonField& field) {
  const auto read_side = [](const JsonField& side) { return side.number_within<u32>(1, ~0U); };
  return {.address = field["address"].number<u64>(),
          .pitch = field["pitch"].number<u64>(),
          .size = read_array<3>(field["size"], read_side)};
}

std::pair<u64, machine::Texture> read_texture(const JsonField& field) {
  const auto one_two_or_four = [&](const char* key) {
    const u8 number = field[key].number_within<u8>(1, 4);
    field[key].require(number != 3, "1, 2 or 4");
    return number;
  };
  const auto float_bits = [&](const char* key) { return std::bit_cast<float>(field[key].number<u32>()); };
  const auto read_edge = [](const JsonField& edge) {
    return read_named<machine::Texture::Edge>(edge, kEdgeNames);
  };
  const machine::Texture texture{
      .format = {.kind = read_named<machine::TexelFormat::Kind>(field["kind"], kTexelKindNames),
                 .channels = one_two_or_four("channels"),
                 .channel_bytes = one_two_or_four("channel_bytes")},
      .levels = field["levels"].each(read_picture),
      .edges = read_array<3>(field["edges"], read_edge),
      .border = read_array<4>(field["border"], &JsonField::number<u32>),
      .is_buffer = field["buffer"].flag(),
      .has_unit_coordinates = field["unit_coordinates"].flag(),
      .gives_unit_values = field["unit_values"].flag(),
      .blends_texels = field["blends_texels"].flag(),
      .blends_levels = field["blends_levels"].flag(),
      .level_bias = float_bits("level_bias_bits"),
      .lowest_level = float_bits("lowest_level_bits"),
      .highest_level = float_bits("highest_level_bits")};
  field["levels"].require(!texture.levels.empty(), "a list of levels");
  return {field["handle"].number<u64>(), texture};
}

SavedLaunch read_description(const JsonField& field) {
  const auto read_unit = [](const JsonField& origin) { return PtxUnit{.origin = origin.text()}; };
  const auto read_variable = [](const JsonField& variable) {
    return std::pair(variable["name"].text(), variable["address"].number<u64>());
  };
  const auto variables = field["variables"].each(read_variable);
  const auto textures = field["textures"].each(read_texture);
  SavedLaunch launch{.settings = read_settings(field["settings"]),
                     .number = field["number"].number_within<u64>(1, kLargestNumber),
                     .cycles = field["cycles"].number_within<u64>(0, kLargestNumber),
                     .kernel = field["kernel"].text(),
                     .shape = read_shape(field),
                     .registers = read_registers(field),
                     .host_stack = read_stack(field["host_stack"]),
                     .objects = read_objects(field["objects"]),
                     .variables = {variables.begin(), variables.end()},
                     .textures = {textures.begin(), textures.end()},
                     .heap_bytes = field["heap_bytes"].number<u64>(),
                     .heap_limit = field["heap_limit"].number<u64>()};
  // g++ 12 destroys a nested aggregate twice if a later initialiser throws.
  launch.code.units = field["units"].each(read_unit);
  launch.code.architecture = launch.settings.architecture;
  field["units"].require(!launch.code.units.empty(), "a list of units");
  return launch;
}

void read_contents(PartReader& parts, const JsonField& description, SavedLaunch& launch) {
  for (PtxUnit& unit : launch.code.units) unit.text = parts.take_up_to(ptx::kMostTextBytes, "its PTX");
  launch.parameters = parts.take_up_to(ptx::kMostBytesInSpace, "the block of parameters");
  const std::vector<bool> has_map =
      description["objects"].each([](const JsonField& object) { return object["partly_undefined"].flag(); });
  for (size_t index = 0; index < launch.objects.size(); ++index) {
    auto& [object, bytes, undefined] = launch.objects[index];
    if (object.is_freed) continue;
    const std::string what = fmt::format("the memory at {:#x}", object.address);
    bytes = parts.take_exactly(object.size, what);
    if (has_map[index]) undefined = parts.take_exactly(divide_up(object.size, u64{8}), what);
  }
  if (!parts.is_at_end()) throw PartReader::Damage("something follows its last part");
}

// Takes the first line off.
Result<void> take_format(std::string_view& file) {
  if (!file.starts_with(kLaunchFileMark)) return invalid("is not a saved launch");
  u64 format = 0;
  const auto [end, error] = std::from_chars(file.begin() + kLaunchFileMark.size(), file.end(), format);
  if (error != std::errc() || end == file.end() || *end != '\n' || format == 0)
    return invalid("is damaged: its first line has no format's number");
  if (format > kLaunchFormat) {
    return unsupported(fmt::format("has format {}, and needs a newer warpsan; this one reads up to format {}",
                                   format, kLaunchFormat));
  }
  file = {end + 1, file.end()};
  return {};
}

}  // namespace

bool is_launch_file(const std::filesystem::path& path) {
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(path, ignored)) return false;
  std::string start(kLaunchFileMark.size(), '\0');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == kLaunchFileMark;
}

Result<SavedLaunch> decode_launch(std::string_view file, LaunchParts wanted) {
  if (const Result<void> known = take_format(file); !known) return tl::unexpected(known.error());
  try {
    PartReader parts(file);
    constexpr u64 kLongestDescription = u64{1} << 30;
    const nlohmann::json json =
        nlohmann::json::parse(parts.take_up_to(kLongestDescription, "its description"), nullptr, false);
    if (!json.is_object()) return invalid("is damaged: its description is no JSON object");
    SavedLaunch launch = read_description(JsonField(json));
    if (wanted == LaunchParts::kAll) read_contents(parts, JsonField(json), launch);
    return launch;
  } catch (const std::runtime_error& damage) {  // PartReader's, or JsonField's
    return invalid(fmt::format("is damaged: {}", damage.what()));
  } catch (const std::bad_alloc&) {
    return tl::unexpected(Error{Error::Kind::kLimit, "needs more memory than this process may have"});
  }
}

}  // namespace warpsan::module
