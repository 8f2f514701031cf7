"""Infers which towns are districts of a city, because the GeoNames extracts have no hierarchy."""

import math
from collections import defaultdict
from statistics import median_low

from towns import KM_PER_DEGREE, Town

# The feature code of a section of a town.
SECTION = "PPLX"
# The feature codes of the seats of divisions below level 2.
LOCAL_SEATS = ("PPLA3", "PPLA4", "PPLA5")
MIN_PARENT_POPULATION = 5000
# A smaller city gets only the towns that have the feature code SECTION.
MIN_LARGE_CITY_POPULATION = 100_000
# In radii of the city.
MAX_SECTION_DISTANCE = 3.0
MAX_DISTANCE_IN_DOMINATED_DIVISION = 1.5
# A city with this share of its country's population has districts in every division.
MIN_CITY_STATE_SHARE = 0.7
# The share that dominates a division of level 2, which is often a county, and of a deeper level.
MIN_COUNTY_SHARE = 0.8
MIN_MUNICIPALITY_SHARE = 0.5

Divisions = dict[tuple[str, ...], list[Town]]


def get_division_key(town: Town) -> tuple[str, ...]:
    """Returns the admin codes down to the deepest known level."""
    depth = max((level + 1 for level, code in enumerate(town.admin_codes) if code), default=0)
    return town.admin_codes[:depth]


def compute_prominence(town: Town) -> float:
    """Some sections carry their city's population, but they have few alternate names."""
    return town.population * math.log(2 + len(town.alternate_names))


def have_compatible_codes(city: Town, town: Town) -> bool:
    return all(a == b for a, b in zip(city.admin_codes, town.admin_codes, strict=True) if a and b)


def dominates_division(city: Town, divisions: Divisions) -> bool:
    """Whether `city` has so much of its smallest division's population that the division is likely the city."""
    key = get_division_key(city)
    population = sum(town.population for town in divisions[key] if town.feature_code not in (SECTION, ""))
    return city.population > population * (MIN_MUNICIPALITY_SHARE if len(key) > 2 else MIN_COUNTY_SHARE)


def is_district(town: Town, city: Town, divisions: Divisions, dominates: bool) -> bool:
    """Decides for a `town` that is not marked as a section."""
    if city.population < MIN_LARGE_CITY_POPULATION:
        return False
    distance = city.compute_distance_km(town) / city.radius_km
    if not town.feature_code and distance <= 1:
        # The older extract has the municipalities around a large city, so a town that it lacks is likely a section.
        return town.admin_codes[0] in (city.admin_codes[0], "")
    if not have_compatible_codes(city, town):
        return False
    depth, town_key = len(get_division_key(city)), get_division_key(town)
    if dominates and depth > 1 and len(town_key) >= depth:
        return distance <= MAX_DISTANCE_IN_DOMINATED_DIVISION
    if len(town_key) > depth:
        # The city has no code at this level, so it spans subdivisions. Each is included or excluded as a whole.
        distances = map(city.compute_distance_km, divisions[town_key[: depth + 1]])
        return distance <= MAX_DISTANCE_IN_DOMINATED_DIVISION and median_low(distances) <= city.radius_km
    return distance <= 1 and (dominates or depth <= 1 or town.feature_code in LOCAL_SEATS)


def assign_parents(towns: list[Town], country_population: int) -> None:
    """Sets `parent` on the districts among one country's `towns`."""
    divisions: Divisions = defaultdict(list)
    for town in towns:
        key = get_division_key(town)
        for depth in range(len(key) + 1):
            divisions[key[:depth]].append(town)

    # For each town, the possible parents with their costs. Prominent cities come first, so a city's list is complete.
    options: dict[Town, list[tuple[tuple[bool, float], Town]]] = defaultdict(list)
    by_latitude: dict[int, list[Town]] = defaultdict(list)
    for town in towns:
        by_latitude[round(town.latitude * 10)].append(town)
    visited = set()
    for city in sorted(towns, key=compute_prominence, reverse=True):
        visited.add(city)
        if options[city]:
            city.parent = min(options[city], key=lambda option: option[0])[1]
        if city.parent or city.population < MIN_PARENT_POPULATION:
            continue
        is_city_state = city.population >= MIN_CITY_STATE_SHARE * country_population
        dominates = dominates_division(city, divisions)
        max_distance_km = MAX_SECTION_DISTANCE * city.radius_km
        first_band, last_band = (
            round((city.latitude + sign * max_distance_km / KM_PER_DEGREE) * 10) for sign in (-1, 1)
        )
        for town in (town for band in range(first_band, last_band + 1) for town in by_latitude[band]):
            if town in visited or (distance := city.compute_distance_km(town) / city.radius_km) > MAX_SECTION_DISTANCE:
                continue
            if town.feature_code == SECTION:
                is_option = town.admin_codes[0] == city.admin_codes[0] or distance <= 1
            else:
                is_option = is_district(town, city, divisions, dominates)
            if is_option or is_city_state:
                options[town].append(((not have_compatible_codes(city, town), distance), city))


def name_districts(towns: list[Town]) -> dict[Town, str]:
    """Names each district. In a city that spans second-level divisions, it gets the name of its division's seat."""
    districts = sorted((town for town in towns if town.parent), key=lambda town: town.population)
    boroughs: dict[tuple[Town | None, str], Town] = {
        (town.parent, town.admin_codes[1]): town
        for town in districts
        if town.feature_code == "PPLA2" and town.admin_codes[1] and town.parent and not town.parent.admin_codes[1]
    }
    return {town: boroughs.get((town.parent, town.admin_codes[1]), town).name for town in districts}
