warpsan_api_layer(driver)
