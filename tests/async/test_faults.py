"""Runs small faulty kernels and their repaired twins. See faults.cuh."""

import re
from pathlib import Path
from typing import Any

from expected_findings import Expected, deadlock, invalid, misuse, race, undefined
from harness import ProgramTest, Run, line_of, warpsan_run

HERE = Path(__file__).resolve().parent

COPY_FAULTS = {
    "source_written_by_issuer": race("`cp.async` that may still be reading"),
    "source_written_by_other_warp": race("has not waited on that mbarrier"),
    "source_written_by_other_block": race("bulk copy that may still be reading"),
    "target_read_by_issuer": race("has not waited since it issued the bulk copy"),
    "target_read_after_source_wait": race("frees only its source"),
    "target_read_by_other_warp": race("ends it only for thread (0,0,0)"),
    "target_read_by_other_block": race("frees only its source"),
    "target_released_before_wait": race("bulk copy that may still be writing"),
    "target_released_by_whole_warp": race("bulk copy that may still be writing"),
    "stores_of_blocks_overlap": race("write of byte 256"),
    "end_of_source_written_by_other_block": race("byte 268"),
    "store_pending_at_exit": race("exits while a bulk copy may still be reading", "note"),
    "reduction_meets_plain_update": race("bulk reduction that may still be writing"),
    "global_write_with_shared_fence": race("put `fence.proxy.async.global`"),
    "reduction_into_unfenced_write": race("no proxy fence"),
    "load_over_unfenced_write": race("the ordinary write can land after it"),
    "fence_without_warp_barrier": race("races with an earlier write"),
    "atomic_hidden_by_later_one": race("races with an earlier atomic"),
    "size_not_in_chunks": invalid("24 bytes, which is not a multiple of 16"),
    "source_larger_than_target": invalid("its source has 20 bytes"),
    "store_past_allocation": invalid("bytes 3984 to 4111"),
    "copy_past_tile": invalid("past the end of shared `tile`"),
    "misaligned_source": invalid("multiple of 16"),
    "edge_of_partial_source": race("write of byte 6"),
    "edge_of_zero_fill": race("`tile`+15"),
    "undefined_through_copies": Expected("uninitialized-read", "from shared `tile`+4"),
    "edge_of_swizzled_box": race("`box`+576"),
    "edge_of_clipped_store": race("read of byte 172"),
    "map_is_noise": invalid("not made by `cuTensorMapEncodeTiled`"),
    "map_of_other_rank": invalid("its tensor map has 2"),
    "store_before_tensor": invalid("negative coordinate"),
    "misaligned_box": invalid("multiple of 128"),
    "map_not_acquired": race("`fence.proxy.tensormap::generic.acquire`"),
    "map_not_released": race("no proxy fence"),
    "other_map_acquired": race("no proxy fence"),
    "map_rewritten_in_flight": race("tensor copy that may still be reading"),
    "accumulator_read_early": race("`wgmma.wait_group 0` would cover it"),
    "accumulators_read_early_in_loop": race("an accumulator is read"),
    "earlier_result_read_early": race("an accumulator is read"),
    "product_not_committed": race("had not been committed"),
    "warp_skips_product_for_barrier": deadlock("only some warps of its warpgroup"),
    "warp_exits_before_product": misuse("warpgroup"),
    "warp_commits_without_product": misuse("warpgroup"),
    "small_copy_feeds_product": race("follows a `cp.async` with no proxy fence", "note"),
}

