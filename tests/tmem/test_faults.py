"""Runs small faulty kernels that use tensor memory, and their repaired twins. See faults.cuh."""

import re
from pathlib import Path

from expected_findings import Expected, deadlock, invalid, misuse, race, undefined
from harness import ProgramTest, Run, line_of, warpsan_run

HERE = Path(__file__).resolve().parent

RACES = {
    "load_before_wait": race("it ends with phase 0 of the mbarrier at shared `work`+4096"),
    "load_before_commit": race("has run no `tcgen05.commit` since"),
    "commit_by_other_thread": race("nor does another thread's commit"),
    "commit_ahead_of_last_product": race("has run no `tcgen05.commit` since"),
    "wait_with_wrong_parity": race("was for parity 0"),
    "accumulator_released_before_wait": race("has run no `tcgen05.wait::ld` since"),
    "accumulator_not_released": race("ends it only for warp 1"),
    "only_some_loads_awaited": race("writes columns 0-15, and the earlier `tcgen05.ld` reads column 1"),
    "load_used_but_not_awaited": race("so the load was over", "note"),
    "load_only_summed": race("a `tcgen05.ld` may still be reading it"),
    "load_after_own_store": race("put `tcgen05.wait::st` after"),
    "store_after_own_load": race("put `tcgen05.wait::ld` after"),
    "warpgroups_share_columns": race("a `tcgen05.st` may still be writing it"),
    "operand_stored_without_wait": race("reads columns 0-7, and the earlier `tcgen05.st` writes column 7"),
    "operand_column_overwritten": race("a `tcgen05.mma` may still be reading it"),
    "result_feeds_next_product": race("only to add to it"),
    "accumulators_overlap": race("writes columns 16-47, and the earlier `tcgen05.mma` writes columns 0-31"),
    "two_threads_accumulate": race("put `tcgen05.fence::before_thread_sync` after"),
    "load_before_copy_ends": race("a `tcgen05.cp` may still be writing it"),
    "copies_overlap": race("may overtake an earlier `tcgen05.cp`"),
    "flag_without_fences": race("nothing orders this thread after that wait"),
    "freed_under_product": race("frees tensor memory while a `tcgen05.mma` may still be writing it"),
    "freed_under_store": race("frees tensor memory while a `tcgen05.st` may still be writing it"),
    "address_assumed": race("may not have been allocated yet"),
    "address_read_without_barrier": race("shared `columns`"),
    "stage_refilled_early": race("races with a `tcgen05.mma` that may still be reading it"),
    "stage_used_early": race("races with a bulk copy that may still be writing it"),
    "stage_overwritten_by_threads": race("shared `work`+2044"),
    "stage_written_without_proxy_fence": race("no proxy fence"),
    "commit_publishes_no_global_store": race("races with a write"),
    "peer_not_told_of_result": race("this thread has not waited on that mbarrier"),
    "peer_still_loading": race("in block (1,0,0) has run no `tcgen05.wait::ld`"),
    "peer_stage_used_early": race("races with a bulk copy that may still be writing it"),
    "peer_frees_under_product": race("frees tensor memory while a `tcgen05.mma` may still be writing it"),
}

