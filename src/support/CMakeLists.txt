warpsan_layer(support fmt::fmt tl::expected)
