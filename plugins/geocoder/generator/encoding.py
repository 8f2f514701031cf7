"""Writes the postcard format, in the layout of the plugin's `Deserialize` types."""

from collections.abc import Iterable, Sequence
from itertools import pairwise

import shapely
from towns import Town

TOWN_UNITS_PER_DEGREE = 1000
RADIUS_UNITS_PER_KM = 10


def encode_unsigned(value: int) -> bytes:
    return bytes([value]) if value < 0x80 else bytes([value & 0x7F | 0x80]) + encode_unsigned(value >> 7)


def encode_signed(value: int) -> bytes:
    return encode_unsigned(2 * value if value >= 0 else -2 * value - 1)


def encode_bytes(value: bytes) -> bytes:
    return encode_unsigned(len(value)) + value


def encode_string(value: str) -> bytes:
    return encode_bytes(value.encode())


def encode_option(encoded: bytes | None) -> bytes:
    return b"\0" if encoded is None else b"\1" + encoded


def encode_sequence(encoded_items: Iterable[bytes]) -> bytes:
    items = list(encoded_items)
    return encode_unsigned(len(items)) + b"".join(items)


def encode_positions(points: Sequence[Sequence[float]], units_per_degree: int) -> bytes:
    """Each of `points` is a longitude and a latitude."""
    encoded = encode_unsigned(units_per_degree)
    for axis in (1, 0):
        units = [round(point[axis] * units_per_degree) for point in points]
        encoded += encode_sequence(encode_signed(current - previous) for previous, current in pairwise([0, *units]))
    return encoded


def encode_area(geometry: shapely.Geometry, units_per_degree: int) -> bytes:
    rings = shapely.get_rings(shapely.get_parts(geometry))
    return encode_sequence(encode_positions(list(ring.coords), units_per_degree) for ring in rings)


def encode_towns(names: dict[Town, str], region_indices: dict[str, int]) -> bytes:
    """A town whose region code is not in `region_indices` gets the index of the empty code."""
    towns = sorted(names, key=lambda town: (round(town.latitude * TOWN_UNITS_PER_DEGREE), town.longitude))
    indices = {town: encode_unsigned(index) for index, town in enumerate(towns)}
    columns = [
        encode_sequence(encode_string(names[town]) for town in towns),
        encode_positions([(town.longitude, town.latitude) for town in towns], TOWN_UNITS_PER_DEGREE),
        encode_bytes(bytes(round(town.radius_km * RADIUS_UNITS_PER_KM) for town in towns)),
        encode_sequence(encode_unsigned(region_indices.get(town.region_code, region_indices[""])) for town in towns),
        encode_sequence(encode_option(indices[town.parent] if town.parent else None) for town in towns),
    ]
    return b"".join(columns)
