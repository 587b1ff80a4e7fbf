import errno
import itertools
import struct
import zlib
from typing import Any

import numpy as np
from harness import TURNS, Case, from_pillow, noise, opened, pack_bits, saved, scale, to_pillow

SUBFILE, WIDTH, HEIGHT, BITS, COMPRESSION, PHOTOMETRIC, ORIENTATION = 254, 256, 257, 258, 259, 262, 274
SAMPLES, STRIP_ROWS, PLANAR, PALETTE, TILE_WIDTH, TILE_HEIGHT, INKS = 277, 278, 284, 320, 322, 323, 332
EXTRA, FORMAT, DEPTH = 338, 339, 32997
MIN_IS_WHITE, MIN_IS_BLACK, RGB, MAPPED, CMYK = 0, 1, 2, 3, 5
NONE, DEFLATE = 1, 8
LAYOUTS: list[dict[str, Any]] = [
    {},
    {"planar": True, "order": ">"},
    {"tile": 16, "order": ">", "compression": DEFLATE},
    {"tile": 16, "planar": True},
    {"rows": 99, "compression": DEFLATE},
]


def tiff(
    pixels: np.ndarray,
    tags: dict[int, Any] | None = None,
    bits: int | None = None,
    planar: bool = False,
    tile: int = 0,
    rows: int = 4,
    order: str = "<",
    compression: int = NONE,
) -> bytes:
    """The directory comes first, so that a cut falls in the pixels."""
    height, width, samples = pixels.shape
    bits = bits or 8 * pixels.itemsize
    pieces = []
    for plane in np.dsplit(pixels, samples if planar else 1):
        for y, x in itertools.product(range(0, height, tile or rows), range(0, width, tile or width)):
            part = plane[y : y + (tile or rows), x : x + (tile or width)]
            if tile:
                part = np.pad(part, [(0, tile - part.shape[0]), (0, tile - part.shape[1]), (0, 0)])
            piece = b"".join(pack_bits(row, bits, order) for row in part)
            pieces.append(zlib.compress(piece, 1) if compression == DEFLATE else piece)
    offsets, counts = (324, 325) if tile else (273, 279)
    fields: dict[int, Any] = {
        WIDTH: width,
        HEIGHT: height,
        BITS: [bits] * samples,
        COMPRESSION: compression,
        PHOTOMETRIC: RGB if samples > 2 else MIN_IS_BLACK,
        SAMPLES: samples,
        PLANAR: 1 + planar,
        FORMAT: ["uif".index(pixels.dtype.kind) + 1] * samples,
        counts: [len(piece) for piece in pieces],
        offsets: [0] * len(pieces),
        **({TILE_WIDTH: tile, TILE_HEIGHT: tile} if tile else {STRIP_ROWS: rows}),
        **(tags or {}),
    }

    def directory() -> bytes:
        entries, rest = b"", b""
        for tag, values in sorted(fields.items()):
            is_long = tag in (SUBFILE, WIDTH, HEIGHT, STRIP_ROWS, offsets, counts)
            data = np.array(values, order + ("u4" if is_long else "u2")).tobytes()
            place = struct.pack(order + "I", 14 + 12 * len(fields) + len(rest))
            entries += struct.pack(order + "HHI", tag, 3 + is_long, np.size(values))
            entries += place if len(data) > 4 else data.ljust(4, b"\0")
            rest += data if len(data) > 4 else b""
        start = (b"II" if order == "<" else b"MM") + struct.pack(order + "HIH", 42, 8, len(fields))
        return start + entries + bytes(4) + rest

    fields[offsets] = np.cumsum([len(directory()), *fields[counts][:-1]])
    return directory() + b"".join(pieces)