SYNC_FAULTS = {
    "used_after_invalidation": misuse("is not initialised"),
    "count_of_zero": misuse("a count of 0"),
    "too_many_arrivals": misuse("3 arrivals, with 2 pending"),
    "too_many_bytes": misuse("more bytes pending than it can count"),
    "no_complete_completes": misuse("`noComplete` arrival ends the phase"),
    "invalidated_in_use": misuse("invalidated while it is in use"),
    "initialised_again_under_copy": misuse("invalidated while it is in use"),
    "init_fence_without_warp_barrier": misuse("before it is initialised"),
    "arrival_may_join_earlier_phase": misuse("counted for the phase before", "note"),
    "wait_passes_on_later_phase": race("shared `value` races with a write from another warp"),
    "either_copy_may_end_phase": misuse("counted for an earlier phase"),
    "bytes_may_be_expected_too_late": misuse("may end before its bytes are expected"),
    "lane_expects_after_its_arrival": misuse("may end before its bytes are expected"),
    "producer_arrives_before_bytes_land": misuse("its copies may still be in flight"),
    "relaxed_arrival": race("relaxed"),
    "relaxed_wait": race("relaxed"),
    "relaxed_cluster_arrival": race("a write from another block"),
    "init_not_fenced": misuse("put `fence.mbarrier_init.release.cluster`"),
    "init_fence_releases_no_data": race("a write from another block"),
    "block_fence_before_remote_arrival": race("a write from another block"),
    "remote_arrival_of_block_scope": misuse("has only block scope", "note"),
    "exit_before_relaxed_arrival": invalid("after that block has exited"),
    "cluster_arrival_repeated": misuse("again without having waited"),
    "cluster_wait_without_arrival": deadlock("wait without having arrived"),
    "warp_skips_cluster_barrier": deadlock("all 128 live threads of the cluster, and has 64"),
    "cluster_atomic_across_clusters": race("only among the threads of one cluster"),
    "block_atomic_in_peer": race("only among the threads of one block"),
    "cluster_fence_across_clusters": race("only for threads of the same cluster"),
    "cluster_acquire_across_clusters": race("acquires only from its own cluster"),
    "flag_in_peer_not_released": race("shared `value` races with a write from another block"),
    "peer_releases_store_in_flight": race("bulk copy that may still be writing"),
    "rank_outside_cluster": invalid("the ranks are 0 to 1"),
    "peer_may_not_have_started": invalid("before that block has started"),
    "wait_on_peers_mbarrier": invalid("an instruction that stays in its own"),
    "multicast_beyond_cluster": invalid("its mask is 0x7"),
    "multicast_over_peers_reads": race("wait for the phase of the arrival"),
    "sent_word_read_after_cluster_barrier": race("`st.async` that may still be writing"),
    "sent_word_counted_in_other_block": invalid("not in the block that it writes to"),
    "exit_before_sent_word_lands": invalid("after that block has exited"),
    "sum_cleared_under_reductions": race("`red.async` that may still be writing"),
    "sender_exits_under_copy": race("exits while a bulk copy may still be reading", "note"),
}

EDGE_FAULTS = {
    "store_rides_on_small_copies": race("publishes only the copy"),
    "store_beside_bytes_of_copy": race("publishes only the copy"),
    "acquired_store_rides_on_bulk_copy": race("publishes only the copy"),
    "store_rides_on_sent_word": race("publishes only the copy"),
    "restricted_acquire_guards_global": race("a fence with `.sync_restrict`"),
    "restricted_release_guards_peers_memory": race("a fence with `.sync_restrict`"),
    "restricted_fence_after_full_one": race("a fence with `.sync_restrict`"),
    "restricted_release_acquires_nothing": race("is relaxed"),
    "narrow_wait_guards_shared": misuse("from another block has only block scope", "note"),
    "narrow_wait_guards_global": Expected("data-race", "the wait has block scope", other_notes=1),
    "narrow_arrival_guards_own_shared": misuse("in another block has only block scope", "note"),
    "narrow_arrival_guards_peers_shared": Expected("data-race", "`.release.cluster`", other_notes=1),
    "store_rides_on_product": race("a write from another warp"),
}

REUSE_FAULTS = {
    "value_stored_before_release": race("so the read was over", "note"),
    "value_stored_after_release": race("can overtake a read"),
    "value_stored_in_next_pass": race("can overtake a read"),
    "fragment_multiplied_before_release": race("so the read was over", "note"),
    "only_releasing_lane_fences": race("in each thread that reads"),
    "scratch_read_before_block_barrier": race("follows an ordinary read with no proxy fence"),
    "scratch_cleared_before_block_barrier": race("follows an ordinary write with no proxy fence", "note"),
    "live_mbarrier_read": misuse("is read as ordinary memory"),
    "live_mbarrier_copied_over": misuse("is overwritten as ordinary memory"),
    "live_mbarrier_overwritten_by_peer": misuse("is overwritten as ordinary memory"),
    "cleared_while_invalidated": race("a write from another warp"),
    "arrival_takes_place_of_writers": misuse("may take the place of another warp's"),
    "named_barrier_reached_again_by_luck": misuse("may count one warp twice"),
    "aligned_arrivals_on_two_sides": Expected("barrier-divergence", "`barrier.cluster.arrive.aligned`"),
    "lanes_go_round_aligned_wait": Expected("barrier-divergence", "`barrier.cluster.wait.aligned`"),
    "prefetch_in_flight_at_exit": invalid("after its block has exited"),
    "warps_meet_until_flag": deadlock("`flag`"),
    "arrives_until_flag": deadlock("`flag`"),
    "arrives_until_phase_ends": deadlock("`counted`"),
    "copies_until_word_is_zero": deadlock("`stage`"),
    "end_of_sparse_factor_overwritten": race("`wgmma` that may still be reading"),
}

