// Tensor maps of two dimensions, and the copy of four rows.
#pragma once

#include <cuda.h>

#include "../async/device.cuh"

struct Matrix {
  CUtensorMapDataType type;
  u32 bits;  // of an element
  u32 columns;
  u32 rows;

  u32 row_bytes() const { return columns * bits / 8; }

  CUtensorMap map_of(void* address, u32 box_columns, u32 box_rows,
                     CUtensorMapSwizzle swizzle = CU_TENSOR_MAP_SWIZZLE_NONE) const {
    const cuuint64_t sizes[] = {columns, rows}, stride = row_bytes();
    const u32 box[] = {box_columns, box_rows}, steps[] = {1, 1};
    CUtensorMap map;
    EXPECT(cuTensorMapEncodeTiled(&map, type, 2, address, sizes, &stride, box, steps,
                                  CU_TENSOR_MAP_INTERLEAVE_NONE, swizzle, CU_TENSOR_MAP_L2_PROMOTION_NONE,
                                  CU_TENSOR_MAP_FLOAT_OOB_FILL_NONE) == CUDA_SUCCESS);
    return map;
  }
};

inline __device__ void gather(void* to, const CUtensorMap& map, int column, int4 rows, Mbarrier& full) {
  PTX("cp.async.bulk.tensor.2d.shared::cta.global.tile::gather4.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%2, %3, %4, %5, %6}], [%7];" ::"r"(shared_address(to)),
      "l"(&map), "r"(column), "r"(rows.x), "r"(rows.y), "r"(rows.z), "r"(rows.w), "r"(full.address()));
}
