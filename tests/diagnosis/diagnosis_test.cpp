// Causes and repairs as data, and their words. The saved reports of tests/cases have the rest of the wording.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "check/cause/diagnose_race.h"
#include "lower/lower.h"
#include "ptx/parser.h"
#include "report/wording/wording.h"

namespace warpsan::check {
namespace {

using cause::StreamCause;
using order::StreamKind;
using repair::ChangeLaunch;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::VariantWith;

// Two memsets of one variable.
class RaceOfOperations : public testing::Test {
 protected:
  Diagnosis diagnose(Conflict conflict = Conflict::kOrdinary) {
    return diagnose_race({.earlier = Party::host_call(first, true),
                          .later = Party::host_call(second, true),
                          .conflict = conflict,
                          .region = &region});
  }
  std::vector<cause::RaceCause> causes() { return std::get<fault::DataRace>(diagnose().fault).causes; }

  OperationRecord first{.operation = {.call = "cudaMemsetAsync", .stream_name = "one"}};
  OperationRecord second{.operation = {.call = "cudaMemsetAsync", .stream_name = "another"}};
  machine::Object object{.kind = machine::Object::Kind::kVariable, .size = 4, .name = "x"};
  std::array<u8, 256> bytes{};
  machine::Region region{object, 0, 4, bytes.data()};
};

TEST_F(RaceOfOperations, BlamesANonBlockingStreamByItsKind) {
  first.operation.stream_kind = StreamKind::kDefault;
  second.operation.stream_kind = StreamKind::kNonBlocking;
  EXPECT_THAT(causes(), ElementsAre(VariantWith<StreamCause>(StreamCause::kNoStreamWait),
                                    VariantWith<StreamCause>(StreamCause::kNonBlockingStream)));

  first.operation.stream_kind = StreamKind::kBlocking;
  EXPECT_THAT(causes(), ElementsAre(VariantWith<StreamCause>(StreamCause::kNoStreamWait)));
}

TEST_F(RaceOfOperations, AsksForAnEdgeOnlyWithinOneLaunchOfAGraph) {
  first.operation.stream_kind = second.operation.stream_kind = StreamKind::kGraphBranch;
  first.operation.graph_launch = second.operation.graph_launch = 1;
  EXPECT_THAT(diagnose().repairs, ElementsAre(VariantWith<ChangeLaunch>(ChangeLaunch::kAddGraphEdge)));

  second.operation.graph_launch = 2;
  EXPECT_THAT(diagnose().repairs, ElementsAre(VariantWith<ChangeLaunch>(ChangeLaunch::kOrderStreams)));
}

TEST_F(RaceOfOperations, AnOverwrittenValueIsANoteWithNoRepair) {
  const report::Finding finding = report::word(diagnose(Conflict::kOverwritten));
  EXPECT_EQ(finding.severity, Severity::kNote);
  EXPECT_EQ(finding.message, "write of `x` races with a write from another stream");
  EXPECT_THAT(finding.notes, ElementsAre(HasSubstr("overwritten before anything reads it")));
  EXPECT_THAT(finding.help, IsEmpty());
}

constexpr std::string_view kCopyAndLoad = R"(.version 8.0
.target sm_90
.address_size 64
.visible .entry kernel(.param .u64 data) {
  .reg .b32 %r<2>;
  .reg .b64 %rd<2>;
  .shared .align 4 .b8 tile[4];
  ld.param.u64 %rd1, [data];
  cp.async.ca.shared.global [tile], [%rd1], 4;
  ld.shared.u32 %r1, [tile];
  st.global.u32 [%rd1], %r1;
  ret;
}
)";

// The load of kCopyAndLoad against its copy.
class RaceWithCopy : public testing::Test {
 protected:
  Pc first_pc_of(lower::Code code) const {
    return std::ranges::find(program.ops, code, &lower::Op::code) - program.ops.begin();
  }

  report::Finding worded(Conflict conflict, std::vector<repair::Repair> repairs) const {
    const fault::DataRace race{.earlier = {.operation = &operation,
                                           .launch = &launch,
                                           .where = {.pc = copy, .lanes = 1},
                                           .issuers = 1,
                                           .writes = true},
                               .later = {.operation = &operation,
                                         .launch = &launch,
                                         .access = &launch.access_at(load),
                                         .where = {.pc = load, .lanes = 1}},
                               .conflict = conflict,
                               .location = {&tile}};
    return report::word({Kind::kDataRace, Severity::kNote, &launch, race, std::move(repairs)});
  }

  ptx::Module parsed = ptx::parse(std::string(kCopyAndLoad)).value();
  lower::Program program = lower::lower(parsed, parsed.functions.at(0), {}, VectorTarget::kPortable).value();
  LaunchInfo launch{.program = &program};
  Operation operation;
  machine::Object tile{.kind = machine::Object::Kind::kShared, .size = 4, .name = "tile"};
  Pc copy = first_pc_of(lower::Code::kAsync);
  Pc load = first_pc_of(lower::Code::kLoad);
};

TEST_F(RaceWithCopy, AReadOfTheSameValueIsNotCalledAWrite) {
  const report::Finding finding = worded(Conflict::kSameValue, {});
  EXPECT_EQ(finding.message, "read of shared `tile` races with a `cp.async` that may still be writing it");
  EXPECT_THAT(finding.notes, ElementsAre(HasSubstr("the read gets the same in either order")));
}

TEST_F(RaceWithCopy, HelpNamesTheInstructionsOfItsRepair) {
  using repair::InsertBarrier;
  const InsertBarrier barrier{InsertBarrier::kBetween, repair::BarrierScope::kBlock, copy, load};
  EXPECT_THAT(
      worded(Conflict::kOrdinary, {barrier, repair::UsePrimitive::kFlag}).help,
      ElementsAre("put `__syncthreads()` between PTX line 9 and PTX line 10, where all the threads reach it",
                  "or use `warpsan::Flag` from `<warpsan/sync.cuh>`"));
}

}  // namespace
}  // namespace warpsan::check