MISUSE = {
    "accumulator_never_written": undefined("a false `enable-input-d`"),
    "column_past_result": undefined("column 16 of tensor memory"),
    "columns_allocated_again": undefined("does not clear the columns"),
    "factor_never_written": undefined("shared `factors`+4092"),
    "quarter_left_out": invalid("names lanes 0-31 of tensor memory, outside its warp's quarter"),
    "quarter_by_warp_of_role": invalid("outside its warp's quarter"),
    "address_by_thread": invalid("different operands"),
    "load_past_allocation": invalid("column 64 is not allocated"),
    "product_wider_than_allocation": invalid("touches columns 0-79"),
    "store_without_allocation": invalid("the block has no tensor memory"),
    "load_after_free": invalid("has been freed"),
    "freed_by_every_warp": invalid("freed twice"),
    "freed_with_other_count": invalid("the block has columns 0-63"),
    "leaked_on_early_exit": misuse("exits without freeing columns 0-31"),
    "every_warp_allocates": deadlock("waits for ever for 256 columns"),
    "allocated_on_every_pass": deadlock("columns 384-511"),
    "count_not_power_of_two": invalid("96 columns"),
    "allocated_after_relinquishing": misuse("given up the right"),
    "allocations_grow": misuse("128 columns of tensor memory follows one of 64", "note"),
    "lanes_exit_before_store": Expected("warp-mask", "only part of a warp"),
    "descriptor_for_hopper": invalid("bits 46 to 48"),
    "shape_for_pair": invalid("M = 256 and N = 16"),
    "metadata_left_zero": invalid("row 0 of its A has 0b0000"),
    "factor_past_shared_memory": invalid("past the end of shared `work`"),
    "whole_warp_commits": misuse("may take the place of"),
    "arrival_overtakes_commit": misuse("may take the place of"),
    "invalidated_under_commit": misuse("invalidated while it is in use"),
    "invalidated_under_later_commit": misuse("invalidated while it is in use"),
    "commit_left_out": deadlock("shared `work`+4096"),
    "pair_in_odd_cluster": invalid("is not one of a pair"),
    "pair_allocates_before_start": invalid("before its second block has started"),
    "peer_arrives_before_allocation": misuse("before it is initialised"),
    "pair_asks_for_different_counts": Expected("barrier-misuse", "blocks of a pair disagree", findings=2),
    "only_leader_allocates": deadlock("`tcgen05.alloc` with `.cta_group::2` waits for ever"),
    "pair_frees_out_of_step": deadlock("`tcgen05.dealloc` with `.cta_group::2` waits for ever"),
    "commit_to_exited_peer": invalid("after that block has exited"),
}

PROGRAMS = {HERE / "races.cu": RACES, HERE / "misuse.cu": MISUSE}
FAULTS = [(source, name, expected) for source, table in PROGRAMS.items() for name, expected in table.items()]


def run_fault(source: Path, *arguments: str, flags: tuple[str, ...] = ()) -> Run:
    return warpsan_run("-arch=sm_100a", *flags, source.name, "--", *arguments, folder=HERE)


def marked_lines(source: Path, kernel: str) -> set[int]:
    lines = source.read_text().splitlines()
    first = line_of(source, f" {kernel}(bool")
    return {index + 1 for index in range(first, lines.index("}", first)) if "// SITE" in lines[index]}


class FaultTest(ProgramTest):
    def assert_found(self, source: Path, name: str, expected: Expected, *flags: str) -> None:
        run = run_fault(source, name, flags=flags)
        findings = run.report["findings"]
        self.assertEqual(len(findings), expected.findings, run.stderr)
        lines = {site["stack"][-1]["line"] for finding in findings for site in finding["sites"]}
        self.assertEqual(lines, marked_lines(source, name), run.stderr)
        for finding in findings:
            self.assertEqual((finding["kind"], finding["severity"]), (expected.kind, expected.severity))
            words = "\n".join([finding["message"], *finding["notes"], *finding["help"]])
            self.assertIn(expected.phrase, words)

    def assert_repaired(self, source: Path, name: str, *flags: str) -> None:
        run = run_fault(source, name, "repaired", flags=flags)
        self.assert_clean(run)
        self.assertEqual(run.report["findings"], [], run.stderr)

    def test_every_kernel_has_an_expectation(self) -> None:
        for source, table in PROGRAMS.items():
            self.assertEqual(re.findall(r"__global__ void .*?(\w+)\(bool", source.read_text()), list(table))

    def test_fault_is_found(self) -> None:
        for source, name, expected in FAULTS:
            with self.subTest(name):
                self.assert_found(source, name, expected)
                self.assert_found(source, name, expected, "--dev-parallel-from", "1", "--jobs", "3")

    def test_twin_has_no_finding(self) -> None:
        for source, name, _ in FAULTS:
            with self.subTest(name):
                self.assert_repaired(source, name, "--dev-parallel-from", "1")
                self.assert_repaired(source, name, "--seed", "3", "--schedules", "3")

    def test_unoptimised_races_have_same_verdicts(self) -> None:
        for name, expected in RACES.items():
            with self.subTest(name):
                self.assert_found(HERE / "races.cu", name, expected, "-G")
                self.assert_repaired(HERE / "races.cu", name, "-G")
