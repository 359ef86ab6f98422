#pragma once

#include <vector>

enum class Step { kScale, kShift, kReverse };

// Applies the step to the values 0 to 63 on the device.
std::vector<int> apply(Step step);
