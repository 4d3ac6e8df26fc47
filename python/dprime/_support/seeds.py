"""How one seed serves every random choice. Stored results depend on each number here."""

import enum
import hashlib
import secrets
import zlib


class Stream(enum.IntEnum):
    """Each purpose draws from its own stream of the generator."""

    RAYS = 0
    LESIONS = 1
    CALIBRATION = 2
    CHANNEL_NOISE = 101
    DECISION_NOISE = 102
    AMPLITUDE_ORDER = 201
    TRIAL_FIELDS = 301
    CONDITION_ORDER = 302
    SIDES = 303
    READER_NOISE = 304
    DEALS = 305
    SIGNAL_PLACES = 306
    DITHER = 307
    CASE_ORDER = 401
    ORIENTATIONS = 402


def draw() -> int:
    """A fresh seed, small enough to be exact in TOML, JSON and SQLite."""
    return secrets.randbits(53)


def derived(seed: int, *, images: int = 0, rater: int = 0, target: int = 0, step: int = 0) -> int:
    """The seed of one part of a study, from that part's numbers."""
    return (seed + (images << 40) + (rater << 32) + (target << 20) + step) % 2**64


def exponent_stream(beta: float) -> int:
    """Each exponent has its own fields, whatever other exponents a study lists."""
    return round((beta + 5) * 1e6)


def reader_start(reader: str) -> int:
    """Where a reader's own random numbers begin."""
    return (zlib.crc32(reader.encode()) & 0xFFFFF) << 32


def of_part(seed: int, place: int) -> int:
    """The seed of one part of a background. Parts nest, so adding to the seed would repeat one."""
    return int.from_bytes(hashlib.sha256(f"{seed} {place}".encode()).digest()[:8])
