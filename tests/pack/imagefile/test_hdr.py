import errno
import itertools
from collections.abc import Callable

import numpy as np
from harness import TURNS, Case, noise, runs
from test_tiff import tiff

START = b"#?RADIANCE\n# a comment\nEXPOSURE=2\nFORMAT=32-bit_rle_rgbe\n\n"
SIZES = ["-Y %d +X %d", "-Y %d -X %d", "+Y %d -X %d", "+Y %d +X %d"]
SIZES += ["+X %d -Y %d", "-X %d -Y %d", "-X %d +Y %d", "+X %d +Y %d"]


def rgbe(height: int, width: int) -> np.ndarray:
    stored = runs(height, width, 4)
    stored[..., 0] |= 128
    stored[..., 3] = stored[..., 3] // 2 + 64
    return stored


def values(stored: np.ndarray) -> np.ndarray:
    return np.ldexp(stored[..., :3].astype(float), stored[..., 3:].astype(int) - 136).astype(np.float32)


def packed(row: np.ndarray) -> bytes:
    out = bytes([2, 2, len(row) >> 8, len(row) & 255])
    for channel, at in itertools.product(row.T, range(0, len(row), 5)):
        part = channel[at : at + 5]
        out += bytes([128 + len(part), part[0]] if (part == part[0]).all() else [len(part), *part])
    return out


def hdr(
    stored: np.ndarray, packs: Callable[[int], bool] = lambda y: False, size: str = SIZES[0], start: bytes = START
) -> bytes:
    rows = [packed(row) if packs(y) else row.tobytes() for y, row in enumerate(stored)]
    return start + (size % stored.shape[:2]).encode() + b"\n" + b"".join(rows)


class Hdr(Case):
    extension = ".hdr"

    def test_flat_packed_and_mixed_scanlines(self) -> None:
        for width in 1, 7, 8, 32768:
            self.assert_reads(hdr(rgbe(3, width)), values(rgbe(3, width)))
        for width, packs in itertools.product([8, 301], [lambda y: True, lambda y: y != 2]):
            self.assert_reads(hdr(rgbe(4, width), packs), values(rgbe(4, width)))

    def test_orientations(self) -> None:
        for size, turn in zip(SIZES, TURNS.values()):
            self.assert_reads(hdr(rgbe(3, 9), bool, size), turn(values(rgbe(3, 9))))

    def test_headers_of_other_writers(self) -> None:
        for start in b"#?RGBE\n\n", START.replace(b"\n", b"\r\n"), START.replace(b"comment", b"long" * 999):
            self.assert_reads(hdr(rgbe(2, 3), start=start), values(rgbe(2, 3)))

    def test_truncation_and_damage(self) -> None:
        for data in hdr(rgbe(3, 4)), hdr(rgbe(3, 12), bool):
            self.assert_every_cut_fails(data)
            self.assert_survives_damage(data)
        for row, words in (b"\2\2\0\x08\0", "run"), (b"\2\2\0\x08\x89\0", "run"), (b"\2\2\0\x09", "length"):
            self.assert_refused(START + b"-Y 1 +X 8\n" + row + bytes(40), errno.EBADMSG, words)
        self.assert_refused(START + b"-Y 1 +Y 1\n" + bytes(4), errno.EBADMSG, "no size")

    def test_sizes(self) -> None:
        self.assert_refused(START + b"-Y 1 +X 32769\n", errno.E2BIG, "32769x1")
        self.assert_refused(START + b"-Y 4294967297 +X 1\n" + bytes(4), errno.E2BIG, "1x4294967297")
        self.assert_refused_cheaply(START + b"-Y 32768 +X 32768\n" + bytes(999), errno.EBADMSG, "truncated")

    def test_other_kinds_are_named(self) -> None:
        self.assert_refused(hdr(rgbe(1, 1)).replace(b"rgbe", b"xyze"), errno.ENOTSUP, "XYZE")
        self.assert_refused(START + b"-Y 1 +X 9\n\x80\0\0\x80\1\1\1\x08", errno.ENOTSUP, "old run-length")

    def test_writing_what_was_read_loses_nothing(self) -> None:
        for width in 1, 7, 8, 700, 32768:
            stored = rgbe(2, width)
            data, loss = self.written(hdr(stored), ".hdr")
            self.assertEqual(loss, "")
            self.assert_reads(data, values(stored))
            if width == 700:
                self.assertLess(len(data), stored.size * 0.6)

    def test_writing_rounds_to_the_nearest(self) -> None:
        pixels = np.abs(noise(9, 40, 3, np.float32))
        pixels[0, :3] = [[0.9999, 0.5, 0], [0, 0, 0], [1e-30, 0, 0]]
        data, loss = self.written(tiff(pixels), ".hdr")
        self.assertEqual(loss, "colours are rounded to 8 bits under a shared exponent")
        error = np.abs(self.read(data).pixels - pixels)
        self.assertTrue((error <= pixels.max(2, keepdims=True) / 255).all())

    def test_writing_says_what_it_drops(self) -> None:
        pixels = np.array([[[-1, 1], [np.nan, 1], [np.inf, 1], [2, 0.5]]], np.float32)
        data, loss = self.written(tiff(pixels), ".hdr")
        self.assertEqual(loss, "negative and huge values are clamped; HDR has no alpha")
        self.assert_reads(data, np.array([[[v] * 3 for v in (0, 0, 255 * 2.0**119, 2)]], np.float32))
