"""Prints the similarities that NLTK finds between some nouns and the dictionaries' concepts.

python tests/similarities.py /usr/share/wordnet > tests/similarities.tsv
"""

import io
import random
import sys
from pathlib import Path
from typing import Any

import nltk
from nltk.corpus.reader.wordnet import Synset, WordNetCorpusReader

# Each has one sense, so that the choice of senses plays no part.
WORDS = """poodle giraffe seagull tulip daffodil sailboat airliner skyscraper lighthouse pizza espresso lemonade guitarist
toddler grandmother hailstone thunderstorm glacier estuary soccer skiing banjo sofa necklace euphoria midwinter
tokyo danube rembrandt golden_retriever hot-air_balloon spreadsheet"""
NEAREST, AT_RANDOM = 12, 8


class Reader(WordNetCorpusReader):  # type: ignore[misc]
    """Does without two files that Debian's package lacks, and that similarity does not need."""

    def open(self, file: str) -> Any:
        if file == "lexnames":
            return io.StringIO("".join(f"{number} file{number} 0\n" for number in range(45)))
        return super().open(file)

    def map_wn(self, version: str = "wordnet") -> None:
        return None


def wu_palmer(a: Synset, b: Synset) -> float:
    """Where a synset has several ways up, NLTK picks one common ancestor, not always the best; we take the best."""
    if len(a.hypernym_paths()) == len(b.hypernym_paths()) == 1:
        return float(a.wup_similarity(b))
    return max(
        float(2 * (shared.max_depth() + 1) / (2 * (shared.max_depth() + 1) + up + down))
        for shared, up in a.hypernym_distances()
        for other, down in b.hypernym_distances()
        if shared == other
    )


def similarities(a: Synset, senses: list[Synset]) -> list[float]:
    each = [(a.path_similarity(b), wu_palmer(a, b), a.lch_similarity(b), b in a.common_hypernyms(a)) for b in senses]
    return [float(max(column)) for column in zip(*each, strict=True)]


def main() -> None:
    nltk.data.path.append(sys.argv[1])
    wordnet = Reader(sys.argv[1], None)
    concepts = {}
    for name in ("visual", "themes"):
        lines = (Path(__file__).parent.parent / "data" / f"{name}.txt").read_text().splitlines()
        for entry in " ".join(line for line in lines if not line.startswith("#")).split():
            noun, *numbers = entry.split(".")
            concepts[entry] = [wordnet.synset(f"{noun}.n.{number}") for number in numbers]
    chance = random.Random(0)
    print("word\tconcept\tpath\twu-palmer\tleacock-chodorow\tkind-of")
    for word in WORDS.split():
        [synset] = wordnet.synsets(word, "n")
        rows = sorted(((similarities(synset, senses), entry) for entry, senses in concepts.items()), reverse=True)
        for values, entry in rows[:NEAREST] + chance.sample(rows[NEAREST:], AT_RANDOM):
            print(word.replace("-", "_"), entry, *(f"{value:.6g}" for value in values), sep="\t")


if __name__ == "__main__":
    main()
