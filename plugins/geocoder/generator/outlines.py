"""Builds the polygons: borders from country-coder, and land from Natural Earth."""

import json
import math
from collections import Counter, defaultdict
from pathlib import Path

import numpy as np
import shapefile
import shapely
from numpy.typing import NDArray
from shapely import Geometry, affinity
from shapely.geometry import shape
from towns import KM_PER_DEGREE, Town

NATURAL_EARTH_DIRECTORY = "cartopy/share/cartopy/shapefiles/natural_earth/cultural"
# Covers the error of Natural Earth's 1:10m outlines, and the piers and islets that they lack.
LAND_MARGIN_KM = 3.0
SIMPLIFICATION_TOLERANCE_KM = 0.7
# An outline is assigned to the region that has at least this share of its towns.
MIN_REGION_SHARE = 0.7
MIN_SNAPPED_LONGITUDE = 179.98
# A town that is further than this outside its country is in a disputed territory.
MAX_BORDER_ERROR_KM = 3.0


class TownIndex:
    def __init__(self, towns: list[Town]) -> None:
        self.towns = towns
        self.tree = shapely.STRtree(shapely.points([(town.longitude, town.latitude) for town in towns]))

    def find_towns(self, polygon: Geometry) -> list[Town]:
        return [self.towns[index] for index in sorted(self.tree.query(polygon, predicate="contains"))]


def snap_to_antimeridian(points: NDArray[np.float64]) -> NDArray[np.float64]:
    """Some of country-coder's polygons end just short of longitude 180, which would leave a gap."""
    return np.where(np.abs(points) > MIN_SNAPPED_LONGITUDE, np.copysign(180, points), points)


def read_borders(
    source_directory: Path, index: TownIndex, country_codes: set[str]
) -> tuple[dict[str, Geometry], set[str]]:
    """Returns each country's polygon, and country-coder's abbreviations of country names."""
    path = source_directory / "node_modules/@rapideditor/country-coder/src/data/borders.json"
    parts = defaultdict(list)
    abbreviations = set()
    for feature in json.loads(path.read_bytes())["features"]:
        properties = feature["properties"]
        abbreviations.update(properties.get("aliases", []))
        if not feature["geometry"]:
            continue
        polygon = shapely.make_valid(shapely.transform(shape(feature["geometry"]), snap_to_antimeridian))
        # GeoNames decides the country of a dependent or disputed territory, so that its towns are found.
        votes = Counter(town.country_code for town in index.find_towns(polygon))
        codes = [properties.get("iso1A2"), *(code for code, _ in votes.most_common(1)), properties.get("country")]
        if code := next((code for code in codes if code in country_codes), None):
            parts[code].append(polygon)
    # country-coder ends at the limit of the Web Mercator projection.
    parts["AQ"].append(shapely.box(-180, -90, 180, -80))
    return {code: shapely.union_all(polygons) for code, polygons in sorted(parts.items())}, abbreviations


def reassign_disputed_towns(borders: dict[str, Geometry], index: TownIndex) -> None:
    """Moves each town that lies well outside its country into the country whose border contains it."""
    for code, border in borders.items():
        for town in index.find_towns(border):
            if town.country_code != code and town.country_code in borders:
                distance = borders[town.country_code].distance(shapely.Point(town.longitude, town.latitude))
                if distance * KM_PER_DEGREE > MAX_BORDER_ERROR_KM:
                    town.country_code, town.admin_codes = code, ("", "", "", "")


def read_shapes(source_directory: Path, layer: str) -> list[tuple[Geometry, dict[str, str]]]:
    with shapefile.Reader(source_directory / NATURAL_EARTH_DIRECTORY / f"ne_10m_{layer}") as reader:
        return [(shapely.make_valid(shape(item.shape)), item.record.as_dict()) for item in reader.iterShapeRecords()]


def read_land(source_directory: Path) -> Geometry:
    """Returns all land, lakes included."""
    return shapely.union_all([polygon for polygon, _ in read_shapes(source_directory, "admin_0_countries")])


def read_region_outlines(source_directory: Path, index: TownIndex) -> dict[str, Geometry]:
    """Returns outlines by GeoNames key. Natural Earth's divisions are older or finer, so their towns vote."""
    parts = defaultdict(list)
    for polygon, record in read_shapes(source_directory, "admin_1_states_provinces_lakes"):
        keys = [f"{town.country_code}.{town.region_code}" for town in index.find_towns(polygon) if town.region_code]
        key, vote_count = Counter(keys or [record["gn_a1_code"]]).most_common(1)[0]
        if vote_count >= MIN_REGION_SHARE * len(keys):
            parts[key].append(polygon)
    return {key: shapely.union_all(polygons) for key, polygons in parts.items()}


def dilate(geometry: Geometry) -> Geometry:
    """Adds `LAND_MARGIN_KM` around each part of `geometry`, and simplifies it."""
    parts = []
    for part in shapely.get_parts(geometry):
        scale = math.cos(math.radians(part.centroid.y))
        projected = affinity.scale(part, scale, 1, origin=(0, 0)).buffer(LAND_MARGIN_KM / KM_PER_DEGREE, quad_segs=3)
        simplified = projected.simplify(SIMPLIFICATION_TOLERANCE_KM / KM_PER_DEGREE)
        parts.append(affinity.scale(simplified, 1 / scale, 1, origin=(0, 0)))
    return shapely.union_all(shapely.make_valid(parts))


def create_disc(town: Town, radius_km: float) -> Geometry:
    circle = shapely.Point(town.longitude, town.latitude).buffer(radius_km / KM_PER_DEGREE)
    return affinity.scale(circle, 1 / math.cos(math.radians(town.latitude)), 1)


def build_region_land(outline: Geometry, towns: list[Town], country_land: Geometry) -> Geometry:
    """Dilates `outline`, and adds the surroundings of the `towns` that it lacks, such as those on small islands."""
    land = dilate(outline) if not outline.is_empty else outline
    # The outline of a city's own region may be missing or too small, so the city's centre is added.
    for city in (town for town in towns if town.radius_km > 2 * LAND_MARGIN_KM):
        centre = create_disc(city, city.radius_km / 2).intersection(country_land)
        if centre.intersection(land).area < centre.area / 2:
            land = land.union(dilate(centre))
    interior = land.buffer(-SIMPLIFICATION_TOLERANCE_KM / KM_PER_DEGREE)
    shapely.prepare(interior)
    points = [shapely.Point(town.longitude, town.latitude) for town in towns]
    return land.union(dilate(shapely.MultiPoint([point for point in points if not interior.contains(point)])))


def find_unassigned_land(land: Geometry, region_lands: list[Geometry]) -> Geometry:
    """Returns the part of a country's `land` outside all `region_lands`, without slivers."""
    remainder = land.difference(shapely.union_all(region_lands))
    min_area = (LAND_MARGIN_KM / KM_PER_DEGREE) ** 2 / 100
    return shapely.GeometryCollection([part for part in shapely.get_parts(remainder) if part.area > min_area])
