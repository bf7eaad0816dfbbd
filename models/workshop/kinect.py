"""Turn Kinect skeletons into the files that `gaitd dataset recorded` reads."""

import argparse
import csv
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

FRAMES_PER_S = 30
PAIRS = ("shoulder", "elbow", "wrist", "hip", "knee", "ankle", "toe")
JOINTS = ["head", *(f"{side}_{joint}" for side in ("left", "right") for joint in PAIRS)]
# Where those are in the 2020 set of Jun et al., and in the set of people whom a sensor followed.
FIXED = [3, 4, 5, 6, 12, 13, 14, 15, 8, 9, 10, 16, 17, 18, 19]
FOLLOWED = [0, 3, 5, 7, 13, 15, 17, 19, 2, 4, 6, 12, 14, 16, 18]
OTHER_SIDE = [0, *range(8, 15), *range(1, 8)]
SHOULDERS, HIPS, KNEES, ANKLES = ([at, at + len(PAIRS)] for at in (1, 4, 5, 6))
# Knees that bend less far forward than this over a second belong to someone who is turning.
LEAST_BEND_M = 0.02
# The sensor has lost a leg whose thigh is shorter than this.
SHORTEST_THIGH_M = 0.25
USUAL_SPEED_M_S = 1.2


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("joints", type=Path, help=".npz with joints_mm: frame, joint, xyz; z up")
    parser.add_argument("index", type=Path, help=".csv with subject, class, first_frame, n_frames")
    parser.add_argument("out", type=Path, help="a new folder; it gets list.csv and a file a walk")
    parser.add_argument(
        "--keep", nargs="+", metavar="CLASS=LABEL", help="only these classes, under these labels"
    )
    parser.add_argument(
        "--followed",
        action="store_true",
        help="Kinect v1 with y up, turning to follow a walk there and back; `walk` is the label",
    )


def run(args: argparse.Namespace) -> None:
    joints_m = np.load(args.joints)["joints_mm"][:, FOLLOWED if args.followed else FIXED] / 1000
    labels = dict(pair.partition("=")[::2] for pair in args.keep or [])
    header = ",".join(["time_s", *(f"{joint}_{axis}" for joint in JOINTS for axis in "xyz")])
    args.out.mkdir(parents=True)
    with args.index.open(newline="") as index, (args.out / "list.csv").open("w", newline="") as out:
        listing = csv.writer(out)
        listing.writerow(["file", "subject", "label"])
        for number, walk in enumerate(csv.DictReader(index)):
            kind = walk["walk" if args.followed else "class"]
            if labels and kind not in labels:
                continue
            frames = joints_m[int(walk["first_frame"]) :][: int(walk["n_frames"])]
            frames = _straightened(frames) if args.followed else frames
            times_s = np.arange(len(frames)) / FRAMES_PER_S
            rows = np.column_stack([times_s, _smoothed(frames.reshape(len(frames), -1))])
            name = f"{number}-{kind}.csv"
            np.savetxt(args.out / name, rows, "%.4f", ",", header=header, comments="")
            listing.writerow([name, walk["subject"], labels.get(kind) or kind])


def _straightened(frames: NDArray[np.float64]) -> NDArray[np.float64]:
    """One walk along x: the turn is cut out, and the way back is mirrored.

    Mirroring keeps the side that the sensor saw well on one side.
    """
    frames = frames[..., [0, 2, 1]] * [1, -1, 1]
    thighs_m = np.linalg.norm(frames[:, KNEES] - frames[:, HIPS], axis=-1)
    trunks = frames[:, SHOULDERS] - frames[:, HIPS]
    is_upright = trunks[..., 2] > np.linalg.norm(trunks[..., :2], axis=-1)
    frames = frames[(is_upright & (thighs_m > SHORTEST_THIGH_M)).all(1)]
    frames -= frames[:, HIPS].mean(1, keepdims=True)
    bends_m = (frames[:, KNEES, 0] - frames[:, ANKLES, 0] / 2).mean(1)
    padded = np.pad(bends_m, FRAMES_PER_S // 2, "reflect")
    bends_m = sliding_window_view(padded, FRAMES_PER_S + 1).mean(1)
    frames[bends_m < 0] = frames[bends_m < 0][:, OTHER_SIDE] * [-1, 1, 1]
    is_straight = abs(bends_m) > LEAST_BEND_M
    frames = frames[is_straight] if is_straight.sum() > 2 * FRAMES_PER_S else frames
    frames[..., 0] += USUAL_SPEED_M_S * np.arange(len(frames))[:, None] / FRAMES_PER_S
    return frames


def _smoothed(frames: NDArray[np.float64]) -> NDArray[np.float64]:
    """A median takes out the sensor's one-frame jumps, and a short mean its jitter."""
    padded = np.pad(frames, ((2, 2), (0, 0)), "edge")
    steady = np.median(sliding_window_view(padded, 3, axis=0), axis=-1)
    return np.asarray(sliding_window_view(steady, 3, axis=0) @ np.array([0.25, 0.5, 0.25]))
