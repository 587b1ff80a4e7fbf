import errno
import itertools
import struct
from typing import Any

import numpy as np
from harness import TURNS, Case, exif, from_pillow, noise, opened, saved, to_pillow

BASELINE, SCAN, END = b"\xff\xc0", b"\xff\xda", b"\xff\xd9"


def jpeg(pixels: np.ndarray, mode: str | None = None, **options: Any) -> bytes:
    return saved(to_pillow(pixels, mode), "JPEG", **options)


def in_frame(data: bytes, offset: int, replacement: bytes, marker: bytes = BASELINE) -> bytes:
    at = data.index(marker) + offset
    return data[:at] + replacement + data[at + len(replacement) :]


def with_size(data: bytes, width: int, height: int, marker: bytes = BASELINE) -> bytes:
    return in_frame(data, 5, struct.pack(">HH", height, width), marker)


class Jpeg(Case):
    extension = ".jpg"
    plain = jpeg(noise(9, 17, 3), optimize=True)
    progressive = jpeg(noise(9, 17, 3), progressive=True)

    def test_pillow_sees_the_same(self) -> None:
        for size, samples, subsampling, progressive in itertools.product(
            [(1, 1), (17, 35)], [1, 3], [0, 1, 2], [False, True]
        ):
            data = jpeg(noise(*size, samples), subsampling=subsampling, progressive=progressive)
            self.assert_reads(data, from_pillow(opened(data)))

    def test_cmyk_and_ycck(self) -> None:
        cmyk = jpeg(noise(9, 11, 4), "CMYK")
        ycck = in_frame(cmyk, 11, b"\2", b"Adobe")
        self.assertNotEqual(opened(cmyk).tobytes(), opened(ycck).tobytes())
        for data in cmyk, ycck:
            light = 255 - from_pillow(opened(data)).astype(float)
            self.assert_reads(data, np.rint(light[..., :3] * light[..., 3:] / 255).astype(np.uint8))

    def test_orientations(self) -> None:
        upright = from_pillow(opened(self.plain))
        xmp = b"\xff\xe1\0\x09http://"
        for (number, turn), order in itertools.product([*TURNS.items(), (0, TURNS[1]), (9, TURNS[1])], "<>"):
            data = jpeg(noise(9, 17, 3), exif=b"Exif\0\0" + exif(number, order))
            self.assert_reads(data[:2] + xmp + data[2:], turn(upright))
        for size in range(len(exif(6)) - 4):
            self.assert_reads(jpeg(noise(9, 17, 3), exif=b"Exif\0\0" + exif(6)[:size]), upright)

    def test_habits_of_real_writers(self) -> None:
        for data in (
            self.plain + b"a trailer",
            self.plain[:-2] + bytes(40) + END,
            self.plain.replace(BASELINE, bytes(3) + BASELINE),
            in_frame(self.plain, 5, b"\2", b"JFIF"),
        ):
            self.assert_reads(data, from_pillow(opened(self.plain)))

    def test_truncation_and_damage(self) -> None:
        for data in self.plain, self.progressive:
            self.assert_every_cut_fails(data)
            self.assert_survives_damage(data)

    def test_an_end_marker_does_not_mend_a_cut(self) -> None:
        for data in self.plain, self.progressive:
            for size in range(data.index(SCAN), len(data) - 3):
                self.assertEqual(self.read(data[:size] + END).code, errno.EBADMSG, size)

    def test_sizes(self) -> None:
        self.assert_refused(with_size(self.plain, 32769, 8), errno.E2BIG, "32769x8")
        self.assert_refused(with_size(self.plain, 8, 65535), errno.E2BIG, "8x65535")
        huge = with_size(self.plain, 32768, 32768)
        self.assert_refused_cheaply(huge, errno.EBADMSG, "too short")
        self.assert_refused_cheaply(in_frame(huge, 1, b"\xc9"), errno.ENOTSUP, "arithmetic")
        self.assert_refused_cheaply(with_size(self.progressive, 32768, 32768, b"\xff\xc2"), errno.EBADMSG, "short")

    def test_memory(self) -> None:
        data = jpeg(np.zeros((2048, 3072, 3), np.uint8), exif=b"Exif\0\0" + exif(6))
        self.assert_reads_in_little_more_than(data, 2048 * 3072 * 3)

    def test_other_kinds_are_named(self) -> None:
        for offset, byte, words in (4, 12, "12-bit"), (1, 0xC3, "lossless"), (1, 0xC5, "hierarchical"), (1, 0xF7, "LS"):
            self.assert_refused(in_frame(self.plain, offset, bytes([byte])), errno.ENOTSUP, words)

    def test_endless_scans_are_refused(self) -> None:
        first = self.progressive.index(SCAN)
        scan = self.progressive[first : self.progressive.index(b"\xff\xc4", first)]
        # With no bits held back, the same scan may come again.
        data = self.progressive[:first] + in_frame(scan, 13, b"\0", SCAN) * 501 + END
        self.assert_refused(data, errno.ENOTSUP, "over 500 scans")

    def test_writing_is_quality_95_without_subsampling(self) -> None:
        for samples, colours in (1, 1), (2, 1), (3, 3), (4, 3):
            pixels = noise(150, 301, samples)
            data, loss = self.written(saved(to_pillow(pixels), "PNG"), ".jpeg")
            want = jpeg(pixels[..., :colours], quality=95, subsampling=0)
            self.assert_same(from_pillow(opened(data)), from_pillow(opened(want)))
            self.assertIn("lossy", loss)
            self.assertEqual("alpha" in loss, samples > colours)
