"""dspack compare as a user runs it, against figures that numpy works out."""

import json
import math
import os
import unittest
from typing import Any

import numpy as np
from fixture import AWKWARD_NAME, R8, RG8_SNORM, RGBA8, RGBA32F, Case, noise, write_dds, write_png
from numpy.typing import ArrayLike
from PIL import Image


def psnr(a: ArrayLike, b: ArrayLike, peak: float = 255) -> float:
    return 10 * math.log10(peak**2 / np.mean((np.asarray(a, float) - b) ** 2))


def ssim(a: np.ndarray, b: np.ndarray) -> float:
    bell = np.exp(-np.arange(-5, 6) ** 2 / 4.5)
    window = np.outer(bell, bell) / bell.sum() ** 2

    def mean(values: np.ndarray) -> np.ndarray:
        return np.tensordot(np.lib.stride_tricks.sliding_window_view(values, (11, 11)), window)

    a, b = a / 255, b / 255
    product, squares = mean(a) * mean(b), mean(a) ** 2 + mean(b) ** 2
    return np.mean(
        (2 * product + 1e-4) / (squares + 1e-4) * (2 * (mean(a * b) - product) + 9e-4)
        / (mean(a * a + b * b) - squares + 9e-4)
    )


def spoiled(pixels: np.ndarray, seed: int = 1) -> np.ndarray:
    return pixels ^ (noise(*pixels.shape, seed=seed) & 31)


