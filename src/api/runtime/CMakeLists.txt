warpsan_api_layer(runtime)
