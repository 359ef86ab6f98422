// Which kernels have to keep all their blocks resident.
#include "screen/loops.h"

#include <fmt/core.h>
#include <gtest/gtest.h>

#include "ptx/parser.h"

namespace warpsan::screen {
namespace {

bool polls(std::string_view body, std::string_view kind = ".entry") {
  const std::string text = fmt::format(R"(.version 9.0
.target sm_90
{} f() {{
  .reg .b32 %value; .reg .b64 %flag; .reg .pred %again;
  {}
}})",
                                       kind, body);
  return may_poll(ptx::parse(text).value().functions.at(0));
}

bool polls_in_loop(std::string_view step) {
  return polls(fmt::format("head: {} setp.eq.u32 %again, %value, 0; @%again bra head;", step));
}

TEST(Polling, IsAStrongReadOfGlobalMemoryInALoop) {
  EXPECT_TRUE(polls_in_loop("ld.volatile.global.u32 %value, [%flag];"));
  EXPECT_TRUE(polls_in_loop("ld.acquire.gpu.u32 %value, [%flag];"));
  EXPECT_TRUE(polls_in_loop("atom.global.add.u32 %value, [%flag], 0;"));
  EXPECT_TRUE(polls_in_loop("membar.gl; ld.global.u32 %value, [%flag];"));
  EXPECT_TRUE(polls_in_loop("ld.global.cv.u32 %value, [%flag];"));
  EXPECT_FALSE(polls_in_loop("ld.global.u32 %value, [%flag];"));
  EXPECT_FALSE(polls_in_loop("ld.volatile.shared.u32 %value, [%flag];"));
}

TEST(Polling, NeedsTheValue) {
  EXPECT_FALSE(polls("head: atom.global.add.u32 %value, [%flag], 1; @%again bra head;"));
  EXPECT_FALSE(polls_in_loop("st.volatile.global.u32 [%flag], %value;"));
}

TEST(Polling, OutsideALoopIsLeftToCallers) {
  constexpr std::string_view kAfterLoop =
      "head: @%again bra head; atom.global.inc.u32 %value, [%flag], 9; st.global.u32 [%flag], %value;";
  EXPECT_FALSE(polls(kAfterLoop));
  EXPECT_TRUE(polls(kAfterLoop, ".func"));
}

}  // namespace
}  // namespace warpsan::screen
