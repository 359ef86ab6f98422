// What a texture or surface object stands for, and which texels a read of it blends.
// CUDA C++ Programming Guide, "Texture Fetching".
#pragma once

#include <array>
#include <vector>

#include "lower/program.h"

namespace warpsan::machine {

struct TexelFormat {
  enum class Kind : u8 { kSigned, kUnsigned, kFloat };

  Kind kind = Kind::kFloat;
  u8 channels = 1;
  u8 channel_bytes = 4;

  u32 bytes() const { return u32{channels} * channel_bytes; }
};

// Texels in rows. The third size counts the slices of a volume, or else layers and the faces of cubes.
struct Picture {
  u64 address = 0;
  u64 pitch = 0;
  std::array<u32, 3> size{1, 1, 1};

  u64 row(u64 y, u64 z) const { return address + (z * size[1] + y) * pitch; }
};

struct Texture {
  enum class Edge : u8 { kWrap, kClamp, kMirror, kBorder };

  TexelFormat format;
  std::vector<Picture> levels;
  std::array<Edge, 3> edges{};
  std::array<u32, 4> border{};
  bool is_buffer = false;  // outside it, all is zero
  bool has_unit_coordinates = false;
  bool gives_unit_values = false;  // integers are scaled to floats up to 1
  bool blends_texels = false;
  bool blends_levels = false;
  float level_bias = 0;
  float lowest_level = 0;
  float highest_level = 0;

  bool gives_floats() const { return gives_unit_values || format.kind == TexelFormat::Kind::kFloat; }
};

struct Tap {
  u64 address;  // 0 for the border
  float weight;
};

struct Taps {
  std::array<Tap, 16> all;  // the corners of a cell, in two levels
  u32 count = 0;
};

// The bits of one lane's operands.
struct TexturePosition {
  u32 layer = 0;
  std::array<u32, 3> coordinates{};
  u32 level = 0;
};

// A gather's taps are in the order of its results.
void find_taps(const Texture& texture, lower::Fetch fetch, const TexturePosition& position, Taps& taps);

// A channel as the program gets it, from the bits of that channel alone.
u32 convert_channel(const Texture& texture, u32 bits);

}  // namespace warpsan::machine
