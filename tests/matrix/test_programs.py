"""Races, bounds, definedness and convergence round the tensor-core instructions."""

from pathlib import Path

from harness import COULD_NOT_CHECK, FOUND_ERRORS, ProgramTest, Run, line_of, run_scenario, warpsan

SOURCE = Path(__file__).resolve().with_name("programs.cu")
WRAPPERS = SOURCE.with_name("instructions.cuh")
# nvcc gives an `asm` statement the line of its last input.
LDMATRIX = (WRAPPERS, "shared_address(row_of_four)")
KERNEL = """\
.version 8.7
.target sm_90a
.address_size 64
.visible .entry one() {{
.reg .b32 %r;
.reg .b64 %d;
{};
}}
"""
TWO = "{%r, %r}"
FOUR = "{%r, %r, %r, %r}"


def scenario(name: str) -> Run:
    return run_scenario(SOURCE, name, "-arch=sm_90a")


class MatrixTest(ProgramTest):
    def assert_fault(self, name: str, kind: str, file: Path, text: str) -> None:
        with self.subTest(name):
            self.assert_error(scenario(name), kind, file.name, line_of(file, text))

    def assert_undefined(self, name: str, variable: str) -> None:
        with self.subTest(name):
            run = scenario(name)
            self.assertEqual(run.status, FOUND_ERRORS, run.stderr)
            self.assertEqual([error["kind"] for error in run.errors], ["uninitialized-read"])
            self.assertIn(f"`{variable}`", run.errors[0]["message"])

    def test_products_match_the_hosts(self) -> None:
        self.assert_clean(scenario("whole_tiles"))

    def test_garbage_stays_in_its_own_rows_and_columns(self) -> None:
        self.assert_clean(scenario("partial_tiles"))

    def test_lanes_that_arrive_apart_multiply_together(self) -> None:
        self.assert_clean(scenario("parted_lanes"))

    def test_a_loop_that_sees_progress_only_through_wgmma_is_not_stuck(self) -> None:
        self.assert_clean(scenario("iteration"))

    def test_garbage_that_is_kept_is_traced(self) -> None:
        for name in ("mma_spare_row", "wmma_spare_row", "wgmma_spare_row"):
            self.assert_undefined(name, "a")
        for name in ("mma_spare_column", "wgmma_spare_column"):
            self.assert_undefined(name, "b")
        self.assert_undefined("wgmma_garbage", "garbage")
        self.assert_undefined("moved_garbage", "from")

    def test_races(self) -> None:
        self.assert_fault("ldmatrix_race", "data-race", *LDMATRIX)
        self.assert_fault("wmma_race", "data-race", SOURCE, "store_matrix_sync")

    def test_overruns(self) -> None:
        self.assert_fault("ldmatrix_overrun", "invalid-access", *LDMATRIX)
        self.assert_fault("wmma_overrun", "invalid-access", SOURCE, "load_matrix_sync(from_a")

    def test_the_whole_warp_has_to_meet_at_one_site(self) -> None:
        self.assert_fault("two_sites", "warp-mask", WRAPPERS, "movmatrix")
        self.assertEqual({error["kind"] for error in scenario("half_a_warp").errors}, {"warp-mask"})

    def test_other_forms_are_named(self) -> None:
        folder = self.scratch()
        for spelling, operands in (
            ("mma.sp.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32", f"{FOUR}, {TWO}, {TWO}, {FOUR}, %r, 0"),
            (
                "mma.sync.aligned.m16n8k32.row.col.f32.e2m1.e2m1.f32",
                f"{FOUR}, {FOUR}, {TWO}, {FOUR}",
            ),
            ("mma.sync.aligned.m16n8k64.row.col.f32.f16.f16.f32", f"{FOUR}, {FOUR}, {TWO}, {FOUR}"),
            ("wgmma.mma_async.sp.sync.aligned.m64n8k16.f32.f16.f16", f"{FOUR}, %d, %d, %r, 0, 1, 1, 1, 0, 0"),
            ("wgmma.mma_async.sync.aligned.m64n264k16.f32.f16.f16", f"{FOUR}, %d, %d, 1, 1, 1, 0, 0"),
            ("ldmatrix.sync.aligned.m16n16.x1.shared.b8", f"{TWO}, [%r]"),
        ):
            with self.subTest(spelling):
                (folder / "one.ptx").write_text(KERNEL.format(f"{spelling} {operands}"))
                run = warpsan(
                    "launch", "one.ptx", "--kernel", "one", "--grid", "1", "--block", "128", folder=folder
                )
                self.assertEqual(run.status, COULD_NOT_CHECK, run.stderr)
                self.assertRegex(run.stderr, f"unsupported .*`{spelling}`")
