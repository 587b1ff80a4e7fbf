"""dspack encode, and create with images, as a user runs them. Pillow is the independent reader."""

import json
import os
import pathlib
import struct
import subprocess
import tempfile
import unittest
from typing import Any

import numpy as np
from PIL import Image


def painted(width: int, height: int, channels: int = 3, seed: int = 0) -> np.ndarray:
    y, x, c = np.ogrid[:height, :width, :channels]
    grain = np.random.default_rng(seed).integers(0, 12, (height, width, channels))
    return (120 + 100 * np.sin(seed + (x + c * y) / 19 + c) + grain).astype(np.uint8)


def save(path: str, pixels: np.ndarray) -> None:
    pathlib.Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def save_floats(path: str, pixels: np.ndarray) -> None:
    """Pillow writes no TIFF of float RGB."""
    height, width, _ = pixels.shape
    data = pixels.astype("<f4").tobytes()
    tags = {256: width, 257: height, 258: 32, 259: 1, 262: 2, 273: 8, 277: 3, 278: height, 279: len(data), 339: 3}
    folder = struct.pack("<H", len(tags)) + b"".join(struct.pack("<HHII", tag, 4, 1, tags[tag]) for tag in tags)
    pathlib.Path(path).write_bytes(b"II*\0" + struct.pack("<I", 8 + len(data)) + data + folder + bytes(4))


def pixels_of(path: str) -> np.ndarray:
    with Image.open(path) as image:
        return np.atleast_3d(np.asarray(image)).astype(int)


def read(path: str) -> bytes:
    return pathlib.Path(path).read_bytes()


def write_rules(rules: list[Any]) -> None:
    pathlib.Path("rules.json").write_text(json.dumps({"rules": rules}))


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)
        os.environ["DSTOR_SOCKET"] = f"{folder.name}/no-daemon"

    def dspack(self, line: str, status: int = 0, says: str = "") -> str:
        done = subprocess.run([os.environ["DSPACK"], *line.split()], capture_output=True, text=True, check=False)
        self.assertEqual(done.returncode, status, done.stderr)
        self.assertIn(says, done.stderr)
        return done.stdout

    def surface(self, texture: str, where: str = "") -> np.ndarray:
        self.dspack(f"export --host embedded {texture} -o surface.png {where}")
        return pixels_of("surface.png")

    def report(self, line: str, says: str = "") -> dict[str, Any]:
        self.dspack(f"create --report report.json {line}", says=says)
        return {asset["name"]: asset for asset in json.loads(read("report.json"))["assets"]}


