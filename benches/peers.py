#!/usr/bin/env python3
"""Time the pose network on gaitd, LiteRT and OpenVINO, each on one thread.

Needs `pip install ai-edge-litert openvino`. The peers run it in floating point, as published.
"""

import argparse
import json
import os
import statistics
import subprocess
import sys
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module

RUNS = 60
# The engines take turns, so that other work on the machine slows them alike.
TURNS = 5


def peers(model: str, avx2: bool) -> Iterator[tuple[str, Callable[[], object]]]:
    if avx2:
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
    # Without this module, OpenVINO reports nothing to its maker.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    core = import_module("openvino").Core()
    has_bf16 = (
        "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES") and not avx2
    )
    for hint in ["f32", "bf16"] if has_bf16 else ["f32"]:
        settings = {"INFERENCE_PRECISION_HINT": hint, "INFERENCE_NUM_THREADS": 1}
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        request.get_input_tensor().data.fill(0.5)
        yield f"OpenVINO {hint}", partial(request.infer, share_outputs=True)

    litert = import_module("ai_edge_litert.interpreter").Interpreter(
        model, num_threads=1
    )
    litert.allocate_tensors()
    litert.tensor(litert.get_input_details()[0]["index"])().fill(0.5)
    yield "LiteRT", litert.invoke


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gaitd", default="target/release/gaitd")
    parser.add_argument(
        "--avx2",
        action="store_true",
        help="hold gaitd and OpenVINO to AVX2; LiteRT cannot be held",
    )
    args = parser.parse_args()
    # Its columns are the model's name, its state, its path and its hash.
    model = subprocess.check_output([args.gaitd, "models", "fetch"], text=True).split(
        "  "
    )[2]
    bench = [args.gaitd, "bench", "pose", "--json", "--threads=1", f"--runs={RUNS}"]
    bench += ["--kernels=avx2"] if args.avx2 else []

    engines = dict(peers(model, args.avx2))
    medians_ms: dict[str, list[float]] = {name: [] for name in ["gaitd", *engines]}
    for _ in range(TURNS):
        medians_ms["gaitd"].append(
            json.loads(subprocess.check_output(bench))["median_ms"]
        )
        for name, run in engines.items():
            medians_ms[name].append(
                1e3 * statistics.median(timeit.repeat(run, repeat=RUNS, number=1))
            )
    for name, turns in medians_ms.items():
        print(
            f"{name:14} {min(turns):6.2f} ms  {min(turns) / min(medians_ms['gaitd']):.1f} x"
        )


if __name__ == "__main__":
    main()
