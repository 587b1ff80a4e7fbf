"""dspack export as a user runs it, with Pillow as an independent reader."""

import glob
import json
import os
import re
import resource
import struct
import subprocess
import tempfile
import unittest
from collections.abc import Iterator
from typing import Any

import numpy as np
from PIL import Image

DATA = os.environ.get("DSTOR_TEST_DATA")
R8, R8_SRGB, RGB8, RGBA8, R32_UINT, RGBA32F, BC1, BC3, ASTC = 9, 15, 23, 37, 98, 109, 133, 137, 157


def noise(*shape: int, dtype: type = np.uint8) -> np.ndarray:
    return np.random.default_rng(shape).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def ktx2(
    vulkan: int,
    size: tuple[int, ...],
    levels: list[np.ndarray],
    layers: int = 0,
    faces: int = 1,
    flags: int = 0,
    **keys: str,
) -> bytes:
    """With no more of a descriptor than our reader looks at."""
    pairs = [f"{key}\0{value}\0".encode() for key, value in keys.items()]
    metadata = b"".join(struct.pack("<I", len(pair)) + pair + bytes(-len(pair) % 4) for pair in pairs)
    start = 80 + 24 * len(levels)
    head = b"\xabKTX 20\xbb\r\n\x1a\n" + struct.pack(
        "<13I16x", vulkan, 1, *(*size, 0)[:3], layers, faces, len(levels), 0, start, 28, start + 28, len(metadata)
    )
    offset = start + 28 + len(metadata)
    for level in levels:
        head += struct.pack("<3Q", offset, level.nbytes, level.nbytes)
        offset += level.nbytes
    return head + struct.pack("<I11xB12x", 28, flags) + metadata + b"".join(level.tobytes() for level in levels)


def read(path: str) -> bytes:
    with open(path, "rb") as file:
        return file.read()


def pixels(path: str, mode: str | None = None) -> np.ndarray:
    with Image.open(path) as image:
        if mode and image.mode.startswith("I"):
            image = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return np.asarray(image.convert(mode) if mode else image).astype(int)


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="dstor-export-")
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)

    def store(self, name: str, data: bytes) -> str:
        with open(name, "wb") as file:
            file.write(data)
        return name

    def dspack(self, *arguments: object, status: int = 0, **options: Any) -> str:
        environment = {**os.environ, "DSTOR_SOCKET": os.path.abspath("socket")}
        command = [os.environ["DSPACK"], *map(str, arguments)]
        done = subprocess.run(command, capture_output=True, text=True, env=environment, **options)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertNotRegex(done.stderr, "Sanitizer|runtime error")
        return done.stderr

    def export(self, source: str, out: str, *options: object, says: Any = "") -> str:
        said = self.dspack("export", "--host", "embedded", source, "-o", out, *options)
        if says is not None:
            self.assertRegex(said, says or "^$")
        return out

    def refuses(self, source: str, words: str, *options: object, out: str = "never.png", status: int = 1) -> None:
        self.assertIn(words, self.dspack("export", "--host", "embedded", source, "-o", out, *options, status=status))
        self.assertFalse(os.path.exists(out))

    def assert_same(self, got: np.ndarray, want: np.ndarray, within: float = 0) -> None:
        self.assertEqual(got.shape, want.shape)
        self.assertLessEqual(np.abs(got - want).max(), within)


