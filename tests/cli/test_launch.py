"""`warpsan launch`, and the options that choose a device."""

import struct

from harness import COULD_NOT_CHECK, HERE, ProgramTest, line_of, warpsan, warpsan_run

PTX = HERE / "kernels.ptx"
SCALE = ("kernels.ptx", "--kernel", "scale", "--grid", "2", "--block", "2")


class LaunchTest(ProgramTest):
    def setUp(self):
        self.folder = self.scratch(PTX.name)

    def launch(self, *arguments):
        return warpsan("launch", *arguments, folder=self.folder)

    def scaled(self, source, factor="f32:0.5"):
        run = self.launch(
            *SCALE, "--arg", "undefined:16", "--arg", source, "--arg", factor, "--save", "1=out put"
        )
        self.assert_clean(run)
        return (self.folder / "out put").read_bytes()

    def test_buffers(self):
        (self.folder / "in,put").write_bytes(struct.pack("4f", 2, 4, 6, -1))
        self.assertEqual(self.scaled("file:in,put"), struct.pack("4f", 1, 2, 3, -0.5))
        self.assertEqual(self.scaled("zero:16"), bytes(16))
        random = self.scaled("random:16")
        self.assertNotEqual(random, bytes(16))
        (self.folder / "half").write_bytes(struct.pack("f", 0.5))
        self.assertEqual(self.scaled("random:16", "struct:half"), random)

    def test_file_as_windows_saves_it(self):
        (self.folder / PTX.name).write_bytes(b"\xef\xbb\xbf" + PTX.read_bytes().replace(b"\n", b"\r\n"))
        self.assertEqual(self.scaled("zero:16"), bytes(16))

    def test_findings_show_their_ptx(self):
        for arguments, kind, text in (
            ((*SCALE, "--arg=zero:12", "--arg=zero:16", "--arg=f32:1"), "invalid-access", "st.global.f32"),
            (
                (*SCALE, "--arg=zero:16", "--arg=undefined:16", "--arg=f32:1", "--save=1=out"),
                "uninitialized-read",
                "ld.global.f32",
            ),
            ((PTX.name, "--kernel=wait", "--block=1", "--arg=zero:4"), "deadlock", "ld.volatile"),
        ):
            with self.subTest(kind):
                run = self.launch(*arguments)
                (error,) = run.errors
                self.assertEqual(
                    (run.report["verdict"], error["kind"], run.report["reasons"]), ("findings", kind, [])
                )
                self.assertIn(
                    line_of(PTX, text), [site["ptx"]["line"] for site in error["sites"] if site.get("ptx")]
                )

    def test_bad_input(self):
        for arguments, message in (
            ("absent.ptx --block 1", "no file `absent.ptx`"),
            ("kernels.ptx --block 1", "several such kernels.*`_Z5scalePfS_f`, `wait`"),
            ("kernels.ptx --block 1 --kernel sacle", "no kernel `sacle`"),
            ("kernels.ptx --block 1 --kernel wait", "needs 1 of `--arg`, and got 0"),
            ("kernels.ptx --block 1 --kernel wait --arg 4", "neither a scalar"),
            ("kernels.ptx --block 1 --kernel wait --arg u8:256", "not a number of that type"),
            ("kernels.ptx --block 1 --kernel wait --arg i32:1", "takes 8 bytes"),
            ("kernels.ptx --block 1 --kernel wait --arg u64:0 --save 1=out", "no buffer"),
            ("kernels.ptx --block 1 --kernel wait --arg file:absent", "no file `absent`"),
            ("kernels.ptx --block 2000 --kernel wait --arg zero:4", "could not launch"),
            ("kernels.ptx --block 1 --kernel wait --arg zero:2000000 --device-memory 1M", "out of memory"),
            ("kernels.ptx --block 1 --kernel wait --arg random:1000000000000", "out of memory"),
        ):
            with self.subTest(arguments):
                self.assert_incomplete(self.launch(*arguments.split()), message)

    def test_bad_usage(self):
        for arguments in (
            "",
            "--block 1,1,1,1",
            "--block -1",
            "--block 1 --save 1=out",
            "--block 1 --device sm_1",
            "--block 1 --sms 0",
        ):
            with self.subTest(arguments):
                run = self.launch(PTX.name, *arguments.split())
                self.assertEqual((run.status, run.stderr.count("\n")), (COULD_NOT_CHECK, 1), run.stderr)

    def test_malformed_ptx(self):
        (self.folder / PTX.name).write_text(PTX.read_text().replace("mul.f32", "mul.f32 ]"))
        reason = self.assert_incomplete(self.launch(*SCALE), "in `kernels.ptx`")
        self.assertEqual(reason["site"]["ptx"]["line"], line_of(PTX, "mul.f32"))

    def test_old_target_selects_lockstep(self):
        (self.folder / PTX.name).write_text(PTX.read_text().replace("sm_75", "sm_60"))
        arguments = (*SCALE, "--arg=zero:16", "--arg=zero:16", "--arg=f32:1")
        self.assertEqual(self.launch(*arguments).report["model"], "lockstep")
        self.assertEqual(self.launch(*arguments, "--model=its").report["model"], "its")

    def test_multiprocessors_limit_a_cooperative_launch(self):
        arguments = (PTX.name, "--kernel=scale", "--cooperative", "--grid=3", "--block=1024")
        buffers = ("--arg=zero:12288", "--arg=zero:12288", "--arg=f32:1")
        self.assert_clean(self.launch(*arguments, *buffers, "--sms=2"))
        self.assert_incomplete(self.launch(*arguments, *buffers, "--sms=1"), "too many blocks")

    def test_device_sets_the_target_of_a_build(self):
        run = warpsan_run("--device", "sm_75", "small.cu")
        self.assert_error(run, "data-race", "small.cu", line_of(HERE / "small.cu", "racing write"))
