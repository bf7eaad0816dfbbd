#!/usr/bin/env python3
"""Play a lab's joint curves, measure them from pixels, and compare the EVGS scores with the lab's.

Reads Parkinsons_Data.csv of the repository mcareyucd/FGDI. Prints a table in Markdown.
"""

import argparse
import csv
import json
import os
import statistics
import subprocess
import tempfile
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

Curves = dict[tuple[str, str], list[float]]

TABLE = json.loads((Path(__file__).parents[1] / "src/clinical/evgs/table.json").read_bytes())
JOINTS = ("hip", "knee", "ankle")
SIDES = {"L": "left", "R": "right"}
SAGITTAL = "2"
# The simulator's body keeps its pelvis at this tilt, so the thigh gets the lab's slant.
PLAYED_TILT_DEG = 12
# The curves have no events; this is a usual toe-off, in percent of the cycle.
TOE_OFF = 62
CLEAR_DEG = 3
ITEMS: dict[str, tuple[str, Callable[[list[float]], float]]] = {
    "ankle_dorsiflexion_stance": ("ankle", lambda curve: max(curve[: TOE_OFF + 1])),
    "ankle_dorsiflexion_swing": ("ankle", lambda curve: max(curve[TOE_OFF:])),
    "knee_extension_stance": ("knee", lambda curve: min(curve[: TOE_OFF + 1])),
    "knee_terminal_swing": ("knee", lambda curve: curve[98]),
    "knee_flexion_swing": ("knee", lambda curve: max(curve[TOE_OFF:])),
    "hip_extension_stance": ("hip", lambda curve: min(curve[: TOE_OFF + 1])),
    "hip_flexion_swing": ("hip", lambda curve: max(curve[TOE_OFF:])),
}


class Outcome(NamedTuple):
    item: str
    is_clear: bool
    is_atypical: bool
    agrees: bool
    error_deg: float | None


def sessions(path: Path) -> dict[str, Curves]:
    found: dict[str, Curves] = defaultdict(dict)
    with path.open(newline="") as file:
        for row in csv.DictReader(file):
            if row["Dim"] == SAGITTAL:
                key = SIDES[row["Side"]], row["VariableName"].removesuffix("Angles").lower()
                found[row["SessionID"]][key] = [float(row[f"GCpc_{at}"]) for at in range(101)]
    return dict(sorted(found.items()))


def measured(gaitd: str, curves: Curves, seed: int) -> dict[str, Any]:
    """The form of one pass, seen from the side."""
    played = {f"{side}_{joint}": curves[side, joint] for side in SIDES.values() for joint in JOINTS}
    for side in SIDES.values():
        pairs = zip(curves[side, "hip"], curves[side, "pelvis"], strict=True)
        played[f"{side}_hip"] = [hip - tilt + PLAYED_TILT_DEG for hip, tilt in pairs]
    with tempfile.TemporaryDirectory() as name:
        sheet, video = Path(name, "curves.csv"), Path(name, "walk.mp4")
        with sheet.open("w", newline="") as file:
            csv.writer(file).writerows([list(played), *zip(*played.values(), strict=True)])
        simulate = [gaitd, "simulate", str(video), "--curves", str(sheet), f"--seed={seed}"]
        subprocess.run(simulate, check=True, capture_output=True)
        lines = subprocess.check_output([gaitd, "analyze", video, "--evgs", "--json"]).splitlines()
    form: dict[str, Any] = json.loads(lines[-1]).get("evgs", {}) if lines else {}
    return form


def outcomes(curves: Curves, form: dict[str, Any]) -> list[Outcome]:
    found = []
    for side in SIDES.values():
        for item, (joint, read) in ITEMS.items():
            true, bands = (
                read(curves[side, joint]),
                [TABLE[item]["typical"], TABLE[item]["moderate"]],
            )
            score = sum(not low <= round(true) <= high for low, high in bands)
            margin = min(
                abs(true - edge) for low, high in bands for edge in (low - 0.5, high + 0.5)
            )
            rating = form.get(side, {}).get(item, {})
            error = abs(rating["value_deg"] - true) if "value_deg" in rating else None
            agrees = error is not None and rating["score"] == score
            found.append(Outcome(item, margin >= CLEAR_DEG, score > 0, agrees, error))
    return found


def row(name: str, found: list[Outcome]) -> str:
    def share(chosen: list[Outcome]) -> str:
        hits = sum(it.agrees for it in chosen)
        return f"{hits / len(chosen):.1%} of {len(chosen)}" if chosen else "none"

    clear = [it for it in found if it.is_clear]
    error = statistics.fmean(it.error_deg for it in found if it.error_deg is not None)
    atypical = [it for it in clear if it.is_atypical]
    return f"| {name} | {share(clear)} | {share(atypical)} | {error:.1f}° |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("curves", type=Path)
    parser.add_argument("--gaitd", default="target/release/gaitd")
    args = parser.parse_args()
    people = list(sessions(args.curves).values())
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        forms = pool.map(partial(measured, args.gaitd), people, range(len(people)))
    found = [it for pair in zip(people, forms, strict=True) for it in outcomes(*pair)]
    print("| item | same score | of the atypical | mean error |\n|---|---|---|---|")
    for item in ITEMS:
        print(row(f"`{item}`", [it for it in found if it.item == item]))
    print(row("knee and ankle", [it for it in found if ITEMS[it.item][0] != "hip"]))


if __name__ == "__main__":
    main()
