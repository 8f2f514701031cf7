"""Selects the aliases of towns, regions and countries. Each `format_` method returns names joined by `|`."""

import gettext
import re
import unicodedata
from collections.abc import Iterable
from difflib import SequenceMatcher
from functools import cache
from pathlib import Path

from anyascii import anyascii
from babel import Locale, localedata
from babel.languages import get_official_languages
from towns import Town

WORLD_LANGUAGES = ["en", "es", "fr", "de", "pt", "it", "ru", "zh", "ja", "nl", "pl", "tr", "ko", "ar"]
MAX_LOCAL_LANGUAGES = 4
# In UTF-8 bytes, with separators.
COUNTRY_BUDGET = 80
REGION_BUDGET = 60
# Pairs of minimum population and budget.
TOWN_BUDGETS = [(300_000, 150), (50_000, 70), (0, 45)]
MIN_POPULATION_FOR_INITIALS = 1_000_000
NAME_LIST_PATTERN = re.compile(r"[|/(,]| or ")
TITLE_PATTERN = re.compile(r"^.+? (de|del|di|do|du|of) ")
UMLAUT_EXPANSIONS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue"})


def fold_name(name: str) -> str:
    return "".join(char for char in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(char))


def get_script(name: str) -> str:
    return unicodedata.name(name[0], "UNKNOWN").split()[0]


def get_initials(name: str) -> str:
    return "".join(word[0] for word in name.split() if word[0].isupper())


def compute_similarity(first: str, second: str) -> float:
    return SequenceMatcher(None, anyascii(first).lower(), anyascii(second).lower()).ratio()


def strip_title(alias: str, primary: str) -> str:
    """Removes a prefix such as `Región de`, if that makes `alias` more similar to `primary`."""
    return max(alias, TITLE_PATTERN.sub("", alias), key=lambda name: compute_similarity(name, primary))


def join_names(primary: str, aliases: Iterable[str], budget: int) -> str:
    """Keeps the `aliases` that fit into `budget` and differ in more than case and accents."""
    names = {fold_name(primary): primary.replace("|", "/")}
    for alias in aliases:
        size = len(alias.encode()) + 1
        if alias and size <= budget and fold_name(alias) not in names and not NAME_LIST_PATTERN.search(alias):
            names[fold_name(alias)] = alias
            budget -= size
    return "|".join(names.values())


@cache
def load_catalog(source_directory: Path, language: str) -> gettext.NullTranslations:
    return gettext.translation("geonames", source_directory / "libgeonames/usr/share/locale", [language], fallback=True)


class AliasSelector:
    """Orders the names in one country: local languages, short forms, then `WORLD_LANGUAGES`."""

    def __init__(self, source_directory: Path, country_code: str) -> None:
        self.source_directory = source_directory
        self.country_code = country_code
        national = get_official_languages(country_code, de_facto=True)
        regional = get_official_languages(country_code, regional=True, de_facto=True)
        self.national_languages = list(national[:MAX_LOCAL_LANGUAGES])
        self.local_languages = list(dict.fromkeys(national + regional))[:MAX_LOCAL_LANGUAGES]
        local_names = self.translate_country(self.national_languages[:1])
        self.script = get_script(local_names[0]) if local_names else "LATIN"

    def translate_country(self, languages: list[str]) -> list[str]:
        locales = (Locale.parse(language) for language in languages if localedata.exists(language))
        return [name for locale in locales if (name := locale.territories.get(self.country_code))]

    def translate(self, key: str, languages: list[str]) -> list[str]:
        names = (load_catalog(self.source_directory, language).gettext(key) for language in languages)
        return [name for name in names if name != key]

    def format_country(self, name: str, abbreviations: set[str]) -> str:
        """Initials count only if they are among `abbreviations`."""
        english_names = [name, *self.translate(self.country_code, ["en"])]
        initials = [initials for initials in map(get_initials, english_names) if initials in abbreviations]
        aliases = self.translate_country(self.national_languages) + initials + self.translate_country(WORLD_LANGUAGES)
        return join_names(name, aliases, COUNTRY_BUDGET)

    def format_region(self, key: str, name: str) -> str:
        aliases = self.translate(key, self.national_languages + self.local_languages + WORLD_LANGUAGES)
        aliases = [strip_title(alias, name) for alias in aliases]
        # The catalogs are older than the region codes, some of which have been reassigned.
        is_same_region = any(compute_similarity(name, alias) > 0.6 for alias in aliases)
        return join_names(name, aliases if is_same_region else [], REGION_BUDGET)

    def format_town(self, town: Town) -> str:
        key = str(town.geoname_id)
        local_names = self.translate(key, self.local_languages)
        if self.script != "LATIN" and self.script not in map(get_script, local_names):
            local_names = self.find_name_in_local_script(town) + local_names
        # Derived forms count only if GeoNames lists them. A CJK name may end in a character such as 市 (city).
        derived = [name.translate(UMLAUT_EXPANSIONS) for name in local_names]
        derived += [name[:-1] for name in local_names if get_script(name) == "CJK" and len(name) > 2]
        if town.population >= MIN_POPULATION_FOR_INITIALS and " " in town.name:
            derived.append(get_initials(town.name))
        aliases = local_names + [name for name in derived if name in town.alternate_names]
        budget = next(budget for population, budget in TOWN_BUDGETS if town.population >= population)
        return join_names(town.name, aliases + self.translate(key, WORLD_LANGUAGES), budget)

    def find_name_in_local_script(self, town: Town) -> list[str]:
        """The alternate names have no language tags, so the closest transliteration is taken."""
        names = [name for name in town.alternate_names if get_script(name) == self.script]
        return sorted(names, key=lambda name: -compute_similarity(town.name, name))[:1]
