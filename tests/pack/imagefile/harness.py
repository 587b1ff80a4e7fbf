"""What the tests of image files share: our reader and writer, and seeded pictures. Run it with a test module."""

import atexit
import collections
import errno
import io
import os
import struct
import subprocess
import sys
import tempfile
import unittest
from typing import IO, Any

import numpy as np
from PIL import Image

SAMPLES = [np.uint8, np.uint16, np.float32]
SAMPLES_OF_PIXEL = [4, 3, 2, 1, 2, 1]
FOLDER = tempfile.TemporaryDirectory(prefix="dstor-images-")
atexit.register(FOLDER.cleanup)

# What a viewer does to the stored rows, by TIFF's and EXIF's number.
TURNS = {
    1: lambda a: a,
    2: lambda a: a[:, ::-1],
    3: lambda a: a[::-1, ::-1],
    4: lambda a: a[::-1],
    5: lambda a: a.swapaxes(0, 1),
    6: lambda a: np.rot90(a, -1),
    7: lambda a: a[::-1, ::-1].swapaxes(0, 1),
    8: lambda a: np.rot90(a),
}

Answer = collections.namedtuple("Answer", "code text pixels")


def noise(height: int, width: int, samples: int, dtype: Any = np.uint8, top: int | None = None) -> np.ndarray:
    random = np.random.default_rng([height, width, samples])
    if np.issubdtype(dtype, np.floating):
        return random.normal(0, 10, (height, width, samples)).astype(dtype)
    return random.integers(0, top or np.iinfo(dtype).max, (height, width, samples), dtype, endpoint=True)


