import errno
import itertools
import struct

import numpy as np
from harness import TURNS, Case, noise, runs, saved, to_pillow

MAPPED, COLOUR, GREY, PACKED = 1, 2, 3, 8
TOP = 0x20


def header(
    kind: int, width: int, height: int, bits: int, descriptor: int = TOP, palette: tuple[int, int, int] = (0, 0, 0)
) -> bytes:
    return struct.pack("<BBBHHB4xHHBB", 3, palette[1] > 0, kind, *palette, width, height, bits, descriptor) + b"abc"


def packets(stored: np.ndarray) -> bytes:
    """These run on from one row into the next."""
    pixels, out = stored.reshape(-1, stored.shape[2]), []
    for at in range(0, len(pixels), 3):
        part = pixels[at : at + 3]
        is_run = (part == part[0]).all()
        out.append(bytes([len(part) - 1 + 128 * is_run]) + (part[0] if is_run else part).tobytes())
    return b"".join(out)


def tga(
    stored: np.ndarray,
    kind: int,
    descriptor: int = TOP,
    palette: np.ndarray | None = None,
    first: int = 0,
    bits: int | None = None,
) -> bytes:
    height, width, size = stored.shape
    about = (0, 0, 0) if palette is None else (first, len(palette), 8 * palette.shape[1])
    data = header(kind, width, height, bits or 8 * size, descriptor, about)
    data += b"" if palette is None else palette.tobytes()
    return data + (packets(stored) if kind & PACKED else stored.tobytes())


def with_alpha_type(data: bytes, alpha_type: int) -> bytes:
    extension = struct.pack("<H492xB", 495, alpha_type)
    return data + extension + struct.pack("<II", len(data), 0) + b"TRUEVISION-XFILE.\0"


def swapped(pixels: np.ndarray) -> np.ndarray:
    return pixels[..., [2, 1, 0, 3][: pixels.shape[-1]]]


def widened(stored: np.ndarray) -> np.ndarray:
    bits = stored.view("<u2")[..., 0].astype(int)
    return np.stack([(bits >> at & 31) * 255 // 31 for at in (10, 5, 0)] + [(bits >> 15) * 255], -1).astype(np.uint8)


class Tga(Case):
    extension = ".TGA"

    def test_pillows_files(self) -> None:
        for samples, rle, orientation, size in itertools.product([1, 2, 3, 4], [0, 1], [-1, 1], [(1, 1), (131, 301)]):
            pixels = runs(*size, samples)
            self.assert_reads(saved(to_pillow(pixels), "TGA", rle=rle, orientation=orientation), pixels)

    def test_each_corner_with_packets_across_rows(self) -> None:
        stored = runs(5, 14, 3)
        for (descriptor, number), packed in itertools.product([(0, 4), (0x10, 3), (0x20, 1), (0x30, 2)], [0, PACKED]):
            self.assert_reads(tga(stored, COLOUR | packed, descriptor), TURNS[number](swapped(stored)))

    def test_zero_alpha_stays_with_its_colour(self) -> None:
        stored = noise(3, 4, 4)
        stored[..., 3] = 0
        for alpha_bits in 0, 8:
            self.assert_reads(tga(stored, COLOUR, TOP | alpha_bits), swapped(stored))

    def test_what_the_extension_says_of_alpha(self) -> None:
        stored = np.array([[[10, 20, 30, 51], [1, 2, 3, 0]]], np.uint8)
        self.assert_reads(with_alpha_type(tga(stored, COLOUR), 0), swapped(stored)[..., :3])
        self.assert_reads(with_alpha_type(tga(stored, COLOUR, TOP | 8), 0), swapped(stored))
        self.assert_reads(with_alpha_type(tga(stored, COLOUR), 3), swapped(stored))
        straight = np.array([[[150, 100, 50, 51], [3, 2, 1, 0]]], np.uint8)
        self.assert_reads(with_alpha_type(tga(stored, COLOUR, TOP | 8), 4), straight)

    def test_16_bit_colour_has_alpha_if_it_declares_one_bit(self) -> None:
        stored = runs(6, 9, 2)
        for kind in COLOUR, COLOUR | PACKED:
            self.assert_reads(tga(stored, kind, TOP | 1), widened(stored))
            for alpha_bits, bits in (0, 15), (0, 16), (8, 16):
                self.assert_reads(tga(stored, kind, TOP | alpha_bits, bits=bits), widened(stored)[..., :3])

    def test_palettes(self) -> None:
        for size, (first, dtype) in itertools.product([2, 3, 4], [(0, "u1"), (7, "u1"), (1000, "<u2")]):
            palette, indices = noise(1, 40, size)[0], runs(5, 8, 1, top=39)
            stored = (indices.astype(dtype) + first).view(np.uint8)
            colours = widened(palette)[:, :3] if size == 2 else swapped(palette)
            self.assert_reads(tga(stored, MAPPED | PACKED, TOP, palette, first), colours[indices[..., 0]])
            self.assert_refused(tga(stored, MAPPED, TOP, palette[:9], first), errno.EBADMSG, "palette")

    def test_an_unused_palette_is_passed_over(self) -> None:
        self.assert_reads(tga(noise(2, 3, 3), COLOUR, TOP, noise(1, 5, 3)[0]), swapped(noise(2, 3, 3)))

    def test_truncation_and_damage(self) -> None:
        for data in (
            tga(noise(3, 4, 4), COLOUR),
            tga(runs(3, 14, 3), COLOUR | PACKED),
            tga(runs(3, 14, 1, top=9), MAPPED | PACKED, TOP, noise(1, 10, 3)[0]),
        ):
            self.assert_every_cut_fails(data)
            self.assert_survives_damage(data)

    def test_sizes(self) -> None:
        self.assert_refused(header(COLOUR, 32769, 1, 24), errno.E2BIG, "32769x1")
        self.assert_refused(header(COLOUR, 1, 0, 24), errno.EBADMSG, "no pixels")
        data = header(COLOUR | PACKED, 32768, 32768, 32) + b"\xff" * 1000
        self.assert_refused_cheaply(data, errno.EBADMSG, "too short")

    def test_memory(self) -> None:
        data = header(COLOUR | PACKED, 2048, 2048, 32, 0) + b"\xff" * (5 * 16 * 2048)
        self.assert_reads_in_little_more_than(data, 2048 * 2048 * 4)

    def test_other_kinds_are_named(self) -> None:
        self.assert_refused(header(32, 1, 1, 8), errno.ENOTSUP, "Huffman")
        self.assert_refused(header(GREY, 1, 1, 1), errno.ENOTSUP, "1-bit")
        self.assert_refused(header(GREY, 1, 1, 8, 0x40), errno.ENOTSUP, "interleaved")
        self.assert_refused(b"Some text that is no image at all", errno.EBADMSG, "TGA")
