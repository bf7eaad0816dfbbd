#!/usr/bin/env python3
"""Set the processor time of `gaitd analyze` against MediaPipe's for pose and masks alone.

Needs `pip install mediapipe==0.10.14`. Both decode the videos themselves.
"""

import argparse
import os
import subprocess
from collections.abc import Callable
from importlib import import_module

# They take turns, and each one's best counts, so that other work on the machine matters least.
TURNS = 3


def with_mediapipe(video: str) -> None:
    cv2, pose = import_module("cv2"), import_module("mediapipe").solutions.pose
    capture, tracker = cv2.VideoCapture(video), pose.Pose(enable_segmentation=True)
    while capture.grab():
        tracker.process(cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB))
    tracker.close()


def processor_s(work: Callable[[str], object], videos: list[str]) -> float:
    """Of this process and its children."""
    before = os.times()
    for video in videos:
        work(video)
    return sum(os.times()[:4]) - sum(before[:4])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--gaitd", default="target/release/gaitd")
    args = parser.parse_args()

    def with_gaitd(video: str) -> None:
        subprocess.check_output([args.gaitd, "analyze", video, "--json"])

    works = (with_mediapipe, with_gaitd)
    turns = [[processor_s(work, args.videos) for work in works] for _ in range(TURNS)]
    theirs_s, ours_s = map(min, zip(*turns, strict=True))
    print(f"MediaPipe {theirs_s:.2f} s, gaitd {ours_s:.2f} s: {theirs_s / ours_s:.2f} times")


if __name__ == "__main__":
    main()
