"""The page of dspack view in Chromium: each control is worked by mouse or key, and judged by the screen's pixels."""

import json
import math
import os
import pathlib
import shutil
import sys
import tempfile
import unittest

import export
import numpy as np
from browser import Browser, Point
from fixture import AWKWARD_NAME, BC1, R8, RG8_SNORM, RGBA8, RGBA16, RGBA32F, Case, noise, write_dds, write_png

BACKGROUND = (22, 22, 22)
NO_ERROR, HALF_ERROR, FULL_ERROR = (0, 0, 0), (205, 46, 85), (255, 255, 220)


def to_srgb(light: np.ndarray) -> np.ndarray:
    light = np.clip(light, 0, 1)
    return 255 * np.where(light <= 0.0031308, 12.92 * light, 1.055 * light ** (1 / 2.4) - 0.055)


def to_light(pixels: np.ndarray) -> np.ndarray:
    return np.where(pixels <= 10, pixels / 255 / 12.92, ((pixels / 255 + 0.055) / 1.055) ** 2.4)


def enlarged(pixels: np.ndarray, factor: int) -> np.ndarray:
    return pixels.repeat(factor, 0).repeat(factor, 1)


def grey(values: np.ndarray) -> np.ndarray:
    return np.dstack([values] * 3)


class Page(Case):
    browser: Browser

    @classmethod
    def setUpClass(cls) -> None:
        folder = tempfile.mkdtemp(prefix="dstor-browser-")
        cls.addClassCleanup(shutil.rmtree, folder, ignore_errors=True)
        cls.browser = Browser(pathlib.Path(folder))
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self) -> None:
        self.assertEqual(self.browser.faults(), [])

    def open(self, *arguments: str | pathlib.Path) -> Browser:
        page = pathlib.Path(f"{len(os.listdir())}.html").absolute()
        self.dspack("view", *arguments, "-o", page)
        self.browser.open(page)
        return self.browser

    def picture(self) -> np.ndarray:
        """All of the stage that is not background, between its top and bottom margins. Notes where that lies."""
        box, density = self.browser.box("#stage"), self.browser.density
        top = math.ceil((box["top"] + 40) * density)
        stage = self.browser.screenshot()[top : int((box["bottom"] - 90) * density), : int(box["right"] * density)]
        is_picture = (stage != BACKGROUND).any(-1)
        rows = np.flatnonzero(is_picture.sum(1) > 24)  # wider than the wipe's handle
        columns = np.flatnonzero(is_picture[rows].any(0))
        self.corner = np.array([columns[0], top + rows[0]])
        return stage[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]

    def check(self, want: np.ndarray, margin: float = 0) -> None:
        np.testing.assert_allclose(self.picture(), want, 0, margin)

    def point(self, x: int, y: int) -> Point:
        """Of a pixel of the last picture()."""
        across, down = ((self.corner + (x, y)) / self.browser.density).tolist()
        return across, down

    def hover(self, x: int, y: int) -> list[list[str]]:
        self.browser.mouse("Moved", *self.point(x, y))
        self.browser.settle()
        return self.table("#values")

    def table(self, selector: str) -> list[list[str]]:
        rows = f"[...document.querySelector('{selector}').rows].slice(1)"
        return self.browser.evaluate(f"{rows}.map((row) => [...row.cells].slice(1).map((cell) => cell.textContent))")

    def test_channels_and_the_colour_under_zero_alpha(self) -> None:
        pixels = noise(40, 50, 4)
        pixels[:10, :, 3], pixels[10:20, :, 3] = 0, 255
        browser = self.open(write_png("a.png", pixels))
        self.assertFalse(any(map(browser.shows, ["#modes", "#mip", "#layer", "#slice", "#quality"])))
        browser.click("#actual")
        blended = self.picture()
        self.assertEqual(set(blended[:10].flat), {102, 153})
        rows, columns = np.indices((40, 50))
        rows += self.corner[1] - round(browser.box("#stage")["top"])
        behind = np.where(((rows ^ (columns + self.corner[0])) >> 3) & 1, 153, 102)[..., None]
        alpha = pixels[..., 3:] / 255
        np.testing.assert_allclose(blended, pixels[..., :3] * alpha + behind * (1 - alpha), 0, 1)
        browser.click("#channels [value=rgb]")
        self.check(pixels[..., :3])
        for c, letter in enumerate("rgba"):
            browser.press(letter)
            self.check(grey(pixels[..., c]))
        self.assertEqual(self.hover(7, 3), [[str(value)] for value in pixels[3, 7]])
        self.assertEqual(browser.text("#position"), "7, 3")
        self.assertEqual(self.hover(50, 3), [[""]] * 4)

    def test_zoom_and_pan(self) -> None:
        pixels = noise(60, 400, 3)
        browser = self.open(write_png("a.png", pixels))
        fitted = self.picture().shape
        self.assertEqual(fitted[1], browser.box("#stage")["width"] - 48)
        browser.click("#actual")
        browser.click("#zoom-out")
        self.check(pixels.reshape(30, 2, 200, 2, 3).mean((1, 3)), 0.51)
        browser.click("#zoom-in")
        self.check(pixels)
        start = self.corner
        browser.drag(self.point(5, 5), self.point(35, -15))
        browser.press("ArrowRight")
        self.check(pixels)
        self.assertEqual((self.corner - start).tolist(), [30 - 80, -20])

        start = self.corner
        browser.mouse("Wheel", *self.point(100, 30), deltaX=0, deltaY=-300)
        browser.until("document.getElementById('zoom').textContent === '200%'")  # a wheel arrives in its own time
        browser.settle()
        shown = self.picture()
        np.testing.assert_array_equal(shown, enlarged(pixels, 2)[:, : shown.shape[1]])
        np.testing.assert_allclose(self.corner - start, [-100, -30], 0, 1)
        browser.click("#fit")
        self.assertEqual(self.picture().shape, fitted)

    def test_premultiplied_colour_is_not_weighted_again(self) -> None:
        pixels = np.tile(np.array([50, 0, 0, 51], np.uint8), (32, 32, 1))
        path = pathlib.Path(write_dds("a.dds", RGBA8, [[pixels]]))
        path.write_bytes(path.read_bytes()[:144] + b"\2" + path.read_bytes()[145:])
        self.open(path).press("0")
        self.assertEqual(set((self.picture() @ [1, -1, 0]).flat), {50})

    def test_a_dense_screen_gets_one_texel_for_each_of_its_pixels(self) -> None:
        pixels = noise(64, 64, 3)
        self.addCleanup(self.browser.resize, 1100, 760)
        self.browser.resize(800, 400, 2)
        self.open(write_png("a.png", pixels)).press("0")
        self.check(pixels)
        self.assertEqual(self.hover(20, 40), [[str(value)] for value in pixels[40, 20]])

    def test_mips_layers_and_slices(self) -> None:
        faces = [[noise(32 >> m, 32 >> m, 1, seed=face) for m in range(3)] for face in range(6)]
        browser = self.open(write_dds("cube.dds", R8, faces, cube=True))
        browser.press("0")
        browser.slide("#layer", 3)
        self.check(grey(faces[3][0]))
        browser.slide("#mip", 2)
        self.check(grey(enlarged(faces[3][2], 4)))
        self.assertIn("3: face \u2212Y", browser.text("label:has(#layer)"))
        self.open("cube.dds", "--layer", "4", "--from-mip", "1").press("0", "+", "]")
        self.check(grey(enlarged(faces[4][2], 4)))

        volume = [noise(6 >> m, 32 >> m, 32 >> m, 1) for m in range(2)]
        self.open(write_dds("volume.dds", R8, [volume])).press("0")
        browser.slide("#slice", 5)
        self.check(grey(volume[0][5]))
        browser.press("]")
        self.check(grey(enlarged(volume[1][2], 2)))

    def test_exposure_reaches_bright_floats(self) -> None:
        light = (noise(32, 32, 4) * 4.001).astype(np.float32)
        light[..., 3] = 1
        light[0, :2, :3] = [math.nan, 0, 0], [math.inf, -1, 1234.5]
        browser = self.open(write_dds("a.dds", RGBA32F, [[light]]))
        browser.press("0")
        browser.slide("#exposure", -40)
        want = to_srgb(light[..., :3] / 1024)
        want[0, 0] = 255, 0, 255
        self.check(want, 1)
        self.assertEqual(self.hover(1, 0), [["Infinity"], ["-1"], ["1234.5"], ["1"]])

    def test_sixteen_bits_survive(self) -> None:
        deep = noise(32, 32, 4, dtype=np.uint16) >> 7
        browser = self.open(write_dds("a.dds", RGBA16, [[deep]]))
        browser.press("0", "c")
        browser.slide("#exposure", 28)
        self.check(to_srgb(to_light(deep[..., :3] / 257) * 128), 1)
        browser.click("#linear")
        self.check(to_srgb(deep[..., :3] / 65535 * 128), 1)
        self.assertEqual(self.hover(9, 8), [[str(value)] for value in deep[8, 9]])
        browser.click("#exposure", clicks=2)
        self.assertEqual(browser.of("#exposure", "value"), "0")

    def test_wipe_and_error_map(self) -> None:
        a = noise(200, 200, 3) // 2
        b = a.copy()
        b[:, :, 0] += 100
        b[:50, :, 1] += 8
        browser = self.open(write_png("a.png", a), "--against", write_png("b.png", b))
        browser.press("0")
        browser.click("#modes [value=b]")
        self.check(b)
        browser.click("#modes [value=a]")
        self.check(a)
        self.assertEqual(self.hover(3, 4)[1], [str(a[4, 3, 1]), str(b[4, 3, 1]), "8"])
        browser.click("#modes [value=wipe]")
        browser.drag(browser.middle("#wipe"), self.point(40, 0))
        shown = self.picture()
        np.testing.assert_array_equal(shown[:, :30], a[:, :30])
        np.testing.assert_array_equal(shown[:, 50:], b[:, 50:])

        browser.click("#modes [value=error]")
        self.check(np.full(a.shape, FULL_ERROR))
        browser.press("g")
        in_top = np.indices(a.shape)[0] < 50
        self.check(np.where(in_top, HALF_ERROR, NO_ERROR), 3)
        browser.slide("#range", -1)
        self.check(np.where(in_top, FULL_ERROR, NO_ERROR))
        self.assertIn("8/255", browser.text("#error-legend"))

    def test_the_error_map_shows_an_alpha_that_only_one_side_has(self) -> None:
        pixels = noise(32, 32, 4) // 2
        self.open(write_png("a.png", pixels), "--against", write_png("b.png", pixels[..., :3])).press("0", "4")
        self.check(np.full((32, 32, 3), NO_ERROR))
        self.browser.press("a")
        self.check(np.full((32, 32, 3), FULL_ERROR))

    def test_a_large_picture_is_averaged_and_hides_no_error(self) -> None:
        a = np.zeros((1280, 1280), np.uint8)
        a[::2], a[1::2] = np.arange(1280) % 200, 50
        b = a.copy()
        b[1000, 900] += 40
        browser = self.open(write_png("a.png", a), "--against", write_png("b.png", b))
        browser.press("1", "0", "-", "-")
        self.check(grey(a.reshape(320, 4, 320, 4).mean((1, 3))), 0.51)
        browser.press("4")
        self.assertEqual(np.argwhere(self.picture()[..., 0]).tolist(), [[250, 225]])

    def test_a_signed_normal_map_against_its_image(self) -> None:
        stored = [noise(32 >> m, 32 >> m, 2).view(np.int8) // 2 for m in range(2)]
        pair = write_png("a.png", noise(32, 32, 3)), write_dds("b.dds", RG8_SNORM, [stored])
        browser = self.open(pair[1], "--against", pair[0], "--normal-map")
        browser.press("1", "0")
        browser.click("#quality tr:last-child")
        flat = stored[1] / 127
        self.check(enlarged(127.5 * np.dstack([flat, np.sqrt(1 - (flat**2).sum(-1))]) + 127.5, 2), 1)
        mip = json.loads(self.dspack("compare", "--json", "--normal-map", *pair))["mips"][1]
        want = [f"{mip['psnr']:.2f} dB", f"{mip['mean_angle_degrees']:.2f}\u00b0"]
        self.assertEqual(self.table("#quality")[1][::3], want)

    def test_tiles_are_those_of_the_archive(self) -> None:
        """Each layer has 2x2 tiles of 512x256 and a tail. Each tile has more noise than the one before."""
        layers = [[np.zeros((96 >> m, 160 >> m, 8), np.uint8) for m in range(2)] for _ in range(2)]
        for i, (layer, y, x) in enumerate(np.ndindex(2, 2, 2)):
            layers[layer][0][64 * y : 64 * y + 3 * i + 1, 128 * x : 128 * x + 32] = noise(3 * i + 1, 32, 8)
        write_dds("a.dds", BC1, layers, (640, 384))

        def streams(archive: str, *options: str) -> list[str]:
            self.dspack("create", archive, "a.dds", *options)
            listed = json.loads(self.dspack("list", "--json", archive))["assets"][0]["streams"]
            sizes = [s["stored_size"] for s in listed]
            texts = [f"{size} B" if size < 1024 else f"{math.floor(size / 102.4 + 0.5) / 10} KiB" for size in sizes]
            return [f"{text}, {stream['codec']}" for text, stream in zip(texts, listed)]

        for name, want in ("a.dds", streams("auto.dspk")), ("z.dspk:a.dds", streams("z.dspk", "--codec", "zlib")):
            browser = self.open(name)
            browser.press("0", "c")
            browser.slide("#layer", 1)
            plain = self.picture()
            for tile, (y, x) in enumerate(np.ndindex(2, 2)):
                self.hover(511 + x, 255 + y)
                self.assertIn(f"Tile {x}, {y} \u00b7 {want[5 + tile]} (", browser.text("#tile-info"))
        browser.click("#tiles")
        shown = self.picture()
        self.assertFalse(plain[200:250, 300:600].any())
        self.assertGreater(shown[200, 511, 2], 2 * shown[200, 512, 2], "a blue tile, and then a line")
        self.assertGreater(shown[3:30, 3:60].min(-1).max(), 150, "a label")
        browser.press("]")
        self.assertIn(f"Mip tail \u00b7 {want[9]} (", browser.text("#tile-info"))

        want = streams("mips.dspk", "--streams", "mips")
        self.open("mips.dspk:a.dds").mouse("Moved", *browser.middle("#stage"))
        browser.settle()
        self.assertIn(f"{want[0]}, in a stream of 256.0 KiB", browser.text("#tile-info"))

    def test_tiles_follow_a_volume_that_is_stored_mirrored(self) -> None:
        """Tiles are 64x32x32. Only the first is noise, which no codec shrinks."""
        volume = np.zeros((40, 48, 80, 1), np.uint8)
        volume[:32, :32, :64] = noise(32, 32, 64, 1)
        path = pathlib.Path("a.ktx2")
        path.write_bytes(export.ktx2(export.R8, (80, 48, 40), [volume], KTXorientation="lu"))
        browser = self.open(path)
        browser.press("0")
        browser.slide("#slice", 31)
        self.check(grey(volume[31, ::-1, ::-1]))
        self.hover(15, 15)
        self.assertIn("Tile 1, 1 ", browser.text("#tile-info"))
        self.hover(16, 16)
        self.assertIn("Tile 0, 0 \u00b7 64.0 KiB, none", browser.text("#tile-info"))
        browser.slide("#slice", 1)
        self.assertRegex(browser.text("#tile-info"), r"Tile 0, 0 . \d+ B")

    def test_names_stay_text(self) -> None:
        name = write_png(AWKWARD_NAME[:-1], noise(2, 2))
        browser = self.open(name, "--against", write_dds(AWKWARD_NAME, RGBA8, [[noise(2, 2, 4)]]))
        self.assertEqual(browser.text(".side h1"), name)
        self.assertEqual(browser.text(".side + .side h1"), name.replace("\x1b", "\\x1b") + "\\xff")
        self.assertIn("</script>", browser.evaluate("document.title"))
        self.assertEqual(browser.evaluate("document.images.length"), 0)


if __name__ == "__main__":
    if os.environ.get("SANITIZER", "none") != "none" or not shutil.which("chromium"):
        print("skipped: the page is tested where chromium is installed, and not under a sanitizer")
        sys.exit(77)
    unittest.main()
