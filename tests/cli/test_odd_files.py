"""Sources and PTX as people save them, and PTX that is too large."""

import codecs
import os
import resource
import subprocess

from harness import COULD_NOT_CHECK, HERE, WARPSAN, ProgramTest, caps_memory, warpsan, warpsan_run

ODD_NAME = os.fsdecode("é [1] ".encode() + b"\xe4")
SHOWN_NAME = "é [1] \ufffd"
OUT_OF_BOUNDS = ("--kernel=scale", "--block=4", "--arg=zero:12", "--arg=zero:16", "--arg=f32:1")


def as_saved(text):
    """With a byte-order mark, CRLF, tabs, a comment in Latin-1 and blank lines at the end."""
    changed = text.replace(b"\n  ", b"\n\t").replace(b"\n\n", b"\n// caf\xe9\n") + b"\n \n"
    return codecs.BOM_UTF8 + changed.replace(b"\n", b"\r\n")


class OddFilesTest(ProgramTest):
    def setUp(self):
        self.folder = self.scratch("kernels.ptx")

    def command(self, *arguments, **options):
        return subprocess.run(
            [WARPSAN, *arguments], cwd=self.folder, capture_output=True, encoding="utf-8", **options
        )

    def test_ptx(self):
        odd = f"{ODD_NAME}.ptx"
        (self.folder / odd).write_bytes(as_saved((HERE / "kernels.ptx").read_bytes()))
        clean, saved = (
            warpsan("launch", name, *OUT_OF_BOUNDS, folder=self.folder) for name in ("kernels.ptx", odd)
        )
        self.assertEqual([error["kind"] for error in clean.errors], ["invalid-access"])
        self.assertEqual(saved.stderr, clean.stderr)
        self.assertEqual(saved.errors[0]["sites"], clean.errors[0]["sites"])
        listing = self.command("disasm", "kernels.ptx", check=True).stdout
        self.assertEqual(
            self.command("disasm", odd, check=True).stdout, listing.replace("kernels", SHOWN_NAME)
        )

    def test_ptx_whose_lines_end_in_cr_alone(self):
        def outcome(text):
            (self.folder / "k.ptx").write_bytes(text)
            run = warpsan("launch", "k.ptx", *OUT_OF_BOUNDS, folder=self.folder)
            return run.stderr, self.command("disasm", "k.ptx").stdout

        whole = b"// a comment\n" + (HERE / "kernels.ptx").read_bytes().replace(b",", b", // another\n")
        for text, expected in (
            (whole, "error[invalid-access]"),
            (whole.replace(b"ret;", b"ret #;"), "ret #;"),
            (whole + b'.file 1 "a.cu\n"', "this string is never closed"),
        ):
            with self.subTest(expected):
                plain = outcome(text)
                self.assertIn(expected, plain[0])
                self.assertEqual(outcome(text.replace(b"\n", b"\r")), plain)

    def test_source(self):
        odd = f"{ODD_NAME}.cu"
        (self.folder / odd).write_bytes(as_saved((HERE / "small.cu").read_bytes()))
        run = warpsan_run(odd, folder=self.folder, cache=self.scratch())
        self.assertEqual(run.stderr, warpsan_run("small.cu").stderr.replace("small", SHOWN_NAME))
        self.assertEqual(run.errors[0]["sites"][0]["file"], f"{SHOWN_NAME}.cu")

    def test_listing_finds_a_source_whose_name_nvcc_has_changed(self):
        (self.folder / f"{ODD_NAME}.cu").write_bytes(as_saved(b"first();\n  second();\n"))
        ptx = '.version 8.0 .target sm_75 .entry k() { .loc 1 2 1 ret; } .file 1 "\\303\\251 [1] ?.cu"'
        (self.folder / "k.ptx").write_text(ptx)
        self.assertIn(f"{SHOWN_NAME}.cu:2  second();\n", self.command("disasm", "k.ptx").stdout)

    @caps_memory
    def test_file_larger_than_the_cap_on_memory(self):
        def cap():
            resource.setrlimit(resource.RLIMIT_DATA, (4 << 30, 4 << 30))

        os.truncate(self.folder / "kernels.ptx", 5 << 30)
        launched = self.command("launch", "kernels.ptx", *OUT_OF_BOUNDS, preexec_fn=cap)
        self.assertIn("incomplete[limit]", launched.stderr)
        for done in launched, self.command("disasm", "kernels.ptx", preexec_fn=cap):
            self.assertEqual(done.returncode, COULD_NOT_CHECK)
            self.assertIn("`kernels.ptx` may take at most 1 GiB", done.stderr)
