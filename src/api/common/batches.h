// The arguments of a batch of copies, which the runtime and the driver spell alike.
#pragma once

#include <bit>

#include "api/common/arguments.h"

namespace warpsan::api {

// Each set of attributes holds from its entry of `firsts` up to the next.
template <typename Target, typename Source, typename Attributes>
StatusOr<std::vector<cuda::BatchedCopy>> batch_of(const Target* targets, const Source* sources,
                                                  const size_t* sizes, size_t count,
                                                  const Attributes* attributes, const size_t* firsts,
                                                  size_t attribute_count) {
  if (targets == nullptr || sources == nullptr || sizes == nullptr || attributes == nullptr ||
      firsts == nullptr || attribute_count == 0 || firsts[0] != 0)
    return refuse(Status::kInvalidValue);
  std::vector<cuda::BatchedCopy> copies;
  for (size_t set = 0; set < attribute_count; ++set) {
    const size_t end = set + 1 < attribute_count ? firsts[set + 1] : count;
    const int order = attributes[set].srcAccessOrder;
    if (end <= firsts[set] || end > count || order < cudaMemcpySrcAccessOrderStream ||
        order > cudaMemcpySrcAccessOrderAny)
      return refuse(Status::kInvalidValue);
    for (size_t index = firsts[set]; index < end; ++index) {
      copies.push_back({cuda::Copy::of_bytes(std::bit_cast<u64>(targets[index]),
                                             std::bit_cast<u64>(sources[index]), sizes[index]),
                        order == cudaMemcpySrcAccessOrderDuringApiCall});
    }
  }
  return copies;
}

}  // namespace warpsan::api
