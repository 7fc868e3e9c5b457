import logging

import pytest
from helpers import load_photo
from PIL import Image


@pytest.fixture(scope="session", autouse=True)
def disable_torch_trace_log():
    """Pytest adds handlers to loggers that do not propagate, which makes torch trace every export at high cost."""
    logger = logging.getLogger("torch.__trace")
    logger.handlers.clear()
    logger.propagate = True
    logger.setLevel(logging.ERROR)


@pytest.fixture(scope="session")
def data_directory(tmp_path_factory):
    directory = tmp_path_factory.mktemp("photos")
    for name in ("astronaut", "coffee", "chelsea", "rocket"):
        Image.fromarray(load_photo(160, 152, name)).save(directory / f"{name}.png")
    return directory
