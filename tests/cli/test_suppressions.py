"""Suppression files: matching, generating, and reading them as people save them."""

import subprocess

from harness import (
    ACTIONS,
    COULD_NOT_CHECK,
    FOUND_ERRORS,
    HERE,
    WARPSAN,
    ProgramTest,
    line_of,
    perform,
    warpsan,
    warpsan_run,
)


class Suppressions(ProgramTest):
    def write(self, text):
        path = self.scratch() / "known faults é.supp"
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def left_by(self, conditions):
        run = perform("race wild=10", "--suppressions", self.write(f"format = 1\n[rule]\n{conditions}\n"))
        return sorted({error["kernel"] for error in run.errors})

    def test_each_condition(self):
        both = ["increment", "rotate"]
        for conditions, left in (
            ("kind = data-race", ["increment"]),
            ("kernel = rotate", ["increment"]),
            ("kernel = rot", both),
            ("kernel = in*t", ["rotate"]),
            ("kernel = [ir]*", both),
            ("function = increment", ["rotate"]),
            ("file = actions.cu", []),
            ("file = cli/*.cu", []),
            ("file = ions.cu", both),
            ("file = actions.cu\nkind = invalid-access", ["rotate"]),
            ("kind = data-race\nkernel = increment", both),
            ("code = *target+=1;", ["rotate"]),
            ("code = tile[threadIdx.x] = out[threadIdx.x];", both),
        ):
            with self.subTest(conditions):
                self.assertEqual(self.left_by(conditions), left)

    def test_used_and_unused_rules_are_reported(self):
        rules = self.write("format = 1\n[known]\nkernel = rotate\n[stale]\nkernel = gone\n")
        run = perform("race", "--suppressions", rules)
        self.assert_clean(run)
        self.assertIn(f"Unused suppression: {rules}:4 [stale]\nSuppressed 1 finding.", run.stderr)
        self.assertEqual([len(rule["matched"]) for rule in run.report["suppressions"]], [1, 0])

    def test_generated_rules_survive_shifted_lines_and_hide_nothing_new(self):
        folder = self.scratch(ACTIONS.name)
        rules, report = folder / "known.supp", folder / "saved.json"
        report.write_text(warpsan_run(ACTIONS.name, "--", "race", folder=folder).json_text)
        done = subprocess.run(
            [WARPSAN, "report", "--gen-suppressions", rules, report],
            cwd=folder,
            capture_output=True,
            check=False,
        )
        self.assertEqual(done.returncode, FOUND_ERRORS)

        new_race = "  tile[0] += 1;\n"
        text = ACTIONS.read_text().replace("  tile[threadIdx.x] = out", "\n\n\ttile[threadIdx.x]  = out")
        (folder / ACTIONS.name).write_text(
            text.replace("  // racing read\n", f"\n  __syncthreads();\n{new_race}")
        )
        run = warpsan_run("--suppressions", rules, ACTIONS.name, "--", "race", folder=folder)
        self.assertEqual([len(rule["matched"]) for rule in run.report["suppressions"]], [1])
        new_line = (folder / ACTIONS.name).read_text().splitlines(keepends=True).index(new_race) + 1
        self.assertEqual({site["line"] for error in run.errors for site in error["sites"]}, {new_line})

    def test_a_suppressed_hang_leaves_the_run_incomplete(self):
        run = perform("hang", "--suppressions", self.write("format = 1\n[known]\nkind = deadlock\n"))
        self.assert_incomplete(run, "the rest of that launch never ran")
        self.assertNotIn("error[deadlock]", run.stderr)

    def test_files_as_people_save_them(self):
        text = "# caf\xe9\n\n\tformat=1 \n\n[known]\t\n\n\tkind\t=\tdata-race\n\n  kernel = rotate  ".encode(
            "latin-1"
        )
        for ending in (b"\n", b"\r\n", b"\r"):
            with self.subTest(ending):
                saved = self.write(b"\xef\xbb\xbf" + text.replace(b"\n", ending))
                self.assert_clean(perform("race", "--suppressions", saved))

    def test_bad_files_are_refused_before_the_run(self):
        for text, message in (
            ("[rule]\nkind = deadlock", ":1: a suppression file begins with `format = 2`"),
            ("format = 3", ":1: this file has format `3`"),
            ("format = 1\n[a]\nconflict = ordinary", ":3: the key `conflict` needs `format = 2`"),
            ("format = 2\n[a]\nwithin = grid", ":3: `within` is one of"),
            ("format = 2\n[a]\naccesses = read", ":3: `accesses` is two of"),
            ("format = 2\n[a]\nwithin = warp\nwithin = block", ":4: a rule has one `within`"),
            ("format = 1\nkind = deadlock", ":2: begin each rule with its name"),
            ("format = 1\n[a]\n[b]\nkind = deadlock", ":2: this rule has no condition"),
            ("format = 1\n[a]\nkind = race", ":3: there is no kind `race`"),
            ("format = 1\n[a]\nline = 3", ":3: there is no key `line`"),
            ("format = 1\n[a]\nkernel =", ":3: expected"),
        ):
            with self.subTest(text):
                run = perform("say=ran", "--suppressions", self.write(text))
                self.assertEqual((run.status, run.stdout), (COULD_NOT_CHECK, ""))
                self.assertIn(message, run.stderr)
        self.assertIn("cannot read `absent.supp`", perform("fill", "--suppressions", "absent.supp").stderr)

    def test_rules_are_never_written_over(self):
        text = "format = 1\n[known]\nkernel = rotate\n"
        rules = self.write(text)
        run = perform("race", "--suppressions", rules, "--gen-suppressions", rules)
        self.assertEqual((run.status, rules.read_text()), (COULD_NOT_CHECK, text))


