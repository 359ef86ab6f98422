"""Each bad input gets one message and status 125, and is never called clean."""

from harness import COULD_NOT_CHECK, HERE, ProgramTest, line_of, nvcc, warpsan_run

ACTIONS = HERE / "actions.cu"


class BadInputTest(ProgramTest):
    def test_bad_usage(self) -> None:
        for arguments, message in (
            ("", "name a `.cu` file"),
            ("--sead 1 small.cu", "no option `--sead`"),
            ("--seed -1 small.cu", "`-1` is not a whole number"),
            ("--model fast small.cu", "--model"),
            ("--error-exitcode 256 small.cu", "--error-exitcode"),
            ("small.cu --seed", "`--seed` needs a value"),
            ("small.cu 10", "put `--` before"),
            ("-DFIXED true", "options for nvcc"),
        ):
            with self.subTest(arguments):
                run = warpsan_run(*arguments.split())
                self.assertEqual(run.status, COULD_NOT_CHECK)
                self.assertIn(message, run.stderr)
                self.assertEqual(run.stderr.count("\n"), 1)

    def test_missing_source(self) -> None:
        self.assert_incomplete(warpsan_run("absent.cu"), "absent.cu.*No such file")

    def test_missing_program(self) -> None:
        self.assert_incomplete(warpsan_run("./absent"), "no program or file `./absent`")

    def test_missing_compiler(self) -> None:
        self.assert_incomplete(warpsan_run("--nvcc", "./absent", "small.cu"), "absent")

    def test_folder_as_source(self) -> None:
        folder = self.scratch()
        (folder / "folder.cu").mkdir()
        self.assert_incomplete(warpsan_run("folder.cu", folder=folder), "`folder.cu` is not a file")

    def test_compile_error(self) -> None:
        folder = self.scratch()
        (folder / "broken.cu").write_text("\n__global__ void kernel() { undeclared(); }\n")
        run = warpsan_run("broken.cu", folder=folder)
        self.assert_incomplete(run, "could not compile `broken.cu`")
        self.assertRegex(run.stderr, r"broken\.cu\(2\): error.*undeclared")

    def test_malformed_ptx(self) -> None:
        folder = self.scratch("small.cu")
        nvcc("-arch=compute_90", "-cudart=shared", "-no-compress", "small.cu", "-o", "app", folder=folder)
        program = (folder / "app").read_bytes()
        self.assertEqual(program.count(b"ret;"), 1)
        (folder / "app").write_bytes(program.replace(b"ret;", b"r](;"))
        reason = self.assert_incomplete(warpsan_run("./app", folder=folder), "PTX")
        self.assertEqual(reason["cause"], "invalid-input")
        self.assertIn("r](;", reason["site"]["ptx"]["text"])

    def test_unsupported_instruction(self) -> None:
        site = self.assert_incomplete(warpsan_run(ACTIONS.name, "--", "texture"), "txq")["site"]
        self.assertEqual((site["file"], site["line"]), (ACTIONS.name, line_of(ACTIONS, "txq")))

    def test_unsupported_call(self) -> None:
        call = "cudaGraphicsUnregisterResource"
        site = self.assert_incomplete(warpsan_run(ACTIONS.name, "--", "fill", "graphics"), call)["site"]
        self.assertEqual((site["file"], site["line"]), (ACTIONS.name, line_of(ACTIONS, call)))

    def test_no_launch(self) -> None:
        self.assert_incomplete(warpsan_run(ACTIONS.name), "launched no kernel")
        self.assert_clean(warpsan_run("--allow-no-kernels", ACTIONS.name))

    def test_stripped_static_runtime(self) -> None:
        folder = self.scratch("small.cu")
        nvcc("-arch=compute_90", "-cudart=static", "-Xlinker=-s", "small.cu", "-o", "app", folder=folder)
        run = warpsan_run("./app", folder=folder)
        self.assert_incomplete(run, "linked in statically")
        self.assertIn("-cudart shared", run.stderr)

    def test_machine_code_without_ptx(self) -> None:
        folder = self.scratch("small.cu")
        nvcc("-gencode=arch=compute_90,code=sm_90", "-cudart=shared", "small.cu", "-o", "app", folder=folder)
        self.assert_incomplete(warpsan_run("./app", folder=folder), "no PTX")

    def test_wild_pointer_is_a_finding_and_no_crash(self) -> None:
        for address in ("0", "3", "deadbeef000", "7ffffffffffc", "8000000000000000", "fffffffffffffffc"):
            with self.subTest(address):
                run = warpsan_run(ACTIONS.name, "--", f"wild={address}", "say=after")
                self.assert_error(run, "invalid-access", ACTIONS.name, line_of(ACTIONS, "wild access"))
                self.assertEqual(run.stdout, "after\n")
