#!/usr/bin/env python3
"""Times the text stage beside RapidOCR on ONNX Runtime.

    pip install rapidocr==3.10.1 onnxruntime
    benches/ocr.py PHOTOGLOSS MODEL_DIR PHOTO... [--min-speedup 2]

Both sides use one thread, and a time is CPU time with decoding and without loading the models. RapidOCR has its default
settings and its own copy of the same models. Exits with 1 if the speedup is below `--min-speedup`.
"""

import argparse
import shutil
import sys
import tempfile
import time
from pathlib import Path

import cv2
from later_stage import Product, add_product_arguments, measure_fixed_seconds
from rapidocr import RapidOCR


def measure_peer(paths: list[Path]) -> tuple[float, int]:
    """Returns the CPU seconds and the number of lines."""
    cv2.setNumThreads(1)
    engine = RapidOCR(params={"Global.log_level": "critical", "EngineConfig.onnxruntime.intra_op_num_threads": 1,
                              "EngineConfig.onnxruntime.inter_op_num_threads": 1})
    engine(paths[0])  # loads the models
    start = time.process_time()
    line_count = sum(len(engine(path)) for path in paths)
    return time.process_time() - start, line_count


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add_product_arguments(parser)
    parser.add_argument("--min-speedup", type=float, default=2)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as directory:
        product = Product(arguments, Path(directory), "ocr")
        for path in arguments.photos:
            shutil.copy(path, product.library)
        fixed_seconds = measure_fixed_seconds(product)
        stage_seconds = product.measure_stage_seconds(run_count=1) - fixed_seconds
        [(line_count,)] = product.query_rows("SELECT count(*) FROM text_lines")
    peer_seconds, peer_line_count = measure_peer(arguments.photos)
    photo_count, speedup = len(arguments.photos), peer_seconds / stage_seconds
    print(f"photogloss: {1000 * stage_seconds / photo_count:.0f} ms a photo and {fixed_seconds:.2f} s once, "
          f"{line_count} lines in {photo_count} photos")
    print(f"RapidOCR: {1000 * peer_seconds / photo_count:.0f} ms a photo, {peer_line_count} lines; "
          f"speedup {speedup:.2f}")
    return 0 if speedup >= arguments.min_speedup else 1


if __name__ == "__main__":
    sys.exit(main())
