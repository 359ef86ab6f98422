// CUDA arrays, and the texture and surface objects that read them. An array is an ordinary allocation with
// its rows packed, so it has the same checks.
#pragma once

#include <map>

#include "cuda/memory.h"

namespace warpsan::cuda {

struct Array {
  machine::TexelFormat format;
  std::array<u64, 3> extent{};  // as given: 0 for a dimension that it lacks
  u32 flags = 0;
  machine::Picture picture;

  // From a byte of a row on.
  Rows rows(u64 byte, u64 row, u64 slice) const {
    return {picture.row(row, slice) + byte, picture.pitch, picture.pitch * picture.size[1]};
  }
};

class Textures {
 public:
  Textures(run::Simulator& simulator, Timeline& timeline, Memory& memory)
      : simulator_(simulator), timeline_(timeline), memory_(memory) {}

  // Works the picture out. Returns a handle.
  StatusOr<u64> allocate_array(Context& owner, const Call& call, Array array);
  StatusOr<Array> find_array(u64 handle) const;
  Status free_array(const Call& call, u64 handle);

  // Layers and the faces of cubes are not halved from one level to the next.
  StatusOr<u64> allocate_mipmap(Context& owner, const Call& call, Array finest, u32 levels,
                                bool halves_depth);
  // The handles of its arrays.
  StatusOr<std::vector<u64>> find_mipmap(u64 handle) const;
  Status free_mipmap(const Call& call, u64 handle);

  u64 create_object(const Context& owner, machine::Texture texture);
  Status destroy_object(u64 handle);

  // The memory of its arrays is freed with its other allocations.
  void forget_those_of(const Context& owner);

 private:
  run::Simulator& simulator_;
  Timeline& timeline_;
  Memory& memory_;
  std::map<u64, Array> arrays_;
  std::map<u64, std::vector<u64>> mipmaps_;
  std::map<u64, const Context*> owners_;  // of arrays, mipmaps and objects, whose handles all differ
  u64 next_handle_ = u64{2} << 40;
  u64 next_object_ = 1;
};

}  // namespace warpsan::cuda
