"""Column values as pure functions of a seed and row numbers, so that a batch is made without reading the table."""

import zlib
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Ids = NDArray[np.int64]

_HEX = np.frombuffer(b"0123456789abcdef", np.uint8)
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprst" for vowel in "aeiou"]
_WORDS = pa.array([a + b + c for a in _SYLLABLES[::3] for b in _SYLLABLES for c in ("", "n", "ra", "sto")])
_DAYS_TO_2024 = 19_723


@dataclass(frozen=True)
class Draw:
    """A stream of random values, one for each row."""

    ids: Ids
    salt: int

    def of(self, *labels: object) -> "Draw":
        """An independent stream."""
        return Draw(self.ids, zlib.crc32(repr((self.salt, labels)).encode()))

    def bits(self) -> NDArray[np.uint64]:
        """SplitMix64's output at position `id`, from a start that the salt gives."""
        mixed = (self.ids.astype(np.uint64) + np.uint64(self.salt << 32)) * np.uint64(0x9E3779B97F4A7C15)
        for shift, factor in (30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1):
            mixed = (mixed ^ (mixed >> np.uint64(shift))) * np.uint64(factor)
        return mixed

    def below(self, bound: int) -> Ids:
        return (self.bits() % np.uint64(bound)).astype(np.int64)

    def each(self, counts: Ids) -> tuple[pa.Array, "Draw"]:
        """List offsets for `counts` elements in each row, and a stream with a value for each element."""
        offsets = np.concatenate([[0], np.cumsum(counts)])
        position = np.arange(offsets[-1]) - np.repeat(offsets[:-1], counts)
        return pa.array(offsets, pa.int32()), Draw(np.repeat(self.of("each").below(2**62), counts) + position, 0)


def uuid(draw: Draw) -> pa.Array:
    raw = np.stack([draw.of(0).bits(), draw.of(1).bits()], axis=1).view(np.uint8)
    digits = _HEX[np.stack([raw >> 4, raw & 15], axis=2).reshape(-1, 32)]
    spelled = np.ascontiguousarray(np.insert(digits, [8, 12, 16, 20], ord("-"), axis=1))
    return pa.FixedSizeBinaryArray.from_buffers(pa.binary(36), len(raw), [None, pa.py_buffer(spelled)]).cast("string")


def word(draw: Draw, choices: int = len(_WORDS)) -> pa.Array:
    return _WORDS.take(draw.below(choices))


def text(draw: Draw, words: int = 3) -> pa.Array:
    """Words of six bytes on average, with spaces between them."""
    offsets, elements = draw.each(np.full(len(draw.ids), words))
    return pc.binary_join(pa.ListArray.from_arrays(offsets, word(elements)), " ")


def money(draw: Draw) -> pa.Array:
    cents = draw.below(10**6)
    little_endian = np.stack([cents, np.zeros_like(cents)], axis=1)
    return pa.Array.from_buffers(pa.decimal128(12, 2), len(cents), [None, pa.py_buffer(little_endian)])


def date(days_since_2024: Ids) -> pa.Array:
    return pa.array((days_since_2024 + _DAYS_TO_2024).astype(np.int32), pa.date32())


def timestamp(draw: Draw) -> pa.Array:
    return pa.array((draw.below(365 * 86_400) + _DAYS_TO_2024 * 86_400) * 10**6, pa.timestamp("us", "UTC"))


_KINDS: list[Callable[[Draw], pa.Array]] = [
    lambda draw: pa.array(draw.below(10**9)),
    lambda draw: word(draw, 50),
    lambda draw: pa.array(draw.below(10**6) / 100),
    lambda draw: pa.array(draw.below(1000), pa.int32(), mask=draw.of("null").below(10) == 0),
    text,
    money,
    timestamp,
    lambda draw: pa.array(draw.below(2) == 1),
    word,
    lambda draw: date(draw.below(3650)),
]


def mixed(draw: Draw, numbers: range) -> dict[str, pa.Array]:
    """Columns `c<number>`: long, category, double, nullable int, text, decimal, timestamp, flag, word, date."""
    return {f"c{number}": _KINDS[number % len(_KINDS)](draw.of(number)) for number in numbers}


def nested(draw: Draw, depth: int) -> pa.Array:
    """A struct that holds a map and a list of such structs, `depth` deep."""
    offsets, entries = draw.each(draw.of("entries").below(2))
    fields = mixed(draw, range(2)) | {"tags": pa.MapArray.from_arrays(offsets, word(entries), entries.below(100))}
    if depth > 1:
        offsets, children = draw.each(draw.of("children").below(3))
        fields["children"] = pa.ListArray.from_arrays(offsets, nested(children, depth - 1))
    return pa.StructArray.from_arrays(list(fields.values()), list(fields))
