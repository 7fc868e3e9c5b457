"""Random round trips through the file's bytes, too many for CI. Usage: soak.py COUNT SEED"""

import hashlib
import sys
from collections import Counter

import numpy as np
from helpers import embed_secret, extract_secret, load_photo, measure_psnr

import underpaint
from underpaint.crypto import passphrase

# Argon2 would take most of the time, and no outcome depends on the cost of the derivation.
passphrase.stretch_passphrase = lambda text, salt: hashlib.sha256(salt + text.encode()).digest()


def generate_cover(rng):
    width, height = rng.integers(128, 150, 2)
    rgb = load_photo(width, height, rng.choice(["astronaut", "coffee", "chelsea", "rocket"])).astype(float)
    rgb = (rgb - 128) * rng.choice([0, 0.1, 1, 1, 3, 50]) + rng.choice([0, 2, 60, 128, 128, 128, 253, 255])
    rgb = (rgb + rng.normal(0, rng.choice([0, 0, 1, 8, 100]), rgb.shape)).clip(0, 255).astype(np.uint8)
    rgb = rgb[..., :1] if rng.random() < 0.2 else rgb
    return np.dstack([rgb, (rng.random(rgb.shape[:2]) < 0.9) * np.uint8(255)]) if rng.random() < 0.15 else rgb


def run_round_trip(rng):
    cover = generate_cover(rng)
    key = rng.bytes(6).hex()
    method = rng.choice(["colorize", "coded", "sdrnn"], p=[0.55, 0.4, 0.05])
    if method == "sdrnn":  # it promises no capacity, only that the PSNR it reports is true
        secret = generate_cover(rng)[:64, :64]
        try:
            result = embed_secret(method, cover, secret, key=key, force=True)
        except underpaint.DoesNotFitError:
            return "sdrnn refused"
        assert result.psnr >= 40
        assert measure_psnr(extract_secret(result.png, key), secret) > result.secrets[0].psnr - 0.01
        return method
    capacity = getattr(underpaint.capacity(cover), "hide" if method == "coded" else method)
    if not capacity:
        return "no capacity"
    secret = rng.bytes(int(capacity * rng.choice([1, 1, rng.random(), rng.random() ** 4])))
    options = {"colors_from": generate_cover(rng)} if method == "colorize" else {}
    assert extract_secret(embed_secret(method, cover, secret, key=key, force=True, **options).png, key) == secret
    return method


if __name__ == "__main__":
    outcomes = Counter()
    for index in range(int(sys.argv[1])):
        try:
            outcomes[str(run_round_trip(np.random.default_rng([int(sys.argv[2]), index])))] += 1
        except (AssertionError, underpaint.UnderpaintError) as error:
            outcomes["failed"] += 1
            print(f"round trip {index}: {error!r}", flush=True)
    print(dict(outcomes))
    sys.exit(outcomes["failed"] > 0)
