import functools
import io

import numpy as np
from PIL import Image
from skimage import data

import underpaint
from underpaint import picture

KEY = "plinth gecko marzipan ovoid"
METHODS = ["coded", "colorize", "sdrnn"]


@functools.cache
def _original(name):
    return Image.fromarray(getattr(data, name)())


def photo(width, height, name="astronaut"):
    return np.array(_original(name).resize((width, height), Image.Resampling.LANCZOS))


def noise(length, seed=0):
    return np.random.default_rng(seed).bytes(length)


def encoded(image, format="PNG", **options):
    image = Image.fromarray(image) if isinstance(image, np.ndarray) else image
    image.save(content := io.BytesIO(), format, **options)
    return content.getvalue()


SMALL_PICTURE = encoded(photo(40, 32, "coffee"))


def put(method, cover, secret=None, **options):
    """Hide by any method. `colorize` borrows the cover's colours, which needs no backbone."""
    options = {"key": KEY, **options}
    secret = (SMALL_PICTURE if method == "sdrnn" else noise(200)) if secret is None else secret
    if method == "colorize":
        return underpaint.colorize(cover, secret, **{"colors_from": cover, **options})
    return underpaint.hide(cover, secret, method=method, **options)


def got(stego, key=KEY, **options):
    (secret,) = underpaint.reveal(stego, key=key, **options).secrets
    return secret.data


def psnr(a, b):
    a, b = (picture.load(each).rgb.astype(float) for each in (a, b))
    return 10 * np.log10(255**2 / max(1e-9, np.square(a - b).mean()))


def assert_gives_back(method, stego):
    """For what `put` hides by default."""
    if method == "sdrnn":
        assert psnr(got(stego), SMALL_PICTURE) > 28
    else:
        assert got(stego) == noise(200)
