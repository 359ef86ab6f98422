"""Programs that the user has built, and commands that start them."""

import struct
from pathlib import Path

from harness import ACTIONS, HERE, ProgramTest, line_of, nvcc, warpsan_run

RACING_LINE = line_of(HERE / "small.cu", "racing write")
FATBIN_MAGIC = struct.pack("<IHH", 0xBA55ED50, 1, 16)
LZ4, ZSTD = 0x2000, 0x8000


def compression_of(program: Path) -> int:
    """Reads the flags of the first entry of the only fatbin."""
    _, fatbin = program.read_bytes().split(FATBIN_MAGIC)
    flags: int = struct.unpack_from("<Q", fatbin, 8 + 40)[0]
    return flags & (LZ4 | ZSTD)


class BuiltProgramTest(ProgramTest):
    def build(self, *flags: str, source: str = "small.cu") -> Path:
        folder = self.scratch(source)
        linking = ("-cudart=shared", "-cudadevrt=none", "--no-device-link")
        nvcc("-arch=compute_90", *linking, *flags, source, "-o", "app", folder=folder)
        return folder

    def test_each_compression(self) -> None:
        for flag, compression in (
            ("-no-compress", 0),
            ("-compress-mode=speed", LZ4),
            ("-compress-mode=size", ZSTD),
        ):
            with self.subTest(flag):
                folder = self.build("-lineinfo", flag)
                self.assertEqual(compression_of(folder / "app"), compression)
                run = warpsan_run("./app", folder=folder)
                self.assert_error(run, "data-race", "small.cu", RACING_LINE)
                self.assertEqual(run.stdout, "7\n")

    def test_without_line_information(self) -> None:
        run = warpsan_run("./app", folder=self.build())
        self.assertEqual([error["kind"] for error in run.errors], ["data-race"])
        self.assertIn("st.global", run.stderr)
        self.assertIn("-lineinfo", run.stderr)

    def test_a_sanitizer_in_the_program_is_left_out_of_host_stacks(self) -> None:
        folder = self.build("-g", "-Xcompiler=-fsanitize=address", source=ACTIONS.name)
        settings = "ASAN_OPTIONS=verify_asan_link_order=0:detect_leaks=0"
        run = warpsan_run("env", settings, "./app", "fill", "graphics", folder=folder)
        site = self.assert_incomplete(run, "cudaGraphicsUnregisterResource")["site"]
        self.assertEqual((site["file"], site["line"]), (ACTIONS.name, line_of(ACTIONS, "cudaGraphics")))

    def test_children_are_checked_and_keep_their_status(self) -> None:
        run = warpsan_run("sh", "-c", "./app first; echo status $?", folder=self.build("-lineinfo"))
        self.assert_error(run, "data-race", "small.cu", RACING_LINE)
        self.assertEqual(run.stdout, "7\nstatus 0\n")
        self.assertEqual(run.errors[0]["process"], "./app first")

    def test_options_end_at_the_program_or_at_two_dashes(self) -> None:
        for command, stdout in (
            ("echo --seed 3", "--seed 3\n"),
            ("-- echo --seed 3", "--seed 3\n"),
            ("echo -- --seed 3", "--seed 3\n"),
            ("echo a -- b.cu", "a -- b.cu\n"),
        ):
            with self.subTest(command):
                run = warpsan_run("--allow-no-kernels", *command.split())
                self.assert_clean(run, stdout)
                self.assertEqual(run.report["seed"], 0)
