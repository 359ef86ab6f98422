warpsan_layer(lower warpsan_diag warpsan_ptx warpsan_isa)
