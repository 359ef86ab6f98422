warpsan_layer(check warpsan_machine)
