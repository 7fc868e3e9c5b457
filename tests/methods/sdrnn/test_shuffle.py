import numpy as np

from underpaint.crypto.key_schedule import KeySchedule
from underpaint.methods.sdrnn.shuffle import GROUP_SIZE, ShuffleKey, scramble_signal, unscramble_signal

SIGNAL = np.random.default_rng(0).normal(size=600 * GROUP_SIZE).astype(np.float32)
KEY = ShuffleKey(KeySchedule(b"correct"), 0)


def round_trip_signal(reader_key):
    signal = SIGNAL.copy()
    scramble_signal(signal, KEY)
    unscramble_signal(signal, reader_key)
    return signal


def test_unscramble_inverts_scramble():
    assert np.allclose(round_trip_signal(KEY), SIGNAL, atol=1e-4)


def test_wrong_key_yields_uncorrelated_signal():
    assert abs(np.corrcoef(round_trip_signal(ShuffleKey(KeySchedule(b"wrong"), 0)), SIGNAL)[0, 1]) < 0.02
