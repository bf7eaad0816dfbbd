#!/usr/bin/env python3
"""Time gaitd's commands on simulated videos, at a usual size and at ten times that.

Prints a table in Markdown. Processor time counts ffmpeg's too; memory is the largest process's.
"""

import argparse
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

Job = tuple[str, list[str]]


def ffmpeg(words: str) -> None:
    subprocess.run(["ffmpeg", "-v", "error", *words.split()], check=True)


def jobs(gaitd: str) -> Iterator[Job]:
    """Makes each job's input in the working directory, just before it is needed."""

    def simulate(words: str) -> None:
        subprocess.run([gaitd, "simulate", *words.split()], check=True, capture_output=True)

    def job(name: str, words: str) -> Job:
        return name, [gaitd, *words.split()]

    yield job("simulating a walk, 720p", "simulate walk.mp4 --seed 77")
    ffmpeg("-i walk.mp4 -frames:v 3 -s 320x180 blink.mp4")
    yield job("starting, with three small frames", "analyze blink.mp4 --json")
    yield job("that walk", "analyze walk.mp4 --json")
    yield job("with form and report", "analyze walk.mp4 --evgs --report walk.html")
    ffmpeg("-i walk.mp4 -s 3840x2160 -preset ultrafast large.mp4")
    yield job("the same in 4K", "analyze large.mp4 --json")
    ffmpeg(
        "-i walk.mp4 -filter_complex split=3[a][b][c];[a]scale=640:-2,pad=1280:720[abc];"
        "[b]scale=640:-2,hflip[b];[c]scale=640:-2[c];[abc][b]overlay=640:0[ab];"
        "[ab][c]overlay=320:360 -preset ultrafast three.mp4"
    )
    yield job("three people at once", "analyze three.mp4 --json")

    simulate("small.mp4 --seed 78 --lines 360")
    for count in (10, 100):
        folder = Path(f"folder-{count}")
        folder.mkdir()
        for number in range(count):
            shutil.copy("small.mp4", folder / f"{number}.mp4")
        yield job(f"a folder of {count} walks, 360p", f"analyze {folder} --csv {folder}.csv")

    ffmpeg("-i small.mp4 -vf tpad=stop_mode=clone:stop=-1 -t 360 -preset ultrafast quiet.mp4")
    ffmpeg("-stream_loop 9 -i quiet.mp4 -c copy hour.mp4")
    yield job("six minutes with one walk, 360p", "analyze quiet.mp4 --json")
    yield job("an hour with ten walks", "analyze hour.mp4 --json")

    for count in (200, 2000):
        words = f"dataset set-{count} simulated --walks {count}"
        yield job(f"a dataset of {count:,} strides", words)


def row(name: str, command: list[str]) -> str:
    began_s = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    wait_s = time.perf_counter() - began_s
    if status:
        raise SystemExit(f"{name} failed")
    work_s = usage.ru_utime + usage.ru_stime
    return f"| {name} | {wait_s:.2f} | {work_s:.2f} | {usage.ru_maxrss / 1024:.0f} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--gaitd", type=Path, default=Path("target/release/gaitd"))
    gaitd = str(parser.parse_args().gaitd.resolve())
    print("| job | wait, s | processor, s | memory, MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name, command in jobs(gaitd):
            print(row(name, command), flush=True)


if __name__ == "__main__":
    main()
