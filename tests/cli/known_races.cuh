// Stands for a library that a project has copied in.
#pragma once

__device__ inline void mark(int* word) { *word = threadIdx.x; }
