"""Spark's `xxhash64` on whole columns, so that a customer has the same folds on both engines.

It is XXH64. Each value is hashed with the hash so far as its seed, and a null changes nothing.
No library takes a seed for each row, and a Python call for each cell would outlast the fit.
"""

from collections.abc import Iterable

import numpy as np
import pyarrow as pa

from liftmart.arrays import Array

SEED = 42
CHUNK_ROWS = 16_384  # keeps the intermediate arrays in the processor's cache
P1, P2, P3, P4, P5 = np.array(
    [
        0x9E3779B185EBCA87,
        0xC2B2AE3D27D4EB4F,
        0x165667B19E3779F9,
        0x85EBCA77C2B2AE63,
        0x27D4EB2F165667C5,
    ],
    np.uint64,
)


def _rotated(values: Array, bits: int) -> Array:
    return (values << bits) | (values >> (64 - bits))


def _round(total: Array | int, word: Array) -> Array:
    return np.asarray(_rotated(total + word * P2, 31) * P1)


def _of_bytes(rows: Array, seeds: Array) -> Array:
    """`rows` is (values, bytes): they all have one length."""
    length, at = rows.shape[1], 0

    def word(width: int) -> Array:
        nonlocal at
        at += width
        return rows[:, at - width : at].view(f"<u{width}")[:, 0].astype(np.uint64)

    state = seeds + P5
    if length >= 32:
        lanes = [seeds + P1 + P2, seeds + P2, seeds, seeds - P1]
        while length - at >= 32:
            lanes = [_round(lane, word(8)) for lane in lanes]
        state = np.sum(list(map(_rotated, lanes, (1, 7, 12, 18), strict=True)), axis=0)
        for lane in lanes:
            state = (state ^ _round(0, lane)) * P1 + P4
    state += np.uint64(length)
    while length - at >= 8:
        state = _rotated(state ^ _round(0, word(8)), 27) * P1 + P4
    if length - at >= 4:
        state = _rotated(state ^ (word(4) * P1), 23) * P2 + P3
    while at < length:
        state = _rotated(state ^ (word(1) * P5), 11) * P1
    state = (state ^ (state >> 33)) * P2
    state = (state ^ (state >> 29)) * P3
    return np.asarray(state ^ (state >> 32))


def _of_binary(values: pa.Array, seeds: Array) -> Array:
    _, offsets, data = values.cast(pa.large_binary()).buffers()
    ends = np.frombuffer(offsets, np.int64)[values.offset :][: len(values) + 1]
    content, lengths = np.frombuffer(data or b"", np.uint8), np.diff(ends)
    hashes = np.empty_like(seeds)
    for length in np.unique(lengths):
        rows = np.flatnonzero(lengths == length)
        hashes[rows] = _of_bytes(content[ends[rows, None] + np.arange(length)], seeds[rows])
    return hashes


def _as_stored(values: pa.Array) -> pa.Array:
    """The values as the numbers or bytes that Spark keeps for them."""
    kind = values.type
    if pa.types.is_decimal(kind):
        whole = [
            v if v is None else int(f"{v:.{kind.scale}f}".replace(".", ""))
            for v in values.to_pylist()
        ]
        if kind.precision <= 18:
            return pa.array(whole, pa.int64())
        return pa.array(
            [
                v if v is None else v.to_bytes((v + (v < 0)).bit_length() // 8 + 1, signed=True)
                for v in whole
            ],
            pa.binary(),
        )
    if pa.types.is_temporal(kind):
        return values.view(pa.int32() if kind.bit_width == 32 else pa.int64())
    if pa.types.is_primitive(kind):
        return values.cast(pa.int32()) if kind.bit_width < 32 else values
    if kind in (pa.large_string(), pa.string(), pa.binary()):
        return values
    return pa.array([v if v is None else repr(v) for v in values.to_pylist()], pa.string())


def _extended(seeds: Array, values: pa.Array) -> Array:
    if values.null_count == len(values):
        return seeds
    stored = _as_stored(values)
    if pa.types.is_primitive(stored.type):
        numbers = stored.fill_null(0).to_numpy() + 0  # -0.0 is 0.0
        hashes = _of_bytes(numbers.view(np.uint8).reshape(len(numbers), -1), seeds)
    else:
        hashes = _of_binary(stored, seeds)
    return np.where(values.is_valid(), hashes, seeds) if values.null_count else hashes


def xxhash64(columns: Iterable[pa.Array], n_rows: int) -> Array:
    """(rows,) int64."""
    hashes = np.full(n_rows, SEED, np.uint64)
    for values in columns:
        for start in range(0, n_rows, CHUNK_ROWS):
            rows = slice(start, start + CHUNK_ROWS)
            hashes[rows] = _extended(hashes[rows], values[rows])
    return hashes.view(np.int64)
