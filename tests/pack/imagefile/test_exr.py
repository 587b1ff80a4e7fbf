import ctypes
import errno
import itertools
import struct
import zlib
from collections.abc import Iterable
from typing import Any

import numpy as np
from harness import Case, noise, runs, store

Box = tuple[int, ...]

NONE, RLE, ZIPS, ZIP, PIZ, PXR24, B44, B44A, DWAA, DWAB = range(10)
WRITE_RGBA, WRITE_YC = 0x0F, 0x30
MIPMAP, RIPMAP = 1, 2

# The C++ library shares no decoder with the core. This is its C interface.
LIBRARY = ctypes.CDLL("libOpenEXR.so")


def call(name: str, *arguments: object) -> ctypes.c_void_p:
    function = getattr(LIBRARY, "Imf" + name)
    function.restype = ctypes.c_void_p
    return ctypes.c_void_p(function(*arguments))


def frame(pixels: np.ndarray) -> tuple[object, ...]:
    return ctypes.c_void_p(pixels.ctypes.data), ctypes.c_size_t(1), ctypes.c_size_t(pixels.shape[1])


def by_library(
    pixels: np.ndarray,
    compression: int,
    tile: int = 0,
    levels: int = 0,
    channels: int = WRITE_RGBA,
    upwards: bool = False,
) -> tuple[bytes, np.ndarray]:
    """A file of RGBA halves, and what the library reads from it."""
    height, width, _ = pixels.shape
    path, header = store(b"", "made.exr").encode(), call("NewHeader")
    call("HeaderSetDataWindow", header, 0, 0, width - 1, height - 1)
    call("HeaderSetDisplayWindow", header, 0, 0, width - 1, height - 1)
    call("HeaderSetCompression", header, compression)
    call("HeaderSetLineOrder", header, upwards)
    if tile:
        file = call("OpenTiledOutputFile", path, header, channels, tile, tile, levels, 0)
        call("TiledOutputSetFrameBuffer", file, *frame(pixels))
        for y, x in itertools.product(range(max(width, height).bit_length() if levels else 1), repeat=2):
            if x == y or levels == RIPMAP:
                last = [(max(side, 1) - 1) // tile for side in (width >> x, height >> y)]
                call("TiledOutputWriteTiles", file, 0, last[0], 0, last[1], x, y)
        call("CloseTiledOutputFile", file)
    else:
        file = call("OpenOutputFile", path, header, channels)
        call("OutputSetFrameBuffer", file, *frame(pixels))
        call("OutputWritePixels", file, height)
        call("CloseOutputFile", file)
    call("DeleteHeader", header)

    back, file = np.zeros_like(pixels), call("OpenInputFile", path)
    call("InputSetFrameBuffer", file, *frame(back))
    call("InputReadPixels", file, 0, height - 1)
    call("CloseInputFile", file)
    with open(path, "rb") as made:
        return made.read(), back.astype(np.float32)


def attribute(name: str, kind: str, data: bytes) -> bytes:
    return f"{name}\0{kind}\0".encode() + struct.pack("<I", len(data)) + data


def header(types: dict[str, int], data: Box, display: Box, compression: int) -> bytes:
    channels = b"".join(name.encode() + struct.pack("<xI4xII", kind, 1, 1) for name, kind in sorted(types.items()))
    return (
        attribute("channels", "chlist", channels + b"\0")
        + attribute("compression", "compression", bytes([compression]))
        + attribute("dataWindow", "box2i", struct.pack("<4i", *data))
        + attribute("displayWindow", "box2i", struct.pack("<4i", *display))
        + attribute("lineOrder", "lineOrder", b"\0")
        + attribute("pixelAspectRatio", "float", struct.pack("<f", 1))
        + attribute("screenWindowCenter", "v2f", bytes(8))
        + attribute("screenWindowWidth", "float", struct.pack("<f", 1))
    )


def zipped(row: bytes) -> bytes:
    split = np.frombuffer(row[0::2] + row[1::2], np.uint8)
    return min(row, zlib.compress((np.diff(split, prepend=np.uint8(128)) + 128).tobytes()), key=len)


def exr(
    planes: dict[str, np.ndarray],
    origin: tuple[int, int] = (0, 0),
    display: Box | None = None,
    compression: int = NONE,
    parts: int = 1,
) -> bytes:
    height, width = next(iter(planes.values())).shape
    data = (*origin, origin[0] + width - 1, origin[1] + height - 1)
    types = {name: ["uint32", "float16", "float32"].index(plane.dtype.name) for name, plane in planes.items()}
    start, chunks = b"v/1\1" + struct.pack("<I", 2 + 0x1000 * (parts > 1)), []
    for part in range(parts):
        start += header(types, data, display or data, compression)
        if parts > 1:
            start += attribute("name", "string", b"%d" % part) + attribute("type", "string", b"scanlineimage")
            start += attribute("chunkCount", "int", struct.pack("<I", height))
        start += b"\0"
        for y in range(height):
            row = b"".join((planes[name][y] + part).tobytes() for name in sorted(planes))
            row = zipped(row) if compression == ZIPS else row
            chunks.append(struct.pack("<I", part) * (parts > 1) + struct.pack("<iI", origin[1] + y, len(row)) + row)
    start += b"\0" * (parts > 1)
    offsets = np.cumsum([len(start) + 8 * len(chunks), *map(len, chunks[:-1])])
    return start + offsets.astype("<u8").tobytes() + b"".join(chunks)


def planes(names: Iterable[str], pixels: np.ndarray) -> dict[str, np.ndarray]:
    return {name: pixels[..., c] for c, name in enumerate(names)}


def claim(data: Box, display: Box | None = None) -> bytes:
    return b"v/1\1\2\0\0\0" + header({"Y": 1}, data, display or data, ZIP) + bytes(20000)


class Exr(Case):
    extension = ".exr"

    def test_the_cpp_library_reads_the_same(self) -> None:
        layouts: list[dict[str, Any]] = [{}, {"upwards": True}, {"tile": 16}, {"tile": 64}]
        layouts += [{"tile": 7, "levels": MIPMAP}]
        for compression, size, layout in itertools.product(range(DWAA), [(1, 1), (33, 2), (35, 49)], layouts):
            with self.subTest(compression=compression, size=size, **layout):
                pixels = runs(size[0], size[1], 4, np.float16)
                pixels[size[0] // 2 :] = 0.5
                data, want = by_library(pixels, compression, **layout)
                self.assert_reads(data, want)
                if compression < B44:
                    self.assert_same(want, pixels.astype(np.float32))

    def test_floats_keep_every_bit(self) -> None:
        pixels = runs(3, 40, 4, np.float32)
        pixels[0, 0] = np.inf, np.nan, 1e-40, 0
        pixels[..., 1] = pixels[..., 1].astype(np.float16)
        mixed = planes("RGBA", pixels)
        mixed.update(G=pixels[..., 1].astype(np.float16), Id=np.ones((3, 40), np.uint32))
        for compression in NONE, ZIPS:
            self.assert_reads(exr(mixed, compression=compression), pixels)

    def test_which_channels_make_the_picture(self) -> None:
        pixels = noise(2, 3, 4, np.float32)
        for names, samples in (
            ("Y", 1),
            ("YA", 2),
            ("Z", 1),
            ("R", 1),
            ("RG", 2),
            ("rgb", 3),
            (["R", "G", "B", "normal.R"], 3),
            (["Layer.Combined." + name for name in "RGBA"], 4),
        ):
            self.assert_reads(exr(planes(names, pixels)), pixels[..., :samples])
        self.assert_reads(exr({"B": pixels[..., 2]}), pixels[..., :3] * np.array([0, 0, 1], np.float32))
        self.assert_reads(exr(planes("RGB", pixels), parts=2), pixels[..., :3])

    def test_the_display_window_is_shown(self) -> None:
        pixels = noise(4, 5, 4, np.float32)
        world = np.pad(pixels, [(8, 8), (8, 8), (0, 0)])
        for x0, y0, x1, y1 in (0, 0, 19, 18), (9, 9, 10, 10), (6, 10, 9, 15), (0, 0, 3, 3), (14, 8, 16, 11):
            data = exr(planes("RGBA", pixels), (-2, -2), (x0 - 10, y0 - 10, x1 - 10, y1 - 10))
            self.assert_reads(data, world[y0 : y1 + 1, x0 : x1 + 1])
        self.assert_reads(exr(planes("RGBA", pixels), (100, -7), (0, 0, 4, 3)), pixels)

    def test_truncation_and_damage(self) -> None:
        pixels = runs(3, 5, 4, np.float16)
        files = [by_library(pixels, ZIP)[0], by_library(pixels, NONE, 4, MIPMAP)[0]]
        for data in *files, exr(planes("Y", pixels)), exr(planes("Y", pixels), parts=2):
            self.assert_every_cut_fails(data)
            self.assert_survives_damage(data, 60)

    def test_a_short_chunk_is_an_error(self) -> None:
        data = exr({"Y": np.zeros((1, 4), np.float32)})
        for size, compression in itertools.product([0, 8], [NONE, ZIPS]):
            short = data[:-20] + struct.pack("<I", size) + data[-16:]
            short = short.replace(b"\1\0\0\0\0dataWindow", b"\1\0\0\0%cdataWindow" % compression)
            self.assert_refused(short, errno.EBADMSG, "damaged")

    def test_sizes(self) -> None:
        self.assert_refused(claim((0, 0, 32768, 0)), errno.E2BIG, "32769x1")
        self.assert_refused(claim((0, 0, 0, 0), (0, -5, 0, 10**6)), errno.E2BIG, "1x1000006")
        self.assert_refused_cheaply(claim((0, 0, 32767, 32767)), errno.EBADMSG, "too short")
        self.assert_refused_cheaply(claim((0, 0, 0, 0), (0, 0, 32767, 32767)), errno.ENOTSUP, "display window")

    def test_other_kinds_are_named(self) -> None:
        pixels = noise(4, 4, 4, np.float16)
        self.assert_refused(by_library(pixels, DWAA)[0], errno.ENOTSUP, "DWAA")
        self.assert_refused(by_library(pixels, ZIP, 4, RIPMAP)[0], errno.ENOTSUP, "ripmaps")
        self.assert_refused(by_library(pixels, DWAB)[0], errno.ENOTSUP, "DWAB")
        self.assert_refused(by_library(pixels, ZIP, channels=WRITE_YC)[0], errno.ENOTSUP, "chroma")
        self.assert_refused(exr({"Y": np.ones((1, 1), np.uint32)}), errno.ENOTSUP, "32-bit integers")
        self.assert_refused(exr(planes(["a.R", "b\x1b.R"], pixels)), errno.ENOTSUP, "a.R to b?.R")
        deep = header({"Y": 1}, (0,) * 4, (0,) * 4, NONE) + attribute("type", "string", b"deepscanline")
        deep += attribute("name", "string", b"a") + attribute("version", "int", b"\1\0\0\0")
        deep += attribute("chunkCount", "int", b"\1\0\0\0")
        self.assert_refused(b"v/1\1\2\x08\0\0" + deep + bytes(99), errno.ENOTSUP, "deep")
