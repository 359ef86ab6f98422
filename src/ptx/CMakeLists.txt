warpsan_layer(ptx warpsan_support)
