"""Files that other programs wrote, from $DSTOR_TEST_DATA."""

import glob
import os
import re
import struct
import zlib

import numpy as np
from harness import Case, from_pillow, opened
from PIL import Image, ImageOps
from test_hdr import values
from test_tiff import BITS, EXTRA, PLANAR, SAMPLES


def files(*patterns: str) -> list[str]:
    found = [path for pattern in patterns for path in glob.glob(f"{os.environ['DSTOR_TEST_DATA']}/{pattern}")]
    assert found, patterns
    return sorted(found)


def contents(pattern: str) -> bytes:
    with open(files(pattern)[0], "rb") as file:
        return file.read()


def as_rgba(pixels: np.ndarray) -> np.ndarray:
    colours = 1 if pixels.shape[2] < 3 else 3
    opaque = np.full_like(pixels[..., :1], np.iinfo(pixels.dtype).max)
    return np.dstack([pixels[..., :colours].repeat(3 // colours, 2), pixels[..., colours:], opaque])[..., :4]


def by_pillow(path: str) -> np.ndarray:
    """RGBA, of 16 bits where Pillow keeps them."""
    with Image.open(path) as image:
        key = image.info.get("transparency")
        if image.mode.startswith("I"):
            grey = from_pillow(image).astype(np.uint16)
            return as_rgba(np.dstack([grey, (grey != key) * np.uint16(65535)]))
        if image.format == "PNG" and key is not None and image.mode != "P":
            # Pillow does not scale the transparent colour as it does the pixels.
            if image.tile[0][3] == "L;4" and key < 16:
                image.info["transparency"] = key * 17
            if image.tile[0][3] == "RGB;16B":
                image.info["transparency"] = tuple(value >> 8 for value in key)
        return from_pillow(ImageOps.exif_transpose(image).convert("RGBA"))


def tags_of(data: bytes) -> Image.Exif:
    directory = Image.Exif()
    directory.load(data)
    return directory


def undo_packbits(data: bytes) -> bytes:
    out, at = b"", 0
    while at < len(data):
        count = data[at]
        size = count + 1 if count < 128 else count > 128
        out += data[at + 1 : at + 1 + size] * (257 - count if count > 128 else 1)
        at += 1 + size
    return out


def strips_of(data: bytes) -> list[bytes]:
    tags = tags_of(data)
    return [data[at : at + size] for at, size in zip(np.ravel(tags[273]), np.ravel(tags[279]))]


class Corpus(Case):
    def pixels_of(self, path: str) -> np.ndarray:
        answer = self.ask(path)
        self.assertEqual(answer.code, 0, answer.text)
        return answer.pixels

    def test_pillow_sees_the_same(self) -> None:
        past_pillow = re.compile(r"-f32|-fp16|-2c-8b-alpha|\.hdr$")
        for path in files("formats/png/*", "formats/jpeg/*", "formats/tga/*", "formats/tiff/*", "textures/images/*"):
            if not past_pillow.search(path):
                with self.subTest(path):
                    got, want = as_rgba(self.pixels_of(path)), by_pillow(path)
                    self.assert_same(got if got.dtype == want.dtype else (got >> 8).astype(np.uint8), want)

    def test_reference_decodes(self) -> None:
        for reference in files("formats/tga/*.ref.png"):
            for path in files("formats/tga/" + os.path.basename(reference).replace(".ref.png", "_*.tga")):
                self.assert_same(as_rgba(self.pixels_of(path)), by_pillow(reference))

    def test_16_bit_tiff(self) -> None:
        data = contents("formats/tiff/rgb-3c-16b.tiff")
        want = np.frombuffer(b"".join(strips_of(data)), ">u2").reshape(151, 157, 3)
        self.assert_reads(data, want.astype(np.uint16))

    def test_half_float_tiff(self) -> None:
        data = contents("formats/tiff/random-fp16.tiff")
        want = np.frombuffer(b"".join(map(zlib.decompress, strips_of(data))), "<f2").reshape(16, 16, 1)
        self.assert_reads(data, want.astype(np.float32))

    def test_float_tiff_with_its_predictor(self) -> None:
        data = contents("formats/tiff/predictor-3-rgb-f32.tif")
        # Retagged as plain grey bytes, it gives Pillow's output of LZW.
        plain, (start,) = bytearray(data), struct.unpack_from("<I", data, 4)
        changes = {256: 2400, BITS: 8, 262: 1, SAMPLES: 1, 317: 1, 339: 1}
        for at in range(start + 2, start + 2 + 12 * data[start], 12):
            (tag,) = struct.unpack_from("<H", data, at)
            if tag in changes:
                struct.pack_into("<HHII", plain, at, tag, 3, 1, changes[tag])
        rows = from_pillow(opened(plain)).reshape(200, 800, 3).cumsum(1, np.uint8)
        want = rows.reshape(200, 4, 600).swapaxes(1, 2).copy().view(">f4").reshape(200, 200, 3)
        self.assert_reads(data, want.astype(np.float32))

    def test_planar_tiff_with_associated_alpha(self) -> None:
        data = contents("formats/tiff/minisblack-2c-8b-alpha.tiff")
        self.assertEqual((tags_of(data)[PLANAR], np.ravel(tags_of(data)[EXTRA])[0]), (2, 1))
        grey, alpha = (np.frombuffer(undo_packbits(strip), np.uint8).reshape(64, 64) for strip in strips_of(data))
        straight = np.where(alpha, np.minimum(np.rint(grey * 255.0 / np.maximum(alpha, 1)), 255), grey)
        self.assert_reads(data, np.dstack([straight.astype(np.uint8), alpha]), 1)

    def test_radiance(self) -> None:
        data = contents("textures/images/canarywharf.hdr")
        at, stored = data.index(b"+X 768\n") + 7, bytearray()
        while at < len(data):
            at += 4 * (len(stored) % (4 * 768) == 0)
            size, repeats = (1, data[at] - 128) if data[at] > 128 else (data[at], 1)
            stored += data[at + 1 : at + 1 + size] * repeats
            at += 1 + size
        self.assert_reads(data, values(np.frombuffer(stored, np.uint8).reshape(768, 4, 768).swapaxes(1, 2)))
