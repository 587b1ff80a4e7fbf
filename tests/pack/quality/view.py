"""dspack view as a command. page.py looks at what it writes."""

import os
import pathlib
import resource
import unittest

import numpy as np
from fixture import AWKWARD_NAME, BC1, RGBA8, Case, noise, write_dds, write_png


class View(Case):
    def test_the_page_is_named_after_the_picture(self) -> None:
        write_dds("a.dds", RGBA8, [[noise(130, 130, 4)]])
        self.dspack("create", "a.dspk", "a.dds", write_png("in/b.png", noise(130, 130)))
        self.assertIn("Wrote a.dds.html", self.dspack("view", "a.dspk:a.dds", "--against", "a.dspk:b.png"))
        self.assertIn("Wrote b.png.html", self.dspack("view", "in/b.png", "--against", "a.dds"))
        self.assertIn('"streams"', pathlib.Path("b.png.html").read_text())
        self.dspack("view", "in/b.png", "--against", "a.dds", "--no-tiles")
        self.assertNotIn('"streams"', pathlib.Path("b.png.html").read_text())

    def test_a_name_adds_no_markup(self) -> None:
        pages = []
        for name in "plain", AWKWARD_NAME:
            self.dspack("view", write_png(name, noise(2, 2)), "-o", "page.html")
            pages.append(pathlib.Path("page.html").read_text("ascii"))
        self.assertEqual(pages[0].count("<"), pages[1].count("<"))

    def test_a_failure_leaves_what_was_there(self) -> None:
        def limit_files() -> None:
            resource.setrlimit(resource.RLIMIT_FSIZE, (100000, 100000))

        write_png("a.png", noise(300, 300, 3))
        write_png("b.png", noise(3, 3))
        pathlib.Path("page.html").write_text("older")
        before = {name: pathlib.Path(name).read_bytes() for name in os.listdir()}
        self.dspack("view", "a.png", "-o", "page.html", status=1, says="too large", preexec_fn=limit_files)
        self.dspack("view", "a.png", "--against", "b.png", "-o", "page.html", status=1, says="sizes differ")
        self.dspack("view", "a.png", "-o", "b.png", status=1, says="will not replace b.png")
        self.dspack("view", "a.png", "-o", "gone/page.html", status=1, says="gone/page.html")
        self.dspack("view", "a.png", "b.png", status=2, says="--against")
        self.assertEqual({name: pathlib.Path(name).read_bytes() for name in os.listdir()}, before)

    def test_too_much_is_refused_with_a_way_out(self) -> None:
        write_dds("a.dds", BC1, [[np.zeros(0)] * 15], (16384, 16384))
        os.truncate("a.dds", 148 + sum(8 * max(4096 >> mip, 1) ** 2 for mip in range(15)))
        self.dspack("view", "a.dds", status=1, says="at most 1 GiB; --from-mip")
        self.dspack("view", "a.dds", "--from-mip", "8", "--no-tiles")


if __name__ == "__main__":
    unittest.main()