class Made(Case):
    def test_options_choose_the_surface(self) -> None:
        cubes = [noise(12, side, side, 4) for side in (5, 2, 1)]
        volume = [noise(6, 3, 7, 4), noise(3, 1, 3, 4)]
        self.store("cubes.ktx2", ktx2(RGBA8, (5, 5), cubes, layers=2, faces=6))
        self.store("volume.ktx2", ktx2(RGBA8, (7, 3, 6), volume))
        self.assert_same(pixels(self.export("cubes.ktx2", "a.png", says="first of 12 layers")), cubes[0][0])
        self.assert_same(pixels(self.export("volume.ktx2", "a.png", says="first of 6 slices")), volume[0][0])
        for name, option, index, want in ("cubes", "--layer", 8, cubes), ("volume", "--slice", 2, volume):
            whole = self.export(self.export(name + ".ktx2", "whole.dds"), "whole.ktx2")
            for out in "a.png", "a.tiff", "a.dds":
                self.assert_same(pixels(self.export(whole, out, "--mip", 1, option, index)), want[1][index])
        self.refuses("cubes.ktx2", "cubes.ktx2: it has no layer 12, only layers 0 to 11", "--layer", 12)
        self.refuses("volume.ktx2", "at mip 1 it has no slice 3", "--mip", 1, "--slice", 3, out="never.dds")

    def test_blocks_stay_as_they_are_and_pillow_reads_them(self) -> None:
        for vulkan, size, mode in (
            (BC1, 8, "RGBA"),
            (135, 16, "RGBA"),
            (BC3, 16, "RGBA"),
            (139, 8, "L"),
            (141, 16, "RGB"),
        ):
            blocks = [noise(2, 4, size), noise(1, 2, size)]
            dds = self.export(self.store("a.ktx2", ktx2(vulkan, (13, 7), blocks)), "a.dds")
            self.assertEqual(read(dds)[128:], blocks[0].tobytes() + blocks[1].tobytes())
            self.assertEqual(read(self.export(dds, "b.dds", "--mip", 1))[128:], blocks[1].tobytes())
            self.assert_same(pixels(self.export(dds, "a.png"), mode), pixels(dds))
        astc = noise(2, 2, 16)
        self.store("astc.ktx2", ktx2(ASTC, (8, 8), [astc]))
        self.assertEqual(read(self.export("astc.ktx2", "astc.dds"))[148:], astc.tobytes())
        self.refuses("astc.dds", "ASTC_4X4_UNORM")

    def test_an_image_keeps_its_values_in_a_texture(self) -> None:
        for mode, shape in ("L", (5, 3)), ("LA", (5, 3, 2)), ("RGB", (5, 301, 3)), ("RGBA", (5, 3, 4)):
            Image.fromarray(noise(*shape), mode).save("in.png")
            want = pixels("in.png", "RGBA")
            self.assert_same(pixels(self.export("in.png", "a.dds"), "RGBA"), want)
            self.assert_same(pixels(self.export(self.export("in.png", "a.ktx2"), "a.png"), "RGBA"), want)
        deep = noise(4, 7, dtype=np.uint16)
        Image.fromarray(deep).save("deep.png")
        self.assertEqual(read(self.export("deep.png", "a.dds"))[128:], deep.tobytes())
        self.assert_same(pixels(self.export(self.export("a.dds", "a.ktx2"), "a.png")), deep)
        floats = (noise(4, 7, 4).astype(np.float32) - 99) / 7
        self.export(self.store("floats.ktx2", ktx2(RGBA32F, (7, 4), [floats])), "a.tiff")
        self.assertEqual(read(self.export("a.tiff", "a.dds"))[128:], floats.tobytes())
        self.refuses("in.png", "it has no mip 1, only mip 0", "--mip", 1)

    def test_orientation_is_honoured_and_kept(self) -> None:
        for vulkan, stored in (RGBA8, noise(6, 261, 4)), (BC3, noise(2, 66, 16)):
            plain = pixels(self.export(self.store("plain.ktx2", ktx2(vulkan, (261, 6), [stored])), "a.png"))
            for key, want in ("rd", plain), ("ru", plain[::-1]), ("ld", plain[:, ::-1]), ("lu", plain[::-1, ::-1]):
                self.store("a.ktx2", ktx2(vulkan, (261, 6), [stored], KTXorientation=key))
                self.assert_same(pixels(self.export(self.export("a.ktx2", "b.ktx2", "--mip", 0), "a.png")), want)
                self.assert_same(pixels(self.export("a.ktx2", "a.dds", says=key != "rd" and "mirrored")), want)
        self.refuses(self.store("a.ktx2", ktx2(R8, (1, 1), [noise(1)], KTXorientation="up")), "KTXorientation, 'up'")

    def test_a_swizzle_is_honoured_and_kept(self) -> None:
        stored = noise(2, 3, 4)
        self.store("a.ktx2", ktx2(RGBA8, (3, 2), [stored], KTXswizzle="ag0r"))
        want = stored[..., [3, 1, 0, 0]] * [1, 1, 0, 1]
        self.assert_same(pixels(self.export(self.export("a.ktx2", "b.ktx2"), "a.png")), want)
        self.assert_same(pixels(self.export("a.ktx2", "a.dds", says="decoded to R8G8B8A8_UNORM.*ag0r")), want)
        self.refuses(self.store("a.ktx2", ktx2(R8, (1, 1), [noise(1)], KTXswizzle="rgb")), "KTXswizzle, 'rgb'")
        damaged = ktx2(R8, (1, 1), [noise(1)], key="value").replace(b"\n\0\0\0key", b"\xff\0\0\0key")
        self.export(self.store("a.ktx2", damaged), "a.png", says="metadata is damaged")

    def test_what_a_dds_cannot_hold_is_decoded_or_refused(self) -> None:
        levels = [noise(3, 2, 4, 3), noise(3, 1, 2, 3)]
        self.export(self.store("a.ktx2", ktx2(RGB8, (4, 2), levels, layers=3)), "a.dds", says="an array of R8G8B8")
        self.assert_same(pixels(self.export("a.dds", "a.png", "--layer", 2, "--mip", 1), "RGB"), levels[1][2])
        self.export(self.store("a.ktx2", ktx2(R8_SRGB, (1, 1), [noise(1)])), "a.dds", says="to R8G8B8A8_UNORM_SRGB")
        self.store("a.ktx2", ktx2(R8, (1, 1, 2), [noise(4)], layers=2))
        self.refuses("a.ktx2", "array of volumes", out="never.dds")
        self.store("a.ktx2", ktx2(ASTC, (4, 4), [noise(16)], KTXorientation="ru"))
        self.refuses("a.ktx2", "mirrored", out="never.dds")

    def test_a_loss_is_said_with_its_psnr(self) -> None:
        Image.fromarray(noise(24, 24, 3)).save("in.png")
        said = self.dspack("export", "in.png", "-o", "a.jpg")
        psnr = 10 * np.log10(255**2 / np.mean((pixels("a.jpg") - pixels("in.png")) ** 2))
        self.assertAlmostEqual(float(re.findall(r"PSNR (\S+) dB", said)[0]), psnr, delta=0.1)
        self.store("a.ktx2", ktx2(RGBA32F, (2, 2), [noise(2, 2, 4).astype(np.float32) / 7]))
        self.export("a.ktx2", "a.png", says="clamped.*PSNR")
        self.export("a.ktx2", "a.hdr", says="alpha.*PSNR")
        self.export(self.store("a.ktx2", ktx2(R32_UINT, (1, 1), [noise(4)])), "a.tif", says="rounded to 32-bit floats")
        self.export(self.store("a.ktx2", ktx2(BC3, (4, 4), [noise(16)], flags=1)), "a.png", says="premultiplied")
        self.assertEqual(read(self.export("a.ktx2", "a.dds"))[84:88], b"DXT4")

    def test_an_asset_loads_alone(self) -> None:
        tiles = noise(130, 200, 4)
        os.mkdir("in")
        self.store("in/a:b.ktx2", ktx2(RGBA8, (200, 130), [tiles], KTXorientation="ru"))
        Image.fromarray(tiles).save("in/image.png")
        self.store("in/other", b"spoilt" * 20)
        self.store("in/empty", b"")
        self.dspack("create", "--codec", "none", "--layout", "swizzle", "--stream-size", "64K", "c:d.dspk", "in")
        self.store("c:d.dspk", read("c:d.dspk").replace(b"spoilt", b"SPOILT"))
        self.assert_same(pixels(self.export("c:d.dspk:a:b.ktx2", "a.png")), tiles[::-1])
        self.assert_same(pixels(self.export("c:d.dspk:image.png", "a.png")), tiles)
        self.refuses("c:d.dspk:other", "c:d.dspk:other: stream 0 is damaged")
        self.refuses("c:d.dspk:empty", "it is empty")
        self.refuses("c:d.dspk:missing", "no asset")
        self.refuses("c:d.dspk", "c:d.dspk:NAME")
        Image.fromarray(tiles[:2]).save("c:d.dspk:image.png")
        self.assert_same(pixels(self.export("c:d.dspk:image.png", "a.png")), tiles[:2])

    def test_an_asset_loads_from_a_daemons_export(self) -> None:
        want = noise(3, 5, 4)
        self.dspack("create", "a.dspk", self.store("a.ktx2", ktx2(RGBA8, (5, 3), [want])))
        self.store("config", json.dumps({"exports": {"here": {"path": os.getcwd(), "everyone": True}}}).encode())
        command = [os.environ["DSTORD"], "--socket", os.path.abspath("socket"), "--config", "config", "--workers", "1"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as daemon:
            try:
                self.assertTrue(any("listening" in line for line in daemon.stderr or []))
                self.export("export:here/a.dspk:a.ktx2", "a.png", "--host", "daemon")
            finally:
                daemon.terminate()
        self.assert_same(pixels("a.png"), want)

    def test_an_output_is_whole_or_absent(self) -> None:
        whole = ktx2(RGBA8, (64, 64), [noise(64, 64, 4)])
        self.store("in.ktx2", whole)
        for out in "a.png", "a.dds", "a.ktx2":
            self.store(out, b"old")
            said = self.dspack(
                *("export", "in.ktx2", "-o", out),
                status=1,
                preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999)),
            )
            self.assertRegex(said, f"cannot write {out}: .*too large")
            self.assertEqual(read(out), b"old")
        self.assertEqual(sorted(os.listdir()), ["a.dds", "a.ktx2", "a.png", "in.ktx2"])
        self.assertTrue(read(self.export("in.ktx2", "in.ktx2")).endswith(whole[-16384:]))
        self.refuses("in.ktx2", "cannot write nowhere/a.png: No such file", out="nowhere/a.png")
        self.refuses(self.store("cut.ktx2", whole[:-3]), "3 bytes are missing")

    def test_wrong_input_and_usage_are_named(self) -> None:
        os.mkfifo("fifo")
        self.refuses("fifo", "not a regular file")
        self.refuses("absent.png", "absent.png: cannot read it: No such file")
        self.refuses(self.store("old.ktx", b"\xabKTX 11\xbb\r\n\x1a\n"), "KTX 1")
        self.refuses("absent.png", "not 'a.bmp'", out="a.bmp", status=2)
        self.refuses("absent.png", "not 'a.tga'", out="a.tga", status=2)
        self.refuses("absent.png", "--mip", "--mip", "-1", status=2)
        self.refuses("absent.png", "is a second", "other.png", status=2)
        self.assertIn("-o OUT", self.dspack("export", "absent.png", status=2))


