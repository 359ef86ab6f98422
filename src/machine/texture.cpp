#include "machine/texture.h"

#include <algorithm>
#include <bit>
#include <cmath>

#include "isa/small_floats.h"
#include "support/lanes.h"

namespace warpsan::machine {
namespace {

using Edge = Texture::Edge;

constexpr s64 kOutside = -1;
// Hardware keeps eight bits of a weight.
constexpr double kWeightSteps = 256;

// The texel at or below a coordinate, and the weight of the next one.
struct Between {
  s64 below = 0;
  float next = 0;
};

Between locate(double coordinate, bool blends) {
  constexpr double kFarthest = 1e12;
  coordinate = std::isnan(coordinate) ? 0 : std::clamp(coordinate, -kFarthest, kFarthest);
  if (blends) coordinate = std::floor((coordinate - 0.5) * kWeightSteps + 0.5) / kWeightSteps;
  const double below = std::floor(coordinate);
  return {static_cast<s64>(below), blends ? static_cast<float>(coordinate - below) : 0};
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
  for (u32 axis = 0; axis < 3; ++axis) {
    const u32 bits = position.coordinates[axis];
    point.coordinates[axis] =
        fetch.has_integer_coordinates ? static_cast<s32>(bits) + 0.5 : std::bit_cast<float>(bits);
    const Edge edge = texture.is_buffer ? Edge::kBorder : texture.edges[axis];
    point.edges[axis] = point.is_unit || edge == Edge::kBorder ? edge : Edge::kClamp;
  }
  const u32 faces = fetch.geometry.is_cube ? 6 : 1;
  const u32 layers = std::max(texture.levels[0].size[2] / faces, 1U);
  point.slice = u64{std::min(position.layer, layers - 1)} * faces;
  if (fetch.geometry.is_cube) project_on_cube(point);
  return point;
}

void add_taps(Taps& taps, const Texture& texture, const Picture& picture, const Point& point, bool blends,
              float weight) {
  std::array<Between, 3> between;
  for (u32 axis = 0; axis < 3; ++axis) {
    between[axis] = locate(point.coordinates[axis] * (point.is_unit ? picture.size[axis] : 1), blends);
  }
  for (u32 corner = 0; corner < (blends ? 1U << point.dimensions : 1); ++corner) {
    Tap& tap = taps.all[taps.count++] = {.weight = weight};
    std::array<s64, 3> index{0, 0, static_cast<s64>(point.slice)};
    for (u32 axis = 0; axis < point.dimensions; ++axis) {
      const u32 step = corner >> axis & 1;
      index[axis] = inside(between[axis].below + step, picture.size[axis], point.edges[axis]);
      tap.weight *= step != 0 ? between[axis].next : 1 - between[axis].next;
    }
    if (std::ranges::count(index, kOutside) > 0) continue;
    tap.address = picture.row(index[1], index[2]) + index[0] * texture.format.bytes();
  }
}

}  // namespace

Taps find_taps(const Texture& texture, lower::Fetch fetch, const TexturePosition& position) {
  const Point point = point_at(texture, fetch, position);
  Taps taps;
  if (fetch.gathers) {
    add_taps(taps, texture, texture.levels[0], point, true, 1);
    return {{taps.all[2], taps.all[3], taps.all[1], taps.all[0]}, 4};
  }
  const float asked = std::bit_cast<float>(position.level) + texture.level_bias;
  const float allowed = std::fmin(std::fmax(asked, texture.lowest_level), texture.highest_level);
  const double level = std::clamp<double>(allowed, 0, static_cast<double>(texture.levels.size() - 1));
  const auto [below, next] = locate(level + 0.5, texture.blends_levels);
  const bool blends = texture.blends_texels && !texture.is_buffer;
  add_taps(taps, texture, texture.levels[below], point, blends, 1 - next);
  if (next > 0) add_taps(taps, texture, texture.levels[below + 1], point, blends, next);
  // A texel with no part in the result may be undefined, or being written.
  const auto unused = std::remove_if(taps.all.begin(), taps.all.begin() + taps.count,
                                     [](const Tap& tap) { return tap.weight == 0; });
  taps.count = unused - taps.all.begin();
  return taps;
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
