import monocypher
import numpy as np
import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from scipy import stats

from underpaint import UsageError
from underpaint.container.header import Header, Method, compute_region_bytes, decrypt_header
from underpaint.container.writer import ContainerWriter
from underpaint.crypto.keys import KeyMaterial
from underpaint.crypto.x25519 import X25519Identity, X25519Recipient

FIELD_PRIME = 2**255 - 19
SUBGROUP_ORDER = 2**252 + 27742317777372353535851937790883648493
IDENTITY = X25519Identity(bytes(range(32)))
HEADER_COUNT = 10_000
SIGNIFICANCE = 1e-7  # the keys come from the system's generator, so a test must almost never fail by chance


def generate_region(recipient):
    writer = ContainerWriter.from_recipients([[recipient]])
    return writer.encrypt_header_region(Header(Method.CODED, 99), bytes(compute_region_bytes(2)), b"")


def is_on_curve(encoded):
    """Whether the bytes are the u coordinate of a point of Curve25519, and not of its twist."""
    u = int.from_bytes(encoded, "little") % 2**255
    return pow(u**3 + 486662 * u * u + u, (FIELD_PRIME - 1) // 2, FIELD_PRIME) == 1


def has_prime_order(encoded):
    """Multiply by the subgroup's order with an unclamped Montgomery ladder, which no library exposes."""
    u = int.from_bytes(encoded, "little") % 2**255
    points = [(1, 0), (u, 1)]
    for bit in map(int, bin(SUBGROUP_ORDER)[2:]):
        (x0, z0), (x1, z1) = points
        x, z = points[bit]
        points[1 - bit] = (x0 * x1 - z0 * z1) ** 2 % FIELD_PRIME, u * (x0 * z1 - z0 * x1) ** 2 % FIELD_PRIME
        points[bit] = (x * x - z * z) ** 2 % FIELD_PRIME, 4 * x * z * (x * x + 486662 * x * z + z * z) % FIELD_PRIME
    return points[0][1] == 0


def compute_uniformity_pvalue(keys):
    """Return the smallest χ² p-value of the 32 byte positions, with Bonferroni's correction."""
    columns = np.frombuffer(b"".join(keys), np.uint8).reshape(-1, 32).T
    return 32 * min(stats.chisquare(np.bincount(column, minlength=256)).pvalue for column in columns)


def compute_rate_pvalue(predicate, keys, expected_rate):
    return stats.binomtest(sum(map(predicate, keys)), len(keys), expected_rate).pvalue


@pytest.fixture(scope="module")
def representatives():
    recipient = IDENTITY.recipient
    return [generate_region(recipient)[:32] for _ in range(HEADER_COUNT)]


@pytest.fixture(scope="module")
def raw_keys():
    return [X25519PrivateKey.generate().public_key().public_bytes_raw() for _ in range(2000)]


def test_ephemeral_key_bytes_are_uniform(representatives, raw_keys):
    assert compute_uniformity_pvalue(representatives) > SIGNIFICANCE
    assert compute_uniformity_pvalue(raw_keys) < SIGNIFICANCE


def test_ephemeral_key_is_on_the_curve_as_often_as_random_bytes(representatives, raw_keys):
    assert compute_rate_pvalue(is_on_curve, representatives, 1 / 2) > SIGNIFICANCE
    assert all(map(is_on_curve, raw_keys[:100]))


def test_decoded_ephemeral_key_has_prime_order_as_often_as_random_bytes(representatives, raw_keys):
    """Any bytes decode to a point, an eighth of which have prime order. The ladder is slow, so this takes a sample."""
    points = list(map(monocypher.elligator_map, representatives[:600]))
    assert compute_rate_pvalue(has_prime_order, points, 1 / 8) > SIGNIFICANCE
    assert all(map(has_prime_order, raw_keys[:20]))


def test_only_the_identity_decrypts_the_header():
    region = generate_region(IDENTITY.recipient)
    assert decrypt_header(region, IDENTITY.derive_key_schedule(region[:32]), b"").header.body_bytes == 99
    for private_key in (IDENTITY.recipient.public_key, region[:32], bytes(32)):
        assert decrypt_header(region, X25519Identity(private_key).derive_key_schedule(region[:32]), b"") is None


def test_low_order_points_are_rejected():
    with pytest.raises(UsageError, match="low order"):
        X25519Recipient(bytes(32)).create_key_schedule(KeyMaterial.generate_random(32))
    assert IDENTITY.derive_key_schedule(bytes(32)) is None


def test_writer_refuses_a_repeated_recipient():
    with pytest.raises(RuntimeError, match="nonce would repeat"):
        ContainerWriter.from_recipients([[IDENTITY.recipient], [IDENTITY.recipient]])
