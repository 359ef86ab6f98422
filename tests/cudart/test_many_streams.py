"""Among hundreds of streams or branches, one missing wait is a race and nothing else is."""

from pathlib import Path

from harness import ProgramTest, line_of, warpsan_run

SOURCE = Path(__file__).resolve().with_name("many_streams.cu")


class ManyStreamsTest(ProgramTest):
    def test_every_shape(self) -> None:
        for shape in ("layers", "chain", "relaunched", "ring", "gather"):
            with self.subTest(shape):
                command = (SOURCE.name, "--", shape, "700")
                self.assert_clean(warpsan_run(*command, folder=SOURCE.parent))
                racy = warpsan_run(*command, "racy", folder=SOURCE.parent)
                self.assert_error(racy, "data-race", SOURCE.name, line_of(SOURCE, "void add("))
