import errno
import itertools
import struct
import zlib

import numpy as np
from harness import TURNS, Case, exif, from_pillow, noise, opened, pack_bits, scale

GREY, RGB, PALETTE, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6
SAMPLES = {GREY: 1, RGB: 3, PALETTE: 1, GREY_ALPHA: 2, RGBA: 4}
ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2), (0, 1, 1, 2)]


def chunk(name: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))


def wrap(
    width: int, height: int, bits: int, kind: int, rows: bytes, chunks: bytes = b"", interlaced: int = False
) -> bytes:
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, bits, kind, 0, 0, interlaced))
    return b"\x89PNG\r\n\x1a\n" + header + chunks + chunk(b"IDAT", zlib.compress(rows, 1)) + chunk(b"IEND", b"")


def png(pixels: np.ndarray, bits: int = 8, kind: int = RGB, chunks: bytes = b"", interlaced: int = False) -> bytes:
    passes = [pixels[y::down, x::across] for x, y, across, down in ADAM7] if interlaced else [pixels]
    rows = b"".join(b"\0" + pack_bits(row, bits) for part in passes if part.size for row in part)
    return wrap(pixels.shape[1], pixels.shape[0], bits, kind, rows, chunks, interlaced)


class Png(Case):
    extension = ".png"

    def test_every_depth_and_pixel_at_odd_sizes(self) -> None:
        kinds = [(GREY, 1), (GREY, 2), (GREY, 4), *itertools.product([GREY, RGB, GREY_ALPHA, RGBA], [8, 16])]
        for (kind, bits), size, interlaced in itertools.product(kinds, [(1, 1), (2, 3), (13, 9)], [0, 1]):
            with self.subTest(kind=kind, bits=bits, size=size, interlaced=interlaced):
                dtype = np.uint16 if bits == 16 else np.uint8
                pixels = noise(*size, SAMPLES[kind], dtype, 2**bits - 1)
                self.assert_reads(png(pixels, bits, kind, b"", interlaced), scale(pixels, bits, dtype))

    def test_palettes_with_and_without_alpha(self) -> None:
        for bits in 1, 2, 4, 8:
            palette, indices = noise(1, 2**bits, 4)[0], noise(7, 11, 1, top=2**bits - 1)
            palette[-1, 3] = 255
            colours = chunk(b"PLTE", palette[:, :3].tobytes())
            self.assert_reads(png(indices, bits, PALETTE, colours), palette[indices[..., 0], :3])
            alphas = chunk(b"tRNS", palette[:-1, 3].tobytes())
            self.assert_reads(png(indices, bits, PALETTE, colours + alphas), palette[indices[..., 0]])

    def test_a_transparent_colour_becomes_alpha_and_stays(self) -> None:
        for kind, bits in (GREY, 2), (GREY, 8), (GREY, 16), (RGB, 8), (RGB, 16):
            dtype = np.uint16 if bits == 16 else np.uint8
            pixels = noise(5, 6, SAMPLES[kind], dtype, 2**bits - 1)
            key = chunk(b"tRNS", pixels[2, 3].astype(">u2").tobytes())
            alpha = (pixels != pixels[2, 3]).any(2) * (2**bits - 1)
            self.assert_reads(png(pixels, bits, kind, key), scale(np.dstack([pixels, alpha]), bits, dtype))

    def test_gamma_background_and_zero_alpha_change_no_sample(self) -> None:
        pixels = noise(4, 5, 4)
        pixels[..., 3] = 0
        chunks = chunk(b"gAMA", struct.pack(">I", 100000)) + chunk(b"sBIT", b"\5\5\5\1")
        chunks += chunk(b"iCCP", b"bad\0\0profile") + chunk(b"bKGD", bytes(6))
        self.assert_reads(png(pixels, 8, RGBA, chunks), pixels)

    def test_orientations(self) -> None:
        pixels = noise(10, 13, 3)
        for (number, turn), interlaced in itertools.product(TURNS.items(), [0, 1]):
            self.assert_reads(png(pixels, 8, RGB, chunk(b"eXIf", exif(number)), interlaced), turn(pixels))

    def test_transparency_is_never_dropped(self) -> None:
        good = png(noise(2, 2, 3), chunks=chunk(b"tRNS", bytes(6)))
        self.assert_refused(good.replace(b"tRNS\0", b"tRNS\1"), errno.EBADMSG, "CRC")
        self.assert_refused(png(noise(2, 2, 3), chunks=chunk(b"tRNS", bytes(5))), errno.EBADMSG, "tRNS")

    def test_truncation_and_damage(self) -> None:
        for interlaced in 0, 1:
            self.assert_every_cut_fails(png(noise(5, 6, 3), interlaced=interlaced))
        self.assert_refused(wrap(4, 4, 8, GREY, bytes(15)), errno.EBADMSG, "Not enough image data")
        self.assert_survives_damage(png(noise(5, 6, 3)))

    def test_sizes(self) -> None:
        self.assert_reads(png(noise(1, 32768, 3)), noise(1, 32768, 3))
        self.assert_refused(wrap(32769, 1, 8, RGB, b"")[:33], errno.E2BIG, "32769x1")
        self.assert_refused(wrap(1, 2**32 - 1, 8, RGB, b""), errno.E2BIG, "at most 32768")
        self.assert_refused(wrap(0, 1, 8, RGB, b""), errno.EBADMSG, "no pixels")
        self.assert_refused_cheaply(wrap(32768, 32768, 16, RGBA, bytes(10**6)), errno.EBADMSG, "too short")

    def test_memory(self) -> None:
        data = wrap(2048, 2048, 8, RGBA, bytes(8193 * 2048), chunk(b"eXIf", exif(6)))
        self.assert_reads_in_little_more_than(data, 2048 * 2048 * 4)

    def test_writing_keeps_samples(self) -> None:
        for kind, bits in itertools.product([GREY, RGB, GREY_ALPHA, RGBA], [8, 16]):
            pixels = noise(7, 301, SAMPLES[kind], np.uint16 if bits == 16 else np.uint8)
            data, loss = self.written(png(pixels, bits, kind), ".png")
            self.assertEqual(loss, "")
            self.assert_reads(data, pixels)
            if bits == 8:
                self.assert_same(from_pillow(opened(data)), pixels)

    def test_apples_variant_is_named(self) -> None:
        self.assert_refused(b"\x89PNG\r\n\x1a\n" + chunk(b"CgBI", bytes(4)), errno.ENOTSUP, "CgBI")
