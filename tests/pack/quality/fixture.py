"""What the tests of compare and view share: dspack in a folder of its own, and files to give it."""

import os
import pathlib
import struct
import subprocess
import tempfile
import unittest
from typing import Any

import numpy as np
from PIL import Image

RGBA32F, RGBA16, RGBA8, RG8_SNORM, R8, BC1 = 2, 11, 28, 51, 61, 71  # as DXGI numbers them

# The last byte is not UTF-8.
AWKWARD_NAME = "<!--<script>x</script><img src=x onerror=alert(1)>\"'`${1}\\ &amp;\u00e9\U0001f600\u2028\x1b\udcff"


def noise(*shape: int, dtype: type = np.uint8, seed: int = 0) -> np.ndarray:
    return np.random.default_rng([seed, *shape]).integers(0, np.iinfo(dtype).max, shape, dtype, endpoint=True)


def write_png(name: str, pixels: np.ndarray) -> str:
    pathlib.Path(name).parent.mkdir(exist_ok=True)
    Image.fromarray(pixels).save(name, "PNG", compress_level=1)
    return name


def write_dds(
    name: str, dxgi: int, layers: list[list[np.ndarray]], size: tuple[int, int] | None = None, cube: bool = False
) -> str:
    """@layers is a list of mips for each layer. A mip has rows, columns and samples, after slices if a volume."""
    first = layers[0][0]
    is_volume = first.ndim == 4
    width, height = size or (first.shape[-2], first.shape[-3])
    head = struct.pack(
        "<4s7I44x2I4s20x2I12x5I",
        *(b"DDS ", 124, 0x821007, height, width, 0, len(first) if is_volume else 1, len(layers[0])),
        *(32, 4, b"DX10", 0x401008, 0x200000 if is_volume else 0xFE00 if cube else 0),
        *(dxgi, 4 if is_volume else 3, 4 if cube else 0, len(layers) // (6 if cube else 1), 0),
    )
    pathlib.Path(name).write_bytes(head + b"".join(mip.tobytes() for layer in layers for mip in layer))
    return name


class Case(unittest.TestCase):
    def setUp(self) -> None:
        folder = tempfile.TemporaryDirectory(prefix="dstor-quality-")
        self.addCleanup(folder.cleanup)
        os.chdir(folder.name)
        os.environ["DSTOR_SOCKET"] = f"{folder.name}/no-daemon"

    def dspack(
        self, command: str, *arguments: str | pathlib.Path, status: int = 0, says: str = "", **options: Any
    ) -> str:
        host = ["--host", "embedded"] if command in ("compare", "view") else []
        line = [os.environ["DSPACK"], command, *host, *arguments]
        result: subprocess.CompletedProcess[Any] = subprocess.run(line, capture_output=True, check=False, **options)
        self.assertEqual(result.returncode, status, result.stderr)
        self.assertIn(says, result.stderr.decode())
        return result.stdout.decode()
