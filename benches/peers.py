#!/usr/bin/env python3
"""Time the pose network on gaitd, LiteRT and OpenVINO, each on one thread.

Needs `pip install ai-edge-litert openvino`. The peers run it in floating point, as published.
Times are processor time, which other programs on the machine disturb least.
"""

import argparse
import os
import resource
import subprocess
import sys
import time
import timeit
from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module

RUNS = 100
# The engines take turns, so that other work on the machine slows them alike.
TURNS = 5


def peers(model: str, avx2: bool) -> Iterator[tuple[str, Callable[[], object]]]:
    if avx2:
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
    # Without this module, OpenVINO reports nothing to its maker.
    sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
    core = import_module("openvino").Core()
    has_bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES") and not avx2
    for hint in ["f32", "bf16"] if has_bf16 else ["f32"]:
        settings = {"INFERENCE_PRECISION_HINT": hint, "INFERENCE_NUM_THREADS": 1}
        request = core.compile_model(model, "CPU", settings).create_infer_request()
        request.get_input_tensor().data.fill(0.5)
        yield f"OpenVINO {hint}", partial(request.infer, share_outputs=True)

    litert = import_module("ai_edge_litert.interpreter").Interpreter(model, num_threads=1)
    litert.allocate_tensors()
    litert.tensor(litert.get_input_details()[0]["index"])().fill(0.5)
    yield "LiteRT", litert.invoke


def children_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def gaitd_s(bench: list[str], runs: int) -> float:
    before = children_s()
    subprocess.check_output([*bench, f"--runs={runs}"])
    return children_s() - before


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
    model = subprocess.check_output([args.gaitd, "models", "fetch"], text=True).split("  ")[2]
    bench = [args.gaitd, "bench", "pose", "--threads=1"]
    bench += ["--kernels=avx2"] if args.avx2 else []

    engines = dict(peers(model, args.avx2))
    totals_s: dict[str, list[float]] = {name: [] for name in ["gaitd", *engines]}
    start_s = min(gaitd_s(bench, 1) for _ in range(TURNS))
    for _ in range(TURNS):
        totals_s["gaitd"].append(gaitd_s(bench, 1 + RUNS) - start_s)
        for name, run in engines.items():
            totals_s[name].append(timeit.timeit(run, timer=time.process_time, number=RUNS))
    for name, turns in totals_s.items():
        ratio = min(turns) / min(totals_s["gaitd"])
        print(f"{name:14} {1e3 * min(turns) / RUNS:6.2f} ms  {ratio:.1f} x")


if __name__ == "__main__":
    main()
