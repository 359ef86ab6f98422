"""The forms that do not run are named, and the run is incomplete."""

from harness import COULD_NOT_CHECK, ProgramTest, warpsan

KERNEL = """\
.version 8.8
.target sm_100a
.address_size 64
.visible .entry one() {{
.reg .b16 %h;
.reg .b32 %r;
.reg .b64 %d;
{};
}}
"""
FORMS = {
    "cvt.rs.satfinite.e4m3x4.f32": "%r, {%r, %r, %r, %r}, %r",
    "multimem.st.relaxed.gpu.global.u32": "[%d], %r",
    "st.async.release.gpu.global.u32": "[%d], %r",
    "ld.global.v4.b64": "{_, %d, %d, %d}, [%d]",
    "cp.async.bulk.tensor.3d.im2col::w.shared::cluster.global.mbarrier::complete_tx::bytes": (
        "[%r], [%d, {%r, %r, %r}], [%r], {%h, %h}"
    ),
}


class RefusalTest(ProgramTest):
    def test_forms_are_named(self) -> None:
        folder = self.scratch()
        for spelling, operands in FORMS.items():
            with self.subTest(spelling):
                (folder / "one.ptx").write_text(KERNEL.format(f"{spelling} {operands}"))
                shape = ("--kernel", "one", "--grid", "1", "--block", "32")
                run = warpsan("launch", "one.ptx", "--device", "sm_100", *shape, folder=folder)
                self.assertEqual(run.status, COULD_NOT_CHECK, run.stderr)
                self.assertRegex(run.stderr, f"unsupported .*`{spelling}`")
