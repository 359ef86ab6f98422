#include "machine/texture.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "isa/small_floats.h"

namespace warpsan::machine {
namespace {

using Edge = Texture::Edge;

constexpr s64 kOutside = -1;
// Hardware keeps eight bits of a weight.
constexpr s64 kWeightSteps = 256;

enum class Filter : u8 { kNearest, kLinear, kGather };

// The texel at or below a coordinate, and the weight of the next one.
struct Between {
  s64 below = 0;
  float next = 0;
};

Between locate(double coordinate, bool blends) {
  constexpr double kFarthest = 1e12;
  coordinate = std::isnan(coordinate) ? 0 : std::clamp(coordinate, -kFarthest, kFarthest);
  const double steps = blends ? (coordinate - 0.5) * kWeightSteps + 0.5 : coordinate;
  // std::floor is a call, where the processor is not known.
  const auto truncated = static_cast<s64>(steps);
  const s64 whole = truncated - (static_cast<double>(truncated) > steps ? 1 : 0);
  if (!blends) return {whole};
  const s64 fraction = whole & (kWeightSteps - 1);
  return {(whole - fraction) / kWeightSteps, static_cast<float>(fraction) / kWeightSteps};
}

s64 inside(s64 index, s64 size, Edge edge) {
  const auto wrapped = [&](s64 period) { return (index % period + period) % period; };
  if (index >= 0 && index < size) return index;
  if (edge == Edge::kWrap) return wrapped(size);
  if (edge == Edge::kMirror) return std::min(wrapped(2 * size), 2 * size - 1 - wrapped(2 * size));
  return edge == Edge::kClamp ? std::clamp<s64>(index, 0, size - 1) : kOutside;
}

// A point in a picture, which for a cube lies on one face.
struct Point {
  std::array<double, 3> coordinates{};
  std::array<Edge, 3> edges{};
  u32 dimensions = 1;
  u64 slice = 0;
  bool is_unit = false;
};

// CUDA C++ Programming Guide, "Cubemap Textures".
void project_on_cube(Point& point) {
  const auto [x, y, z] = point.coordinates;
  u32 axis = std::abs(y) >= std::abs(x) ? 1 : 0;
  if (std::abs(z) >= std::abs(point.coordinates[axis])) axis = 2;
  const double major = point.coordinates[axis];
  const u32 face = 2 * axis + (major < 0 ? 1 : 0);
  const std::array across{-z, z, x, x, x, -x};
  const std::array down{-y, -y, z, -z, -y, -y};
  point = {.coordinates = {(across[face] / std::abs(major) + 1) / 2, (down[face] / std::abs(major) + 1) / 2},
           .edges = {Edge::kClamp, Edge::kClamp},
           .dimensions = 2,
           .slice = point.slice + face,
           .is_unit = true};
}

Point point_at(const Texture& texture, lower::Fetch fetch, const TexturePosition& position) {
  Point point{.dimensions = fetch.geometry.dimensions,
              .is_unit = texture.has_unit_coordinates && !fetch.has_integer_coordinates};
  for (u32 axis = 0; axis < (fetch.geometry.is_cube ? 3 : point.dimensions); ++axis) {
    const u32 bits = position.coordinates[axis];
    point.coordinates[axis] =
        fetch.has_integer_coordinates ? static_cast<s32>(bits) + 0.5 : std::bit_cast<float>(bits);
    const Edge edge = texture.is_buffer ? Edge::kBorder : texture.edges[axis];
    point.edges[axis] = point.is_unit || edge == Edge::kBorder ? edge : Edge::kClamp;
  }
  if (position.layer == 0 && !fetch.geometry.is_cube) return point;
  const u32 faces = fetch.geometry.is_cube ? 6 : 1;
  const u32 layers = std::max(texture.levels[0].size[2] / faces, 1U);
  point.slice = u64{std::min(position.layer, layers - 1)} * faces;
  if (fetch.geometry.is_cube) project_on_cube(point);
  return point;
}

// A texel with no part in the result may be undefined, or being written, so only a gather reads it.
void add_taps(Taps& taps, const Texture& texture, const Picture& picture, const Point& point, Filter filter,
              float weight) {
  const u32 first = taps.count;
  taps.all[taps.count++] = {picture.row(0, point.slice), weight};
  const std::array<u64, 3> strides{texture.format.bytes(), picture.pitch, picture.pitch * picture.size[1]};
  for (u32 axis = 0; axis < point.dimensions; ++axis) {
    const u32 size = picture.size[axis];
    const Between between =
        locate(point.coordinates[axis] * (point.is_unit ? size : 1), filter != Filter::kNearest);
    const auto moved = [&](Tap tap, u32 step, float share) {
      const s64 index = inside(between.below + step, size, point.edges[axis]);
      const bool is_border = tap.address == 0 || index == kOutside;
      return Tap{is_border ? 0 : tap.address + index * strides[axis], tap.weight * share};
    };
    const bool needs_next = between.next != 0 || filter == Filter::kGather;
    for (u32 index = first, end = taps.count; index < end; ++index) {
      if (needs_next) taps.all[taps.count++] = moved(taps.all[index], 1, between.next);
      taps.all[index] = moved(taps.all[index], 0, 1 - between.next);
    }
  }
}

Between locate_level(const Texture& texture, u32 level_bits) {
  if (texture.levels.size() == 1) return {};
  const float asked = std::bit_cast<float>(level_bits) + texture.level_bias;
  const float allowed = std::fmin(std::fmax(asked, texture.lowest_level), texture.highest_level);
  const double level = std::clamp<double>(allowed, 0, static_cast<double>(texture.levels.size() - 1));
  return locate(level + 0.5, texture.blends_levels);
}

}  // namespace

void find_taps(const Texture& texture, lower::Fetch fetch, const TexturePosition& position, Taps& taps) {
  const Point point = point_at(texture, fetch, position);
  taps.count = 0;
  if (fetch.gathers) {
    add_taps(taps, texture, texture.levels[0], point, Filter::kGather, 1);
    std::ranges::copy(std::array{taps.all[2], taps.all[3], taps.all[1], taps.all[0]}, taps.all.begin());
    return;
  }
  const auto [below, next] = locate_level(texture, position.level);
  const Filter filter = texture.blends_texels && !texture.is_buffer ? Filter::kLinear : Filter::kNearest;
  add_taps(taps, texture, texture.levels[below], point, filter, 1 - next);
  if (next > 0) add_taps(taps, texture, texture.levels[below + 1], point, filter, next);
}

u32 convert_channel(const Texture& texture, u32 bits) {
  const u32 width = 8 * texture.format.channel_bytes;
  if (width == 32) return bits;
  if (texture.format.kind == TexelFormat::Kind::kFloat) return std::bit_cast<u32>(isa::widen(isa::F16{bits}));
  const bool is_signed = texture.format.kind == TexelFormat::Kind::kSigned;
  const s32 value =
      is_signed ? static_cast<s32>(bits << (32 - width)) >> (32 - width) : static_cast<s32>(bits);
  if (!texture.gives_unit_values) return value;
  const auto largest = static_cast<float>(low_bits(is_signed ? width - 1 : width));
  return std::bit_cast<u32>(std::max(static_cast<float>(value) / largest, -1.0F));
}

}  // namespace warpsan::machine
