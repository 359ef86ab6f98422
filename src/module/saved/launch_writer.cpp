#include <fmt/core.h>

#include <bit>
#include <nlohmann/json.hpp>

#include "machine/pool_map.h"
#include "module/saved/launch_file.h"
#include "module/saved/parts.h"

namespace warpsan::module {
namespace {

using Json = nlohmann::json;

template <typename Enum, size_t Count>
const char* name_among(const std::array<const char*, Count>& names, Enum value) {
  return names.at(static_cast<size_t>(value));
}

Json describe(Dim3 size) { return {size.x, size.y, size.z}; }

Json describe(const source::HostStack& stack) {
  if (!stack) return {};
  Json frames = Json::array();
  for (const source::Frame& frame : stack()) {
    frames.push_back({{"file", frame.file},
                      {"line", frame.line},
                      {"column", frame.column},
                      {"function", frame.function},
                      {"library", frame.library}});
  }
  return frames;
}

Json describe(const Settings& settings) {
  const bool follows_ptx = settings.model == Model::kIts && !settings.is_model_chosen;
  return {{"model", follows_ptx ? Json() : Json(name_among(kModelNames, settings.model))},
          {"device", settings.architecture},
          {"sms", settings.multiprocessors},
          {"device_memory", settings.memory_bytes},
          {"strict", settings.strict},
          {"seed", settings.seed},
          {"schedules", settings.schedules},
          {"auto_schedules", settings.auto_schedules},
          {"replay", settings.replay},
          {"max_steps", settings.max_steps}};
}

Json describe(const machine::Object& object) {
  return {{"kind", name_among(kObjectKindNames, object.kind)},
          {"address", object.address},
          {"size", object.size},
          {"name", object.name},
          {"label", object.label},
          {"heap", object.is_on_heap},
          {"freed", object.is_freed},
          {"allocated_at", describe(object.allocated_at)},
          {"freed_at", describe(object.freed_at)}};
}

Json describe(machine::AddressRange range) { return {range.begin, range.end}; }

Json describe(const machine::PoolMap& pools) {
  Json spans = Json::array();
  for (const auto& [address, span] : pools.spans()) {
    spans.push_back({{"range", describe(span.range)},
                     {"pool", describe(span.pool)},
                     {"piece", span.piece ? describe(*span.piece) : Json()}});
  }
  return {{"spans", spans}, {"unchecked", describe(pools.unchecked)}};
}

Json describe(const SavedObject& saved) {
  Json description = describe(saved.object);
  description["partly_undefined"] = !saved.undefined.empty();
  if (saved.object.pools) description["pools"] = describe(*saved.object.pools);
  return description;
}

Json describe(machine::RegisterUse use) { return {{"count", use.count}, {"adjustable", use.is_adjustable}}; }

Json describe(u64 handle, const machine::Texture& texture) {
  Json levels = Json::array();
  for (const machine::Picture& level : texture.levels)
    levels.push_back({{"address", level.address}, {"pitch", level.pitch}, {"size", level.size}});
  Json edges = Json::array();
  for (const machine::Texture::Edge edge : texture.edges) edges.push_back(name_among(kEdgeNames, edge));
  return {{"handle", handle},
          {"kind", name_among(kTexelKindNames, texture.format.kind)},
          {"channels", texture.format.channels},
          {"channel_bytes", texture.format.channel_bytes},
          {"levels", levels},
          {"edges", edges},
          {"border", texture.border},
          {"buffer", texture.is_buffer},
          {"unit_coordinates", texture.has_unit_coordinates},
          {"unit_values", texture.gives_unit_values},
          {"blends_texels", texture.blends_texels},
          {"blends_levels", texture.blends_levels},
          {"level_bias_bits", std::bit_cast<u32>(texture.level_bias)},
          {"lowest_level_bits", std::bit_cast<u32>(texture.lowest_level)},
          {"highest_level_bits", std::bit_cast<u32>(texture.highest_level)}};
}

Json describe(const SavedLaunch& launch) {
  const LaunchShape& shape = launch.shape;
  Json description{{"settings", describe(launch.settings)},
                   {"number", launch.number},
                   {"cycles", launch.cycles},
                   {"kernel", launch.kernel},
                   {"grid", describe(shape.grid)},
                   {"block", describe(shape.block)},
                   {"cluster", shape.cluster ? describe(*shape.cluster) : Json()},
                   {"shared", shape.dynamic_shared_bytes},
                   {"cooperative", shape.cooperative},
                   {"registers", launch.registers ? describe(*launch.registers) : Json()},
                   {"host_stack", describe(launch.host_stack)},
                   {"heap_bytes", launch.heap_bytes},
                   {"heap_limit", launch.heap_limit}};
  for (const char* list : {"units", "objects", "variables", "textures"}) description[list] = Json::array();
  for (const PtxUnit& unit : launch.code.units) description["units"].push_back(unit.origin);
  for (const SavedObject& object : launch.objects) description["objects"].push_back(describe(object));
  for (const auto& [name, address] : launch.variables)
    description["variables"].push_back({{"name", name}, {"address", address}});
  for (const auto& [handle, texture] : launch.textures)
    description["textures"].push_back(describe(handle, texture));
  return description;
}

}  // namespace

std::string encode_launch(const SavedLaunch& launch) {
  std::string file = fmt::format("{}{}\n", kLaunchFileMark, kLaunchFormat);
  PartWriter parts(file);
  parts.add(describe(launch).dump(-1, ' ', false, Json::error_handler_t::replace));
  for (const PtxUnit& unit : launch.code.units) parts.add(unit.text);
  parts.add(launch.parameters);
  for (const SavedObject& saved : launch.objects) {
    if (!saved.object.is_freed) parts.add(saved.bytes);
    if (!saved.undefined.empty()) parts.add(saved.undefined);
  }
  return file;
}

}  // namespace warpsan::module