class Encode(Case):
    def test_the_printed_psnr_is_what_pillow_decodes(self) -> None:
        for name, kept in {"bc1": 3, "bc2": 4, "bc3": 4, "bc5": 2, "bc7": 4, "rgba8": 4}.items():
            with self.subTest(name):
                source = painted(61, 35, max(kept, 3))
                save("a.png", source)
                line = self.dspack(f"encode a.png -o a.dds --format {name} --max-psnr-loss 1")
                error = np.mean((pixels_of("a.dds")[..., :kept] - source[..., :kept]) ** 2)
                self.assertIn(f"PSNR {10 * np.log10(255**2 / error):.2f} dB" if error else "exact", line)

    def test_a_gradient_beside_noise_does_not_turn_blocky(self) -> None:
        y, x = np.mgrid[:96, :96]
        source = np.dstack([60 + x // 4, 70 + y // 5, 180 - (x + y) // 7]).astype(np.uint8)
        source[64:] = np.random.default_rng(0).integers(0, 256, (32, 96, 3))
        save("a.png", source)
        for name in ("bc1", "bc7", "bc1 --codec zstd", "bc7 --codec zstd"):
            self.dspack(f"encode a.png -o a.dds --mips 1 --max-psnr-loss 2 --format {name}")
            self.assertLess(np.mean((pixels_of("a.dds")[:60, :, :3] - source[:60]) ** 2), 2, name)

    def test_a_bound_of_zero_allows_no_loss(self) -> None:
        save("a.png", painted(32, 32))
        self.dspack("encode a.png -o a.dds --format bc1")
        self.dspack("encode a.png -o b.dds --format bc1 --rdo 50 --max-psnr-loss 0")
        self.assertEqual(read("a.dds"), read("b.dds"))

    def test_no_error_is_printed_as_exact(self) -> None:
        save("a.png", np.array([[[255, 0, 0, 255], [9, 9, 9, 0]]], np.uint8))
        self.assertIn("(exact in what the cut-out shows)", self.dspack("encode a.png -o a.dds --format bc1"))
        save("a.png", np.zeros((4, 4), np.uint8))
        self.assertIn("from exact by", self.dspack("encode a.png -o a.dds --format bc4 --rdo 4096"))

    def test_opaque_stays_255_and_hidden_colour_stays(self) -> None:
        source = painted(32, 32, 4)
        for alpha in (0, 255):
            source[..., 3] = alpha
            save("a.png", source)
            for name in ["bc2", "bc3", "bc7", "bc7 --bc7-modes 0x80"] + ["bc1"] * (alpha > 0):
                self.dspack(f"encode a.png -o a.ktx2 --rdo 4 --format {name}")
                for mip in (0, 2):
                    got = self.surface("a.ktx2", f"--mip {mip}")
                    self.assertTrue((got[..., 3] == alpha).all(), name)
                    self.assertLess(abs(got[..., :3].mean() - source[..., :3].mean()), 4, name)

    def test_the_meaning_decides_the_filter_and_the_tag(self) -> None:
        save("a.png", np.array([[[0] * 3, [255] * 3]], np.uint8))
        for option, mean, tag in (("", 188, "UNORM "), ("--srgb", 188, "SRGB "), ("--linear", 128, "UNORM ")):
            self.assertIn(tag, self.dspack(f"encode a.png -o a.dds --format rgba8 {option}"))
            self.assertEqual(self.surface("a.dds", "--mip 1")[0, 0, 0], mean)
        self.dspack("encode a.png -o a.dds --srgb")
        self.assertIn("BC1_UNORM_SRGB", self.dspack("encode a.dds -o b.dds --format bc1"))

    def test_float_normals_keep_their_direction_in_either_range(self) -> None:
        for normal in np.array([[-0.6, 0, 0.8], [0, 0, 1], [0.6, 0.48, 0.64]]):
            for samples in (normal, (normal + 1) / 2):
                save_floats("a.tif", np.tile(samples, (4, 4, 1)))
                self.dspack("encode a.tif -o a.dds --format rgba32f --normal-map")
                np.testing.assert_allclose(np.frombuffer(read("a.dds")[-16:-4], "<f4"), samples, atol=1e-6)

                figures = json.loads(self.dspack("compare a.tif a.dds --normal-map --json"))
                self.assertEqual([mip["largest_error"] for mip in figures["mips"]], [0] * 3)

        save_floats("a.tif", np.array([[[-0.6, 0, 0.8]]]))
        save_floats("b.tif", np.array([[[0.6, 0, 0.8]]]))
        self.dspack("encode b.tif -o b.dds --format rgba32f")
        angle = json.loads(self.dspack("compare a.tif b.dds --normal-map --json"))["mean_angle_degrees"]
        self.assertAlmostEqual(angle, np.degrees(2 * np.arcsin(0.6)), 3)

    def test_compare_agrees_with_the_printed_psnr_of_signed_samples(self) -> None:
        save_floats("bright.tif", painted(9, 7) / 10)
        save_floats("signed.tif", painted(9, 7) / 128 - 1)
        self.dspack("encode signed.tif -o signed.dds --format rgba16 --signed")
        for source in ("bright.tif", "signed.tif", "signed.dds"):
            for name in ("rgba16f", "bc6h", "bc6h --signed", "bc5 --signed", "bc1"):
                line = self.dspack(f"encode {source} -o a.dds --format {name}")
                psnr = json.loads(self.dspack(f"compare {source} a.dds --json"))["psnr"]
                self.assertIn(f"PSNR {psnr:.2f} dB" if psnr else "exact", line, source)

    def test_mips_keep_alpha_coverage_on_request(self) -> None:
        source = painted(128, 128, 4)
        source[..., 3] = np.random.default_rng(1).integers(0, 256, (128, 128))
        save("a.png", source)
        share = (source[..., 3] >= 0.8 * 255).mean()
        for options, due in (("rgba8", 0), ("rgba8 --alpha-coverage 0.8", share), ("bc1 --alpha-coverage 0.8", share)):
            self.dspack(f"encode a.png -o a.dds --format {options}")
            self.assertAlmostEqual((self.surface("a.dds", "--mip 3")[..., 3] >= 0.8 * 255).mean(), due, delta=0.01)

    def test_an_asset_is_loaded_by_the_chosen_host(self) -> None:
        save("a.png", painted(8, 8))
        self.dspack("create a.dspk a.png")
        self.dspack("encode a.png -o a.dds")
        self.dspack("encode a.dspk:a.png -o b.dds --host embedded")
        self.assertEqual(read("a.dds"), read("b.dds"))
        self.dspack("encode a.dspk:a.png -o b.dds --host daemon", 1, "no-daemon")

    def test_what_is_lost_is_said(self) -> None:
        save("a.png", painted(8, 8, 4))
        self.dspack("encode a.png -o a.dds --format bc4", says="keeps R, and drops GBA")
        self.dspack("encode a.png -o a.dds --format bc6h --rdo 1", says="--rdo does nothing")
        self.dspack("encode a.png -o a.dds --format bc3 --min-psnr 80", says="stays below")
        save("bright.tif", np.array([[0.5, 2, -1]], np.float32))
        self.dspack("encode bright.tif -o a.dds --format r8", says="2 samples did not fit")
        for name in "r32f", "r64_float":
            self.assertEqual(self.report(f"a.dspk bright.tif --format {name}")["bright.tif"]["encoding"]["clamped"], 0)

    def test_wrong_usage_and_bad_input_leave_no_file(self) -> None:
        save("a.png", painted(8, 8))
        save("b.png", painted(8, 9))
        pathlib.Path("cut.png").write_bytes(read("a.png")[:-30])
        for line, status, says in (
            ("a.png b.png", 2, "--cube, --array or --volume"),
            ("a.png --format bc8", 2, "'bc8' is no format"),
            ("a.png --format astc_4x4_unorm", 2, "not encoded to ASTC_4X4_UNORM"),
            ("a.png --srgb --linear", 2, "sRGB"),
            ("a.png --rdo 1,5", 2, "--rdo: '1,5'"),
            ("a.png --rdo 4097", 2, "from 0 to 4096"),
            ("a.png --alpha-coverage 1", 2, "between 0 and 1"),
            ("a.png --bc7-modes 0", 2, "--bc7-modes"),
            ("a.png --format bc1 --signed", 2, "no signed form"),
            ("a.png b.png --array", 1, "b.png is 8x9"),
            ("a.png a.png --cube", 1, "six faces"),
            ("cut.png", 1, "cut.png"),
        ):
            self.dspack(f"encode -o out.dds {line}", status, says)
        self.dspack("create out.dspk a.png cut.png --format bc1", 1, "cut.png")
        self.dspack("create out.dspk a.png --srgb", 2, "need --format")
        self.assertEqual(sorted(os.listdir()), ["a.png", "b.png", "cut.png"])


class Create(Case):
    def test_each_asset_meets_its_first_rule(self) -> None:
        for seed, name in enumerate(("wall.png", "deep/Wall_N.PNG", "ui/icons/a.png", "photo.jpg")):
            save(f"in/{name}", painted(40, 24, seed=seed))
        pathlib.Path("in/text").write_text("text" * 999)
        write_rules(
            [
                {"match": "ui/*", "format": "none", "codec": "none"},
                {"match": ["*.tga", "*_n.png"], "format": "bc5", "normal-map": True, "mips": 2},
                {"match": "*.png", "format": "bc7", "bc7-modes": 64, "layout": "swizzle"},
                {"match": "text", "codec": "lz4", "stream-size": "1K"},
                {"match": "*.typo"},
            ]
        )
        assets = self.report("a.dspk in --rules rules.json --srgb --codec zlib --level 12", says="rule for *.typo")
        self.assertEqual(
            {name: (a["rule"], a["rule_index"], a["encoding"] and a["encoding"]["format"]) for name, a in assets.items()},
            {
                "deep/Wall_N.PNG": ("*_n.png", 1, "BC5_UNORM"),
                "photo.jpg": (None, None, None),
                "text": ("text", 3, None),
                "ui/icons/a.png": ("ui/*", 0, None),
                "wall.png": ("*.png", 2, "BC7_UNORM_SRGB"),
            },
        )
        self.assertEqual(assets["text"]["codecs"], {"lz4": 4})
        listed = {asset["name"]: asset for asset in json.loads(self.dspack("list --json a.dspk"))["assets"]}
        self.assertEqual(listed["wall.png"]["texture"]["layout"], "swizzle")
        self.assertEqual(listed["wall.png"]["stored_size"], assets["wall.png"]["stored_size"])

        self.dspack("extract --host embedded a.dspk -o out")
        self.dspack("encode in/wall.png -o wall.dds --rules rules.json --srgb --codec zlib")
        self.assertEqual(read("out/wall.png.dds"), read("wall.dds"))
        self.assertEqual(read("out/photo.jpg"), read("in/photo.jpg"))

    def test_a_target_holds_for_its_assets_and_is_not_confused_in_the_cache(self) -> None:
        pathlib.Path("in").mkdir()
        for name in "abc":
            pathlib.Path("in", name).write_text("text" * 999)
        write_rules([{"match": "a", "target": "cpu", "optimize": "speed"}, {"match": "b", "optimize": "speed"}])
        assets = self.report("a.dspk in --rules rules.json --target gpu --cache cache --threads 1")
        self.assertEqual([assets[name]["codecs"] for name in "abc"], [{"lz4": 1}, {"gdeflate": 1}, {"gdeflate": 1}])
        self.dspack("verify --host embedded a.dspk")

        write_rules([{"match": "a", "codec": "lz4"}])
        self.dspack("create a.dspk in --rules rules.json --target gpu", 1, "rules[0]: a GPU cannot decode lz4")

    def test_two_stars_stand_for_any_number_of_folders(self) -> None:
        due = {"a.x": 1, "b/a.x": 1, "ui/a.x": 0, "b/ui/a.x": 0, "b/ui/c/d/a.x": 0, "gui/a.x": 1, "a(1).y": 2, "a1.y": None}
        for name in due:
            pathlib.Path("in", name).parent.mkdir(parents=True, exist_ok=True)
            pathlib.Path("in", name).write_text("text")
        write_rules([{"match": "**/ui/**/*.x"}, {"match": "**/*.X"}, {"match": "**/*(1).y"}])
        assets = self.report("a.dspk in --rules rules.json")
        self.assertEqual({name: asset["rule_index"] for name, asset in assets.items()}, due)

    def test_a_rule_overrides_what_would_contradict_it(self) -> None:
        save("a.png", painted(4, 4))
        for rivals in (("srgb", "signed"), ("srgb", "linear"), ("volume", "array")):
            for ours, theirs in (rivals, rivals[::-1]):
                write_rules([{"match": "*", ours: True}])
                self.dspack(f"encode a.png -o a.ktx2 --format rgba8 --{ours}")
                self.dspack(f"encode a.png -o b.ktx2 --format rgba8 --{theirs} --rules rules.json")
                self.assertEqual(read("a.ktx2"), read("b.ktx2"))

    def test_a_rule_that_encodes_nothing_gets_a_note(self) -> None:
        save("in/a.png", painted(4, 4))
        save("in/b.bmp", painted(4, 4))
        write_rules([{"match": "*.png", "srgb": True}, {"match": "*.bmp", "format": "bc1"}])
        self.dspack("create a.dspk in --rules rules.json", says="*.png has no format")
        self.dspack("create a.dspk in --rules rules.json", says="*.bmp encodes nothing")

    def test_a_bad_rule_is_named_by_its_place(self) -> None:
        save("a.png", painted(4, 4))
        for rule, says in (
            ({"match": "*", "fromat": "bc1"}, "rules[1]: the key 'fromat'"),
            ({"match": "*", "fromat": "bc1"}, "streamable-mips, layout\n"),
            ({"match": "*", "format": 7}, "rules[1].format: '7' is no format"),
            ({"match": "*", "srgb": "yes"}, "rules[1].srgb: expected true or false"),
            ({"match": "*", "srgb": True, "linear": True}, "rules[1]: sRGB"),
            ({"match": "ui\\*.png"}, "backslash"),
            ({"match": "**/" * 2000}, "at most 4096 bytes"),
            ({"format": "bc1"}, "rules[1].match"),
            ({"match": []}, "rules[1].match"),
            ({"match": "*", "array": True, "name": ".."}, "rules[1].name"),
            ("*.png", "rules[1]: expected an object"),
        ):
            write_rules([{"match": "none"}, rule])
            self.dspack("create a.dspk a.png --rules rules.json", 1, says)

    def test_images_are_joined_in_the_order_that_was_meant(self) -> None:
        faces = ["px", "nx", "py", "ny", "pz", "nz"]
        paths = [f"in/sky/{face}.png" for face in faces] + [f"in/{f}/s{n}.png" for f in "ab" for n in (9, 10)]
        for seed, path in enumerate(paths):
            save(path, painted(8, 8, seed=seed))
        write_rules(
            [
                {"match": [f"{face}.png" for face in faces], "cube": True, "name": "day.ktx2"},
                {"match": "s*.png", "volume": True},
            ]
        )
        assets = self.report("a.dspk in --format rgba8 --rules rules.json")
        self.assertEqual(
            {name: asset["inputs"] for name, asset in assets.items()},
            {"sky/day.ktx2": paths[:6], "a/s9.png": paths[6:8], "b/s9.png": paths[8:]},
        )
        np.testing.assert_equal(self.surface("a.dspk:sky/day.ktx2", "--layer 3")[..., :3], pixels_of(paths[3]))
        self.assertEqual(self.report(f"a.dspk {' '.join(paths[:3])} --format bc1 --array")["px.png"]["inputs"], paths[:3])

    def test_nothing_else_is_replaced(self) -> None:
        save("in/a.png", painted(4, 4))
        self.dspack("create a.dspk in")
        self.dspack("create --report a.dspk b.dspk in", 1, "will not replace a.dspk")
        self.dspack("encode in/a.png -o in/a.png.dds")
        self.dspack("create a.dspk in --format bc1", 1, "would be extracted to")
        os.remove("in/a.png.dds")
        save("in/a.png.dds.old/b.png", painted(4, 4))
        self.dspack("create a.dspk in --format bc1")
        save("in/a.png.dds/b.png", painted(4, 4))
        self.dspack("create a.dspk in --format bc1", 1, "'a.png.dds' is the name that 'a.png' would be extracted to")

    def test_the_cache_redoes_only_what_changed_and_gives_the_same_archive(self) -> None:
        def repack(options: str = "") -> list[str]:
            assets = self.report(f"a.dspk in --cache in/cache --format bc1 --quality fast {options}", says="the cache")
            self.dspack(f"create clean.dspk {' '.join(names)} --format bc1 --quality fast {options}")
            self.assertEqual(read("a.dspk"), read("clean.dspk"))
            return [name for name, asset in assets.items() if not asset["encoding"]["cached"]]

        names = [f"in/{n}.png" for n in range(30)]
        for seed, name in enumerate(names):
            save(name, painted(48, 48, seed=seed))
        self.assertEqual(len(repack()), 30)

        # The size and the time stay, as after a careless copy.
        Image.fromarray(painted(48, 48, seed=77)).save("in/7.png", compress_level=0)
        self.assertEqual(repack(), ["7.png"])
        before = os.stat("in/7.png")
        Image.fromarray(painted(48, 48, seed=78)).save("in/7.png", compress_level=0)
        os.utime("in/7.png", ns=(before.st_atime_ns, before.st_mtime_ns))
        entries = set(pathlib.Path("in/cache").glob("*/*"))
        self.assertEqual(repack(), ["7.png"])
        self.assertEqual(len(set(pathlib.Path("in/cache").glob("*/*")) - entries), 2, "a texture and its stream")

        self.assertEqual(repack("--codec none"), [])
        self.assertEqual(len(repack("--linear")), 30)
        for number, entry in enumerate(pathlib.Path("in/cache").glob("*/*")):
            data = entry.read_bytes()
            entry.write_bytes(data[: number % 99] if number % 2 else data[:200] + bytes([data[200] ^ 1]) + data[201:])
        self.assertEqual(len(repack()), 30)
        self.assertEqual(repack(), [])


if __name__ == "__main__":
    unittest.main()