def runs(height: int, width: int, samples: int, dtype: Any = np.uint8, top: int | None = None) -> np.ndarray:
    """Noise whose right half is flat in each row."""
    pixels = noise(height, width, samples, dtype, top)
    pixels[:, width // 2 :] = pixels[:, -1:]
    return pixels


def to_pillow(pixels: np.ndarray, mode: str | None = None) -> Image.Image:
    mode = mode or ["L", "LA", "RGB", "RGBA"][pixels.shape[2] - 1]
    return Image.frombytes(mode, pixels.shape[1::-1], pixels.tobytes())


def from_pillow(image: Image.Image) -> np.ndarray:
    return np.atleast_3d(np.asarray(image))


def saved(image: Image.Image, kind: str, **options: Any) -> bytes:
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def opened(data: bytes) -> Image.Image:
    return Image.open(io.BytesIO(data))


def scale(values: np.ndarray, bits: int, dtype: Any = np.uint8) -> np.ndarray:
    return np.floor(values * (np.iinfo(dtype).max / (2**bits - 1)) + 0.5).astype(dtype)


def pack_bits(samples: np.ndarray, bits: int, order: Any = ">") -> bytes:
    if bits % 8 == 0:
        return samples.astype(samples.dtype.newbyteorder(order)).tobytes()
    return np.packbits(samples.reshape(-1, 1) >> np.arange(bits)[::-1] & 1).tobytes()


def exif(orientation: int, order: str = "<") -> bytes:
    entries = struct.pack(order + "HHIH2xHHIH2x", 0x100, 3, 1, 5, 0x112, 3, 1, orientation)
    return (b"II" if order == "<" else b"MM") + struct.pack(order + "HIH", 42, 8, 2) + entries + bytes(4)


def store(data: bytes, name: str) -> str:
    path = os.path.join(FOLDER.name, name)
    if os.path.exists(path):
        os.unlink(path)
    with open(path, "wb") as file:
        file.write(data)
    return path


class Case(unittest.TestCase):
    """Each class has one converter, which must print nothing and end well."""

    extension = ""
    printed: IO[bytes]
    converter: Any

    @classmethod
    def setUpClass(cls) -> None:
        cls.printed = tempfile.TemporaryFile()
        cls.converter = subprocess.Popen(
            [os.environ["IMAGEFILE_CONVERT"]], stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=cls.printed
        )

    @classmethod
    def tearDownClass(cls) -> None:
        rest, _ = cls.converter.communicate()
        with cls.printed:
            cls.printed.seek(0)
            printed = (rest + cls.printed.read()).decode(errors="replace")
        assert not printed and cls.converter.returncode == 0, (cls.converter.returncode, printed)

    def ask(self, *paths: str) -> Answer:
        self.converter.stdin.write("\t".join(paths).encode() + b"\n")
        self.converter.stdin.flush()
        code, text = self.converter.stdout.readline().decode()[:-1].split(" ", 1)
        if int(code):
            return Answer(-int(code), text, None)
        *numbers, loss = text.split(" ", 4)
        sample, pixel, width, height = map(int, numbers)
        pixels = np.empty((height, width, SAMPLES_OF_PIXEL[pixel]), SAMPLES[sample])
        self.assertEqual(self.converter.stdout.readinto(pixels.data.cast("B")), pixels.nbytes)
        return Answer(0, loss, pixels)

    def read(self, data: bytes) -> Answer:
        return self.ask(store(data, "in" + self.extension))

    def written(self, data: bytes, extension: str) -> tuple[bytes, str]:
        """The file that we make of another, and the words for what it lost."""
        path = os.path.join(FOLDER.name, "out" + extension)
        answer = self.ask(store(data, "in" + self.extension), path)
        self.assertEqual(answer.code, 0, answer.text)
        with open(path, "rb") as file:
            return file.read(), answer.text

    def assert_same(self, got: np.ndarray, want: np.ndarray, within: float = 0) -> None:
        self.assertEqual((got.shape, got.dtype), (want.shape, want.dtype))
        if not np.array_equal(got, want, equal_nan=True):
            self.assertLessEqual(np.abs(got.astype(float) - want).max(), within)

    def assert_reads(self, data: bytes, want: np.ndarray, within: float = 0) -> None:
        answer = self.read(data)
        self.assertEqual(answer.code, 0, answer.text)
        self.assert_same(answer.pixels, want, within)

    def assert_refused(self, data: bytes, code: int, words: str) -> None:
        answer = self.read(data)
        self.assertEqual(answer.code, code, answer.text)
        self.assertIn(words, answer.text)

    def assert_every_cut_fails(self, data: bytes) -> None:
        self.assertEqual(self.read(data).code, 0)
        for size in range(len(data)):
            answer = self.read(data[:size])
            self.assertEqual(answer.code, errno.EBADMSG, f"{size} of {len(data)} bytes: {answer.text}")
            if size >= 4:
                self.assertIn("truncated", answer.text, f"{size} of {len(data)} bytes")

    def assert_survives_damage(self, data: bytes, rounds: int = 150) -> None:
        random = np.random.default_rng(len(data))
        for _ in range(rounds):
            damaged = bytearray(data)
            for at in random.integers(0, len(data), random.integers(1, 4)):
                damaged[at] = random.integers(256)
            answer = self.read(damaged)
            self.assertIn(answer.code, [0, errno.EBADMSG, errno.ENOTSUP, errno.E2BIG], answer.text)

    def measure(self, data: bytes) -> tuple[int, int]:
        """The errno of reading, and the bytes of memory that it touched."""
        line = store(data, "in" + self.extension) + "\n"
        command = [os.environ["IMAGEFILE_CONVERT"], "--measure"]
        kib, code, _ = subprocess.check_output(command, input=line, text=True).split(" ", 2)
        return -int(code), int(kib) * 1024

    def assert_refused_cheaply(self, data: bytes, code: int, words: str) -> None:
        self.assert_refused(data, code, words)
        self.assertLess(self.measure(data)[1], 32 << 20)

    def assert_reads_in_little_more_than(self, data: bytes, size: int) -> None:
        if os.environ.get("IMAGEFILE_SANITIZER", "none") != "none":
            self.skipTest("a sanitizer's own memory would count")
        code, touched = self.measure(data)
        self.assertEqual(code, 0)
        self.assertGreater(touched, size * 0.8)
        self.assertLess(touched, size * 1.1 + (6 << 20))


if __name__ == "__main__":
    if sys.argv[1] == "test_corpus" and "DSTOR_TEST_DATA" not in os.environ:
        print("skipped: DSTOR_TEST_DATA is not set")
        sys.exit(77)
    unittest.main(module=None)
