"""Writes each visual plugin's tests/expected.txt. Needs OpenCV, scikit-image, SciPy and PyWavelets.

Usage: python plugins/imaging/reference/generate.py
"""

from importlib import import_module
from pathlib import Path

HERE = Path(__file__).resolve().parent

for script in sorted(HERE.glob("for_*.py")):
    lines = [
        " ".join([name, *(f"{number:.5g}" for number in [tolerance, *values.ravel()])]) + "\n"
        for name, tolerance, values in import_module(script.stem).references()
    ]
    (HERE.parents[1] / script.stem.removeprefix("for_") / "tests/expected.txt").write_text("".join(lines))