class NewFaults(ProgramTest):
    """A rule hides the finding that it was written for, and no other."""

    def run_races(self, names, *options):
        return warpsan_run(*options, "known_races.cu", "--", *names.split())

    def rules_for(self, names, *options):
        rules = self.scratch() / "known.supp"
        self.assertTrue(self.run_races(names, "--gen-suppressions", rules, *options).errors)
        self.assert_clean(self.run_races(names, "--suppressions", rules, *options))
        return rules

    def left_by(self, rules, names, *options):
        errors = self.run_races(names, "--suppressions", rules, *options).errors
        return sorted({(error["kernel"], error["conflict"]) for error in errors})

    def test_a_rule_for_a_probe_does_not_hide_a_narrow_scope(self):
        source, rules = HERE / "probed_set.cu", self.scratch() / "known.supp"
        self.assertTrue(warpsan_run("--strict", "--gen-suppressions", rules, source.name).errors)
        self.assert_clean(warpsan_run("--strict", "--suppressions", rules, source.name))
        for options in ([], ["--strict"]):
            with self.subTest(options):
                run = warpsan_run(*options, "--suppressions", rules, "-DNARROW", source.name)
                self.assert_error(run, "data-race", source.name, line_of(source, "atomic_ref"))
                self.assertIn("narrow-scope", [error["conflict"] for error in run.errors])

    def test_two_lines_do_not_cover_the_race_of_one_with_itself(self):
        lines = "code = if (threadIdx.x < writers) words[0] = threadIdx.x + 1;\n"
        lines += "code = if (threadIdx.x == 32) words[1] = words[0];\n"
        rules = self.scratch() / "known.supp"
        for version in (1, 2):
            with self.subTest(version):
                rules.write_text(f"format = {version}\n[known]\n{lines}")
                self.assertEqual(self.left_by(rules, "one_writer"), [])
                self.assertEqual(self.left_by(rules, "two_writers"), [("pass_on", "ordinary")])

    def test_a_harmless_race_does_not_cover_a_harmful_one_on_its_lines(self):
        rules = self.rules_for("same_value", "--strict")
        for names in ("lanes", "same_value lanes", "lanes same_value"):
            with self.subTest(names):
                self.assertEqual(self.left_by(rules, names, "--strict"), [("first_storer", "ordinary")])

    def test_a_race_among_lanes_does_not_cover_one_among_warps(self):
        self.assertEqual(self.left_by(self.rules_for("lanes"), "lanes warps"), [("first_storer", "ordinary")])
        self.assertEqual(self.left_by(self.rules_for("warps"), "lanes"), [])

    def test_one_kernel_does_not_cover_another_that_shares_its_lines(self):
        rules = self.rules_for("lanes")
        for names in ("lanes other_kernel", "other_kernel lanes"):
            with self.subTest(names):
                self.assertEqual(self.left_by(rules, names), [("second_storer", "ordinary")])
        saved = self.scratch() / "saved.json"
        saved.write_text(self.run_races("lanes other_kernel").json_text)
        (error,) = warpsan("report", "--suppressions", rules, saved).errors
        self.assertEqual(error["kernel"], "second_storer")
        self.assertEqual(self.rules_for("lanes other_kernel").read_text().count("kernel = "), 2)

    def test_a_race_inside_a_header_is_covered_in_every_kernel(self):
        self.assertEqual(self.left_by(self.rules_for("header"), "header_elsewhere"), [])

    def test_a_note_inside_the_toolkit_is_covered_in_every_kernel_and_an_error_is_not(self):
        rules = self.rules_for("toolkit", "--strict")
        self.assertEqual(self.left_by(rules, "toolkit_elsewhere", "--strict"), [])
        self.assertEqual(self.left_by(rules, "toolkit_misused", "--strict"), [("first_filler", "ordinary")])
        self.assertIn("kernel = first_filler", self.rules_for("toolkit_misused").read_text())
