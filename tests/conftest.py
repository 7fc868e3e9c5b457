import os

# Idle BLAS and PyTorch threads would spin on the other worker's core. The libraries read these when they are imported.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["OMP_WAIT_POLICY"] = "PASSIVE"

import functools
import subprocess
import sys

import pytest
from helpers import PASSPHRASE, load_photo
from hypothesis import HealthCheck, settings
from PIL import Image

from underpaint.crypto import passphrase

# A round trip derives the same key from the same salt twice, and Argon2 is slow by design.
passphrase.stretch_passphrase = functools.cache(passphrase.stretch_passphrase)

settings.register_profile(
    "quick", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("quick")


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """A current directory with cover.png and secret.png."""
    monkeypatch.chdir(tmp_path)
    Image.fromarray(load_photo(160, 144)).save("cover.png")
    Image.fromarray(load_photo(48, 40, "coffee")).save("secret.png")
    return tmp_path


@pytest.fixture
def run_command(working_directory):
    """Run the command in a new process, with a key in its environment, and check the exit code."""

    def run(*arguments, exit_code=0, stdin=b"", key=PASSPHRASE, env=(), **options):
        environment = {**os.environ, "UNDERPAINT_PASSPHRASE": key, **dict(env)}
        process = subprocess.run(
            [sys.executable, "-m", "underpaint", *map(str, arguments)],
            input=stdin,
            env={name: value for name, value in environment.items() if value is not None},
            **{"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options},
        )
        assert process.returncode == exit_code, process.stderr.decode()
        assert b"Traceback" not in process.stderr
        return process

    return run
