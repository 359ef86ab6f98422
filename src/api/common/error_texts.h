// The names and descriptions of errors. Where both APIs have an error, it has the same number in each.
#pragma once

namespace warpsan::api {

const char* runtime_error_name(int code);
// Null for a number that the driver does not have.
const char* driver_error_name(int code);
const char* error_description(int code);

}  // namespace warpsan::api