class Compare(Case):
    def compare(self, *arguments: str) -> Any:
        return json.loads(self.dspack("compare", "--json", *arguments), parse_constant=self.fail)

    def test_each_channel_of_two_images(self) -> None:
        a = noise(37, 211, 4) // 2
        b = spoiled(a)
        got = self.compare(write_png("a.png", a), write_png("b.png", b))
        self.assertAlmostEqual(got["psnr"], psnr(a, b), 4)
        self.assertEqual(list(got["channels"]), list("rgba"))
        for c, channel in enumerate(got["channels"].values()):
            self.assertAlmostEqual(channel["psnr"], psnr(a[..., c], b[..., c]), 4)
            self.assertAlmostEqual(channel["ssim"], ssim(a[..., c], b[..., c]), 5)
            self.assertAlmostEqual(channel["largest_error"] * 255, 31, 4)
        self.assertRegex(self.dspack("compare", "a.png", "b.png"), rf"0 211x37 +RGBA +{psnr(a, b):.2f} .* 31.0\n")

    def test_each_mip_is_over_all_layers_and_alpha_counts_in_all_or_none(self) -> None:
        a = [[noise(12 >> m, 20 >> m, 4, seed=layer) for m in range(3)] for layer in range(3)]
        for mip in a[0] + a[1] + a[2][:2]:
            mip[..., 3] = 255
        b = [[spoiled(mip, seed) for mip in layer[:2]] + layer[2:] for seed, layer in enumerate(a)]
        got = self.compare(write_dds("a.dds", RGBA8, a), write_dds("b.dds", RGBA8, b))
        self.assertEqual([(mip["width"], mip["height"]) for mip in got["mips"]], [(20, 12), (10, 6), (5, 3)])
        for m in range(2):
            self.assertAlmostEqual(got["mips"][m]["psnr"], psnr([x[m] for x in a], [x[m] for x in b]), 4)
        want = np.mean([ssim(x[0][..., 1], y[0][..., 1]) for x, y in zip(a, b)])
        self.assertAlmostEqual(got["channels"]["g"]["ssim"], want, 5)
        self.assertEqual([got["mips"][2][key] for key in ("psnr", "ssim", "mean_square")], [None, 1, 0])

        got = self.compare("a.dds", "b.dds", "--layer", "1", "--from-mip", "1")
        self.assertAlmostEqual(got["psnr"], psnr(a[1][1][..., :3], b[1][1][..., :3]), 4)
        self.assertEqual(got["notes"], ["Alpha is not compared: A is opaque, but B is not."])
        self.assertIsNone(self.compare(write_png("face.png", b[2][0]), "b.dds", "--layer", "2")["psnr"])

    def test_a_volume_in_an_archive_with_fewer_mips(self) -> None:
        a = [noise(4 >> m, 8 >> m, 8 >> m, 1) for m in range(3)]
        b = [spoiled(mip) for mip in a[:2]]
        self.dspack("create", "b.dspk", write_dds("b.dds", R8, [b]))
        got = self.compare(write_dds("a.dds", R8, [a]), "b.dspk:b.dds")
        np.testing.assert_allclose([mip["psnr"] for mip in got["mips"]], [psnr(*pair) for pair in zip(a, b)], 1e-6)
        self.assertEqual(list(got["channels"]), ["r"])
        self.dspack("compare", "a.dds", "b.dspk:b.dds", "--host", "daemon", status=1, says="no-daemon")
        self.assertIn("From mip 2 on, only A", got["notes"][0])

    def test_an_image_gets_the_mips_that_the_encoder_makes(self) -> None:
        write_png("a.png", noise(26, 45, 4))
        ways: list[list[str]] = [[], ["--srgb"], ["--linear"], ["--normal-map"], ["--no-alpha"]]
        ways += [["--alpha-coverage", "0.7"]]
        for name in "rgba16", "rg16", "rgba16f":
            for way in ways:
                with self.subTest(name=name, way=way):
                    self.dspack("encode", "a.png", "-o", "b.dds", "--format", name, *way)
                    got = self.compare("a.png", "b.dds", *way)
                    self.assertEqual(len(got["mips"]), 6)
                    self.assertLess(max(mip["largest_error"] for mip in got["mips"]), 3e-4)
        self.dspack("encode", "a.png", "-o", "b.dds", "--format", "rgba16")
        self.assertGreater(self.compare("a.png", "b.dds", "--linear")["mips"][1]["largest_error"], 0.02)
        self.assertEqual(self.compare("b.dds", "a.png")["filter"], "srgb")
        self.assertIn("A is an image: its mips were filtered", self.dspack("compare", "a.png", "b.dds"))

    def test_blocks_measure_as_pillow_decodes_them(self) -> None:
        a = noise(18, 22, 3)
        write_png("a.png", a)
        for name, channels in ("bc7", 3), ("bc5", 2):
            self.dspack("encode", "a.png", "-o", "b.dds", "--format", name, "--linear")
            with Image.open("b.dds") as image:
                want = psnr(a[..., :channels], np.asarray(image)[..., :channels])
            self.assertAlmostEqual(self.compare("a.png", "b.dds")["psnr"], want, delta=0.05)

    def test_angles_between_an_image_and_a_signed_texture(self) -> None:
        a, b = noise(9, 9, 3), noise(9, 9, 2).view(np.int8) // 2
        first, second = a / 127.5 - 1, b / 127
        second = np.dstack([second, np.sqrt(1 - (second**2).sum(-1))])
        angles = np.degrees(np.arccos((first * second).sum(-1) / np.linalg.norm(first, axis=-1)))
        got = self.compare(write_png("a.png", a), write_dds("b.dds", RG8_SNORM, [[b]]), "--normal-map")
        self.assertAlmostEqual(got["mean_angle_degrees"], angles.mean(), 3)
        self.assertAlmostEqual(got["largest_angle_degrees"], angles.max(), 3)
        self.assertAlmostEqual(got["psnr"], psnr(first[..., :2], second[..., :2], 2), 4)
        self.assertIn(f" {angles.mean():.3f} ", self.dspack("compare", "a.png", "b.dds", "--normal-map"))

    def test_bright_and_broken_floats(self) -> None:
        a = np.array([[[1000, 2, math.inf, 1], [math.nan, 5, 6, 1]]], np.float32)
        b = np.array([[[1000, 2, 3, 1], [math.nan, 5, 9, 1]]], np.float32)
        got = self.compare(write_dds("a.dds", RGBA32F, [[a]]), write_dds("b.dds", RGBA32F, [[b]]))
        self.assertEqual((got["peak"], got["largest_error"], got["not_finite"]), (1000, 3, 1))
        self.assertIn("NaN or infinity", self.dspack("compare", "a.dds", "b.dds"))

    def test_any_name(self) -> None:
        odd, text = write_png(AWKWARD_NAME, noise(1, 1)), write_png(AWKWARD_NAME[:-1], noise(1, 1))
        got = self.compare(odd, text)
        self.assertEqual((got["a"]["name_hex"], got["b"]["name"]), (os.fsencode(odd).hex(), text))
        self.assertNotIn("\x1b", self.dspack("compare", odd, text))

    def test_what_cannot_be_compared_is_named(self) -> None:
        write_png("a.png", noise(4, 5))
        write_png("b.png", noise(5, 4))
        write_dds("array.dds", R8, [[noise(4, 5, 1)]] * 2)
        write_dds("volume.dds", R8, [[noise(3, 4, 5, 1)]])
        for arguments, status, words in [
            ("a.png b.png", 1, "a.png is 5x4, and b.png is 4x5"),
            ("a.png array.dds", 1, "a.png has 1 layer, and array.dds has 2"),
            ("a.png volume.dds", 1, "a.png has 1 slice, and volume.dds has 3"),
            ("a.png array.dds --layer 2", 1, "array.dds: "),
            ("a.png a.png --from-mip 1", 1, "mip"),
            ("a.png volume.dds.gone", 1, "volume.dds.gone"),
            ("array.dds array.dds --normal-map", 1, "only red"),
            ("a.png", 2, "two"),
            ("a.png a.png --srgb --linear", 2, "only one"),
            ("a.png a.png --alpha-coverage 1", 2, "between 0 and 1"),
        ]:
            with self.subTest(arguments):
                self.assertEqual(self.dspack("compare", "--json", *arguments.split(), status=status, says=words), "")


if __name__ == "__main__":
    unittest.main()
