#include "shapes.h"

#include <gtest/gtest.h>

TEST(Shapes, Scale) { EXPECT_EQ(apply(Step::kScale).back(), 3 * 63); }

TEST(Shapes, Shift) { EXPECT_EQ(apply(Step::kShift).back(), 63 + 100 + 7); }

TEST(Shapes, Reverse) { EXPECT_EQ(apply(Step::kReverse).back(), 0); }
