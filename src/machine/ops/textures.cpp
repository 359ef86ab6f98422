// Texels are read by ordinary loads, so all the checks apply to them.
#include <algorithm>

#include "machine/ops/access.h"
#include "machine/ops/shape.h"

namespace warpsan::machine {
namespace {

using Outside = lower::SurfaceAccess::Outside;

// Calls `serve` for each object that the lanes name, with those lanes.
template <typename Serve>
void for_each_object(Step& step, const lower::Op& op, const Serve& serve) {
  for (u32 source = 0; source < op.source_count; ++source) {
    step.use(op, source, step.lanes, UndefinedUse::Kind::kAddress);
  }
  for (LaneMask rest = step.lanes; rest != 0;) {
    const u64 handle = step.wide_source(op, 0, first_lane(rest));
    const auto found = step.launch.device.textures.find(handle);
    if (found == step.launch.device.textures.end()) {
      return step.fail(Failure::Kind::kMisuse,
                       "a texture or surface object was never created, or is destroyed");
    }
    const LaneMask lanes =
        rest & lanes_where([&](u32 lane) { return step.wide_source(op, 0, lane) == handle; });
    serve(found->second, lanes);
    rest &= ~lanes;
  }
}

void write_results(Step& step, const lower::Op& op, const Loaded& results) {
  for (u32 i = 0; i < op.result_count; ++i) {
    const lower::Slot slot = op.operands.results[i];
    step.write(slot, results.values[i], step.lanes);
    if (results.taints[i].lanes() != 0) step.warp.taints.assign(slot, results.taints[i], step.lanes);
  }
}

TexturePosition position_of(const Step& step, const lower::Op& op, u32 lane) {
  TexturePosition position{.layer = step.source(op, lower::kLayer)[lane]};
  for (u32 axis = 0; axis < 3; ++axis) {
    position.coordinates[axis] = step.source(op, lower::kFirstCoordinate + axis)[lane];
  }
  if (op.source_count > lower::kLevel) position.level = step.source(op, lower::kLevel)[lane];
  return position;
}

class Sampler {
 public:
  Sampler(Step& step, const lower::Op& op, const Texture& texture, Loaded& results)
      : step_(step),
        op_(op),
        fetch_(std::bit_cast<lower::Fetch>(op.offset)),
        texture_(texture),
        results_(results) {}

  void sample(LaneMask lanes) {
    for (const u32 lane : EachLane(lanes))
      find_taps(texture_, fetch_, position_of(step_, op_, lane), taps_[lane]);
    for (u32 index = 0;; ++index) {
      lanes &= lanes_where([&](u32 lane) { return index < taps_[lane].count; });
      if (lanes == 0) return;
      load_tap(index, lanes);
      for (const u32 lane : EachLane(lanes)) add_tap(index, lane);
    }
  }

 private:
  void load_tap(u32 index, LaneMask lanes) {
    Addresses addresses{.is_wide = true};
    for (const u32 lane : EachLane(lanes)) {
      const u64 address = taps_[lane].all[index].address;
      addresses.low[lane] = address;
      addresses.high[lane] = address >> 32;
      if (address == 0) lanes &= ~lane_bit(lane);
    }
    lower::Op load = op_;
    load.code = lower::Code::kLoad;
    load.detail += std::countr_zero(texture_.format.bytes());
    load_from(step_, load, addresses, lanes, texels_);
  }

  void add_tap(u32 index, u32 lane) {
    if (fetch_.gathers) {
      results_.values[index][lane] = read_channel(index, lane, fetch_.channel, index);
      return;
    }
    const Taps& taps = taps_[lane];
    for (u32 channel = 0; channel < texture_.format.channels; ++channel) {
      const u32 value = read_channel(index, lane, channel, channel);
      u32& result = results_.values[channel][lane];
      const float sum = std::bit_cast<float>(result) + taps.all[index].weight * std::bit_cast<float>(value);
      result = taps.count == 1 ? value : std::bit_cast<u32>(sum);
    }
  }

  // Passes the channel's undefined bits on to a result.
  u32 read_channel(u32 index, u32 lane, u32 channel, u32 result) {
    if (channel >= texture_.format.channels) return 0;
    if (taps_[lane].all[index].address == 0) return texture_.border[channel];
    const u32 bits = 8 * texture_.format.channel_bytes;
    const u32 word = channel * bits / 32;
    const auto part = [&](u32 whole) { return whole >> channel * bits % 32 & low_bits(bits); };
    if (const Taint taint = texels_.taints[word][lane]; part(taint.bits) != 0) {
      results_.taints[result].set(lane, taint.with_bits(~0U));
    }
    return convert_channel(texture_, part(texels_.values[word][lane]));
  }

  Step& step_;
  const lower::Op& op_;
  lower::Fetch fetch_;
  const Texture& texture_;
  Loaded& results_;
  Loaded texels_;
  std::array<Taps, kWarpSize> taps_;
};

// 0 if there is to be no access. One that would trap is sent past the end, where it is reported.
u64 surface_address(const Picture& picture, u32 texel_bytes, lower::SurfaceAccess access,
                    const TexturePosition& position) {
  const auto [x, y, z] = position.coordinates;
  const std::array<s64, 3> asked{static_cast<s32>(x), static_cast<s32>(y),
                                 static_cast<s32>(access.geometry.is_layered ? position.layer : z)};
  const s64 last_byte = s64{picture.size[0]} * texel_bytes - access.bytes;
  const std::array<s64, 3> last{std::max<s64>(last_byte, 0), picture.size[1] - 1, picture.size[2] - 1};
  std::array<s64, 3> nearest{};
  for (u32 axis = 0; axis < 3; ++axis) nearest[axis] = std::clamp<s64>(asked[axis], 0, last[axis]);
  if (nearest == asked || access.outside == Outside::kClamp)
    return picture.row(nearest[1], nearest[2]) + nearest[0];
  return access.outside == Outside::kZero ? 0 : picture.row(0, picture.size[2]);
}

}  // namespace

void fetch_texture(Step& step, const lower::Op& op) {
  Loaded results{.values = {}};
  for_each_object(step, op, [&](const Texture& texture, LaneMask lanes) {
    Sampler(step, op, texture, results).sample(lanes);
  });
  write_results(step, op, results);
}

void address_surface(Step& step, const lower::Op& op) {
  Loaded results{.values = {}};
  for_each_object(step, op, [&](const Texture& surface, LaneMask lanes) {
    for (const u32 lane : EachLane(lanes)) {
      const u64 address = surface_address(surface.levels[0], surface.format.bytes(),
                                          op.as<lower::SurfaceAccess>(), position_of(step, op, lane));
      results.values[lower::kAddressLow][lane] = address;
      results.values[lower::kAddressHigh][lane] = address >> 32;
      results.values[lower::kGuard][lane] = address != 0 ? 1 : 0;
    }
  });
  write_results(step, op, results);
}

void query_texture(Step& step, const lower::Op& op) {
  Loaded results{.values = {}};
  for_each_object(step, op, [&](const Texture& texture, LaneMask lanes) {
    for (const u32 lane : EachLane(lanes)) {
      const size_t level = std::min<size_t>(step.source(op, 2)[lane], texture.levels.size() - 1);
      results.values[0][lane] = texture.levels[level].size[op.detail];
    }
  });
  write_results(step, op, results);
}

}  // namespace warpsan::machine