class Tiff(Case):
    extension = ".tif"

    def test_every_sample_in_every_layout(self) -> None:
        for dtype, samples, layout in itertools.product(
            [np.uint8, np.uint16, np.float16, np.float32], [1, 2, 3, 4], LAYOUTS
        ):
            with self.subTest(dtype=dtype, samples=samples, **layout):
                pixels = noise(19, 35, samples, dtype)
                want = pixels.astype(np.float32) if dtype == np.float16 else pixels
                self.assert_reads(tiff(pixels, **layout), want)

    def test_low_depths_and_min_is_white(self) -> None:
        for bits, photometric, layout in itertools.product([1, 2, 4, 8, 12, 16], [0, 1], LAYOUTS):
            dtype = np.uint16 if bits > 8 else np.uint8
            pixels = noise(5, 19, 2, dtype, 2**bits - 1)
            want = scale(pixels, bits, dtype)
            if photometric == MIN_IS_WHITE:
                want[..., 0] = ~want[..., 0]
            self.assert_reads(tiff(pixels, {PHOTOMETRIC: photometric}, bits, **layout), want, int(bits == 12))

    def test_palettes(self) -> None:
        for bits in 1, 4, 8:
            indices, narrow = noise(5, 7, 1, top=2**bits - 1), noise(1, 2**bits, 3)[0]
            wide = noise(1, 2**bits, 3, np.uint16)[0]
            for stored, want in [(wide, wide)] + [(narrow.astype(int) * k, narrow) for k in (1, 256, 257)]:
                data = tiff(indices, {PHOTOMETRIC: MAPPED, PALETTE: stored.T.ravel()}, bits)
                self.assert_reads(data, want[indices[..., 0]])

    def test_cmyk_with_and_without_alpha(self) -> None:
        for dtype, samples, layout in itertools.product([np.uint8, np.uint16], [4, 5], LAYOUTS):
            pixels = noise(5, 19, samples, dtype)
            colours = np.rint(~pixels[..., :3] * (~pixels[..., 3:4] / np.iinfo(pixels.dtype).max)).astype(dtype)
            want = np.dstack([colours, pixels[..., 4:]])
            self.assert_reads(tiff(pixels, {PHOTOMETRIC: CMYK}, **layout), want, int(dtype == np.uint16))

    def test_kinds_of_alpha(self) -> None:
        stored = np.array([[[10, 20, 30, 51], [1, 2, 3, 0]]], np.uint8)
        for extra in 0, 2:
            self.assert_reads(tiff(stored, {EXTRA: extra}), stored)
        straight = np.array([[[50, 100, 150, 51], [1, 2, 3, 0]]], np.uint8)
        self.assert_reads(tiff(stored, {EXTRA: 1}), straight)
        self.assert_reads(tiff(np.array([[[3, 0.25]]], np.float32), {EXTRA: 1}), np.array([[[12, 0.25]]], np.float32))
        many = noise(3, 4, 6)
        self.assert_reads(tiff(many, {EXTRA: [0, 2, 0]}), many[..., [0, 1, 2, 4]])

    def test_orientations(self) -> None:
        pixels = noise(19, 35, 3)
        for (number, turn), layout in itertools.product(TURNS.items(), LAYOUTS):
            self.assert_reads(tiff(pixels, {ORIENTATION: number}, **layout), turn(pixels))

    def test_pillows_compressions(self) -> None:
        image = to_pillow(noise(300, 35, 3))
        cases = [("RGB", name) for name in ("tiff_lzw", "packbits", "jpeg", "lzma", "zstd")]
        cases += [("1", "group3"), ("1", "group4"), ("P", "tiff_lzw"), ("YCbCr", "jpeg"), ("YCbCr", "tiff_lzw")]
        for mode, compression in cases:
            with self.subTest(mode=mode, compression=compression):
                data = saved(image.convert(mode), "TIFF", compression=compression)
                self.assert_reads(data, from_pillow(opened(data).convert("L" if mode == "1" else "RGB")))

    def test_the_first_page_that_is_no_preview(self) -> None:
        first, second = noise(2, 3, 3), noise(4, 5, 3)
        for kind, want in (0, first), (1, second):
            pages = {"save_all": True, "append_images": [to_pillow(second)], "tiffinfo": {SUBFILE: kind}}
            self.assert_reads(saved(to_pillow(first), "TIFF", **pages), want)

    def test_truncation_and_damage(self) -> None:
        files = [tiff(noise(5, 3, 2), **layout) for layout in LAYOUTS]
        files += [saved(to_pillow(noise(5, 3, 3)), "TIFF", compression=name) for name in ("tiff_lzw", "jpeg")]
        for data in files:
            self.assert_every_cut_fails(data)
            self.assert_survives_damage(data, 60)

    def test_a_cut_in_a_later_page_is_an_error(self) -> None:
        image = to_pillow(noise(9, 9, 3))
        self.assert_refused(saved(image, "TIFF", save_all=True, append_images=[image])[:-99], errno.EBADMSG, "trunc")

    def test_a_strip_that_ends_early_is_an_error(self) -> None:
        for mode, compression in ("RGB", "jpeg"), ("RGB", "tiff_lzw"), ("RGB", "packbits"), ("1", "group4"):
            data = saved(to_pillow(noise(32, 32, 3)).convert(mode), "TIFF", compression=compression)
            (size,) = opened(data).tag_v2[279]
            entry = struct.pack("<HHI", 279, 4, 1)
            data = data.replace(entry + struct.pack("<I", size), entry + struct.pack("<I", size // 2))
            self.assert_refused(data, errno.EBADMSG, "damaged")

    def test_an_error_is_one_line(self) -> None:
        data = saved(to_pillow(noise(16, 16, 3)), "TIFF", compression="jpeg")
        data = data.replace(b"\3R\x11", b"\3R\x22")
        self.assert_refused(data, errno.EBADMSG, "2,2 Apparently")

    def test_sizes(self) -> None:
        self.assert_refused(tiff(noise(1, 1, 1), {WIDTH: 32769}), errno.E2BIG, "32769x1")
        for compression in NONE, DEFLATE, 50000:
            for tags in {WIDTH: 32768, HEIGHT: 32768, STRIP_ROWS: 32768}, {TILE_WIDTH: 32768, TILE_HEIGHT: 32768}:
                data = tiff(noise(1, 1, 4), tags, tile=16 * (TILE_WIDTH in tags), compression=compression)
                self.assert_refused_cheaply(data, errno.EBADMSG, "truncated")

    def test_memory(self) -> None:
        data = tiff(np.zeros((2048, 2048, 4), np.uint8), rows=2048, compression=DEFLATE)
        self.assert_reads_in_little_more_than(data, 2048 * 2048 * 4)

    def test_other_kinds_are_named(self) -> None:
        cases: list[tuple[type, dict[int, int], str]] = [
            (np.int16, {}, "16-bit signed integers"),
            (np.uint32, {}, "32-bit integers"),
            (np.float64, {}, "64-bit floats"),
            (np.uint8, {PHOTOMETRIC: 8}, "Lab"),
            (np.uint8, {PHOTOMETRIC: 32803}, "raw"),
            (np.uint8, {PHOTOMETRIC: CMYK, INKS: 2}, "inks"),
            (np.uint8, {COMPRESSION: 34712}, "compression 34712"),
            (np.uint8, {COMPRESSION: 6}, "Old-style JPEG"),
            (np.uint8, {DEPTH: 2}, "volume"),
        ]
        for dtype, tags, words in cases:
            self.assert_refused(tiff(np.zeros((2, 2, 3), dtype), tags), errno.ENOTSUP, words)

    def test_writing_keeps_samples(self) -> None:
        for dtype, samples in itertools.product([np.uint8, np.uint16, np.float32], [1, 2, 3, 4]):
            pixels = noise(70, 301, samples, dtype)
            data, loss = self.written(tiff(pixels), ".tiff")
            self.assertEqual(loss, "")
            self.assert_reads(data, pixels)
            if dtype == np.uint8 or samples == 1:
                self.assert_same(from_pillow(opened(data)), pixels)