@unittest.skipUnless(DATA, "needs DSTOR_TEST_DATA")
class Public(Case):
    UNDECODED = {"astc_astc": "ASTC_4X4", "yuy2": "YUY2", "simple_basis": "Basis", "uastc_zstd": "Basis"}
    # Pillow 9.4 misreads signed BC5, 32-bit pixels without alpha, and the alpha of BC7's reserved mode.
    MISREAD = re.compile("bc5_snorm|bc5s|b8g8r8x8|both-dx10|bc7_cube")

    def files(self, kind: str) -> Iterator[str]:
        paths = sorted(glob.glob(f"{DATA}/formats/{kind}/*.{kind}"))
        self.assertGreater(len(paths), 20)
        for path in paths:
            words = [words for part, words in self.UNDECODED.items() if part in os.path.basename(path)]
            if words:
                self.refuses(path, words[0])
            else:
                yield path

    def shown(self, path: str, *options: object) -> np.ndarray:
        return pixels(self.export(path, "a.png", *options, says=None), "RGBA")

    def check_pillow(self, path: str, ours: np.ndarray) -> bool:
        try:
            theirs = pixels(path, "RGBA")
        except (OSError, NotImplementedError, KeyError):
            return False
        self.assert_same(ours, theirs, within=1)
        return True

    def check_reference(self, path: str, ours: np.ndarray, want: np.ndarray) -> None:
        if want.shape != ours.shape:
            side = len(ours)
            for layer, (x, y) in enumerate([(2, 1), (0, 1), (1, 0), (1, 2), (1, 1), (3, 1)]):
                self.assert_same(self.shown(path, "--layer", layer), want[y * side :, x * side :][:side, :side], 1)
        elif "dxt5nm" in path:
            self.assert_same(ours[..., [3, 1]], want[..., :2], 1)
        elif re.search(r"dxt[24]\.", path):
            # The reference has divided by alpha, and clamped.
            seen = np.minimum(ours, ours[..., 3:])
            self.assert_same(seen[..., :3], want[..., :3] * want[..., 3:] / 255, 2.5)
        else:
            self.assert_same(ours, want, 1)

    def test_each_dds_is_its_reference_and_what_pillow_shows(self) -> None:
        for path in self.files("dds"):
            with self.subTest(path):
                ours, reference = self.shown(path), path[:-4] + ".ref.png"
                is_checked = not self.MISREAD.search(path) and self.check_pillow(path, ours)
                if os.path.exists(reference):
                    self.check_reference(path, ours, pixels(reference, "RGBA"))
                else:
                    self.assertTrue(is_checked)

    def test_each_ktx2_is_what_pillow_shows_of_its_dds(self) -> None:
        checked = 0
        for path in self.files("ktx2"):
            with self.subTest(path):
                ours = self.shown(path)
                dds = self.export(path, "a.dds", "--layer", 0, says=None)
                self.assert_same(self.shown(dds), ours)
                checked += not self.MISREAD.search(path) and self.check_pillow(dds, ours)
        self.assertGreater(checked, 15)


if __name__ == "__main__":
    unittest.main()
