"""Turn Kinect v2 skeletons into the files that `gaitd dataset recorded` reads."""

import argparse
import csv
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

FRAMES_PER_S = 30
# Kinect's own numbers.
JOINTS = {"head": 3} | {
    f"{side}_{joint}": first + offset
    for side, offset in (("left", 0), ("right", 4))
    for joint, first in zip(
        ("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "toe"),
        (4, 5, 6, 12, 13, 14, 15),
        strict=True,
    )
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("joints", type=Path, help=".npz with joints_mm: frame, joint, xyz; z up")
    parser.add_argument("index", type=Path, help=".csv with subject, class, first_frame, n_frames")
    parser.add_argument("out", type=Path, help="a new folder; it gets list.csv and a file a walk")
    parser.add_argument(
        "--keep", nargs="+", metavar="CLASS=LABEL", help="only these classes, under these labels"
    )


def run(args: argparse.Namespace) -> None:
    joints_m = np.load(args.joints)["joints_mm"][:, list(JOINTS.values())] / 1000
    labels = dict(pair.partition("=")[::2] for pair in args.keep or [])
    header = ",".join(["time_s", *(f"{joint}_{axis}" for joint in JOINTS for axis in "xyz")])
    args.out.mkdir(parents=True)
    with args.index.open(newline="") as index, (args.out / "list.csv").open("w", newline="") as out:
        listing = csv.writer(out)
        listing.writerow(["file", "subject", "label"])
        for number, walk in enumerate(csv.DictReader(index)):
            if labels and walk["class"] not in labels:
                continue
            frames = joints_m[int(walk["first_frame"]) :][: int(walk["n_frames"])]
            times_s = np.arange(len(frames)) / FRAMES_PER_S
            rows = np.column_stack([times_s, _smoothed(frames.reshape(len(frames), -1))])
            name = f"{number}-{walk['class']}.csv"
            np.savetxt(args.out / name, rows, "%.4f", ",", header=header, comments="")
            listing.writerow([name, walk["subject"], labels.get(walk["class"]) or walk["class"]])


def _smoothed(frames: NDArray[np.float64]) -> NDArray[np.float64]:
    """A median takes out the sensor's one-frame jumps, and a short mean its jitter."""
    padded = np.pad(frames, ((2, 2), (0, 0)), "edge")
    steady = np.median(sliding_window_view(padded, 3, axis=0), axis=-1)
    return np.asarray(sliding_window_view(steady, 3, axis=0) @ np.array([0.25, 0.5, 0.25]))