BLACKWELL_FAULTS = {
    "response_read_before_wait": race("`try_cancel` that may still be writing"),
    "response_replaced_without_fence": race("fence.proxy.async"),
    "response_replaced_under_reader": race("`try_cancel`"),
    "response_in_flight_at_exit": invalid("after its block has exited"),
    "request_after_refusal": invalid("already seen such a request fail"),
    "block_of_refusal_used": undefined("`try_cancel` that failed"),
    "neighbouring_tiles_overlap": race("another block"),
    "long_store_misaligned": invalid("32"),
    "end_of_long_store_read": race("another block"),
    "bulk_zeros_read_early": race("another warp"),
    "bulk_zeros_of_odd_size": invalid("misaligned"),
    "discarded_line_used": undefined("has been discarded"),
    "line_discarded_under_writer": race("another warp"),
    "gathered_row_written": race("tensor copy that may still be reading"),
    "gather_with_tall_box": invalid("must have one, and not 4"),
    "pixels_start_outside_box": invalid("box goes from -1 to 6"),
    "pixels_through_tiled_map": invalid("not for `im2col` mode"),
    "metadata_out_of_order": invalid("bits 8 to 11 of its metadata are 0b0001"),
    "metadata_left_zero": invalid("are 0b0000"),
    "metadata_from_wrong_lanes": undefined("`metadata`"),
    "scales_start_at_odd_byte": invalid("cannot start at byte 1"),
    "unwritten_scales_selected": undefined("`scales`"),
}

BLACKWELL = HERE / "blackwell_faults.cu"
PROGRAMS = {
    HERE / "faults.cu": COPY_FAULTS,
    HERE / "sync_faults.cu": SYNC_FAULTS,
    HERE / "edge_faults.cu": EDGE_FAULTS,
    HERE / "reuse_faults.cu": REUSE_FAULTS,
    BLACKWELL: BLACKWELL_FAULTS,
}
# These depend on values being followed through local memory.
UNOPTIMISED = ("accumulator", "earlier_result", "product_not_committed", "value_stored", "fragment")
FAULTS = [(source, name, expected) for source, table in PROGRAMS.items() for name, expected in table.items()]


def run_fault(source: Path, *arguments: str, jobs: int = 1, is_optimised: bool = True) -> Run:
    target = "-arch=sm_120a" if source == BLACKWELL else "-arch=sm_90a"
    flags = [target, "-lcuda", "--dev-parallel-from", "1", "--jobs", str(jobs)]
    flags += [] if is_optimised else ["-G"]
    return warpsan_run(*flags, source.name, "--", *arguments, folder=HERE)


def marked_lines(source: Path, kernel: str) -> set[int]:
    lines = source.read_text().splitlines()
    first = line_of(source, f" {kernel}(bool")
    return {index + 1 for index in range(first, lines.index("}", first)) if "// SITE" in lines[index]}


def lines_in_kernel(finding: Any) -> set[int]:
    return {site["stack"][-1]["line"] for site in finding["sites"]}


class FaultTest(ProgramTest):
    def assert_finding(self, run: Run, expected: Expected, lines: set[int]) -> None:
        self.assertEqual(len(run.report["findings"]), 1 + expected.other_notes, run.stderr)
        (finding,) = run.errors or run.report["findings"]
        self.assertEqual((finding["kind"], finding["severity"]), (expected.kind, expected.severity))
        self.assertEqual(lines_in_kernel(finding), lines)
        self.assertIn(expected.phrase, "\n".join([finding["message"], *finding["notes"], *finding["help"]]))

    def test_every_kernel_has_an_expectation(self) -> None:
        for source, table in PROGRAMS.items():
            kernels = re.findall(r"__global__ void (?:IN_PAIRS )?(\w+)", source.read_text())
            self.assertEqual(kernels, list(table))

    def test_fault_is_found_alike_by_any_jobs(self) -> None:
        for source, name, expected in FAULTS:
            with self.subTest(name):
                run = run_fault(source, name)
                self.assertEqual(run_fault(source, name, jobs=3), run)
                self.assert_finding(run, expected, marked_lines(source, name))

    def test_unoptimised_code_has_same_verdicts(self) -> None:
        for source, name, expected in FAULTS:
            if not name.startswith(UNOPTIMISED):
                continue
            with self.subTest(name):
                run = run_fault(source, name, is_optimised=False)
                self.assert_finding(run, expected, marked_lines(source, name))
                self.assert_clean(run_fault(source, name, "repaired", is_optimised=False))

    def test_twin_has_no_finding(self) -> None:
        for source, name, _ in FAULTS:
            with self.subTest(name):
                run = run_fault(source, name, "repaired", jobs=3)
                self.assert_clean(run)
                self.assertEqual(run.report["findings"], [], run.stderr)
