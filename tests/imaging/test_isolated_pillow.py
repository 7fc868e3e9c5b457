import io
import multiprocessing
import os
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import encode_image
from image_files import RGB, encode_heif
from PIL import Image, ImageFile

from underpaint.errors import FileError
from underpaint.imaging.decoding import load_raster
from underpaint.imaging.formats import open_image

PNG = encode_image(RGB)
TIMEOUT_SECONDS = 60


class BlockingFile(io.BytesIO):
    """A PNG whose pixel data cannot be read until `is_released` is set."""

    def __init__(self):
        super().__init__(PNG)
        self.is_blocked = threading.Event()
        self.is_released = threading.Event()

    def read(self, size=-1):
        if size > 1000:
            self.is_blocked.set()
            self.is_released.wait(2 * TIMEOUT_SECONDS)
        return super().read(size)


def get_global_state():
    return Image.MAX_IMAGE_PIXELS, list(warnings.filters), warnings.showwarning


@pytest.fixture
def state_before_blocked_decode():
    """Keep another thread inside `load_raster` for the duration of the test."""
    state = get_global_state()
    file = BlockingFile()
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(load_raster, file)
        assert file.is_blocked.wait(TIMEOUT_SECONDS)
        yield state
        assert not future.done()
        file.is_released.set()
        assert future.result().size == (144, 128)


def test_blocked_decode_does_not_block_other_threads(state_before_blocked_decode):
    assert load_raster(PNG).size == (144, 128)


def test_decode_leaves_global_state_unchanged(request):
    assert request.getfixturevalue("state_before_blocked_decode") == get_global_state()


@pytest.mark.skipif(not hasattr(os, "fork"), reason="requires fork")
@pytest.mark.filterwarnings("ignore:.*multi-threaded:DeprecationWarning")
def test_child_forked_during_decode_can_decode(state_before_blocked_decode):
    child = multiprocessing.get_context("fork").Process(target=load_raster, args=(PNG,), daemon=True)
    child.start()
    child.join(TIMEOUT_SECONDS)
    assert child.exitcode == 0


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="requires FIFOs")
def test_fifo_is_decoded(tmp_path):
    os.mkfifo(path := tmp_path / "fifo")
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(load_raster, path)
        path.write_bytes(PNG)
        assert future.result().size == (144, 128)


def test_host_program_settings_do_not_apply(monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert load_raster(PNG).size == (144, 128)
    with pytest.raises(FileError, match="truncated"):
        load_raster(PNG[:2000])


@pytest.mark.filterwarnings("error")
def test_200_megapixel_header_is_accepted_without_warning():
    content = encode_image(RGB, "JPEG").replace(b"\x08\0\x80\0\x90", b"\x08" + (12240 << 16 | 16320).to_bytes(4))
    assert open_image(io.BytesIO(content)).size == (16320, 12240)


def test_heif_library_is_imported_on_demand_and_registers_no_plugin():
    script = """
import sys
from PIL import Image
from underpaint.imaging.decoding import load_raster
load_raster(Image.new("RGB", (8, 8)))
print("pillow_heif" in sys.modules, load_raster(sys.stdin.buffer).source_format, "HEIF" in Image.OPEN)
"""
    result = subprocess.run([sys.executable, "-c", script], input=encode_heif(RGB), capture_output=True, check=True)
    assert result.stdout.split() == [b"False", b"HEIF", b"False"]
