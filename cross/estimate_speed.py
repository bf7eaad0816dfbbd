#!/usr/bin/env python3
"""Estimate the pose network's time on one core of a Raspberry Pi, without the board.

QEMU counts how often each block of the kernels' instructions runs in one frame, and llvm-mca
prices each block on a model of the core. Every load is taken to hit the first-level cache and
every branch to be predicted, so a real board is slower: `gaitd bench` there gives the true figure.

Needs qemu-user and llvm-19. Give it the command that runs an arm64 gaitd:

    cross/estimate_speed.py qemu-aarch64 -L SYSROOT target/aarch64-unknown-linux-gnu/release/gaitd
"""

import os
import re
import subprocess
import sys
import tempfile
from collections import Counter
from typing import NamedTuple

ITERATIONS = 30
# Blocks that hold less of the instructions than this are priced at the mean of the others.
LEAST_SHARE = 1e-4


class Board(NamedTuple):
    name: str
    core: str
    # LLVM's nearest model: Neoverse N1 is the A76's twin, and the A72 shares the A57's.
    model: str
    gigahertz: float


BOARDS = [
    Board("Pi 5", "cortex-a76", "neoverse-n1", 2.4),
    Board("Pi 4", "cortex-a72", "cortex-a72", 1.5),
]


def output_of(command: list[str], text: str = "") -> str:
    return subprocess.check_output(command, input=text, text=True)


def kernel_functions(binary: str) -> list[tuple[int, int]]:
    """The address and size of each."""
    symbols = output_of(["llvm-nm-19", "--print-size", binary])
    found = re.findall(r"^(\w+) (\w+) t .*run_neon", symbols, re.MULTILINE | re.IGNORECASE)
    return [(int(address, 16), int(size, 16)) for address, size in found]


def disassemble(binary: str, functions: list[tuple[int, int]]) -> dict[int, str]:
    instructions = {}
    for start, size in functions:
        limits = [f"--start-address={start}", f"--stop-address={start + size}"]
        listing = output_of(["llvm-objdump-19", "-d", "--no-show-raw-insn", *limits, binary])
        for address, text in re.findall(r"^ *(\w+): +\t([^/\n]*)", listing, re.MULTILINE):
            # Targets mean nothing to llvm-mca, and it would guess 100 cycles for a call.
            text = re.sub(r"0x\w+ <.*", ".", text)
            instructions[int(address, 16)] = re.sub(r"^bl\t", "b\t", text)
    return instructions


def emulate(command: list[str], board: Board, **logging: str) -> str:
    """QEMU's log."""
    with tempfile.NamedTemporaryFile("r") as log:
        settings = {"QEMU_CPU": board.core, "QEMU_LOG_FILENAME": log.name, **logging}
        subprocess.run(command, env=os.environ | settings, stdout=subprocess.DEVNULL, check=True)
        return log.read()


def count_blocks(
    gaitd: list[str], board: Board, functions: list[tuple[int, int]]
) -> Counter[range]:
    """How often the instructions at each range of addresses run in one frame."""
    start = emulate([*gaitd, "--version"], board, QEMU_LOG="page")
    base = int(re.findall(r"start_code +(\w+)", start)[0], 16)
    log = emulate(
        [*gaitd, "bench", "pose", "--runs=1"],
        board,
        QEMU_LOG="in_asm,exec,nochain",
        QEMU_DFILTER=",".join(f"{base + start:#x}+{size:#x}" for start, size in functions),
    )
    blocks = {}
    for listing in re.findall(r"^IN:.*\n((?:0x.*\n)+)", log, re.MULTILINE):
        first = int(listing.split(":")[0], 16) - base
        blocks[first] = range(first, first + 4 * listing.count("\n"), 4)
    runs = Counter(re.findall(r"^Trace [^/]*/(\w+)/", log, re.MULTILINE))
    return Counter({blocks[int(address, 16) - base]: count for address, count in runs.items()})


def cycles_of(listings: list[str], board: Board) -> list[float]:
    """For one pass through each listing, when it is repeated."""
    regions = "".join(f"# LLVM-MCA-BEGIN\n{listing}\n# LLVM-MCA-END\n" for listing in listings)
    options = ["-mtriple=aarch64", f"-mcpu={board.model}", f"-iterations={ITERATIONS}"]
    report = output_of(["llvm-mca-19", *options, "-all-views=false", "-summary-view"], regions)
    return [int(total) / ITERATIONS for total in re.findall(r"Total Cycles: +(\d+)", report)]


def main() -> None:
    gaitd = sys.argv[1:]
    if not gaitd or gaitd[0].startswith("-"):
        sys.exit(__doc__)
    functions = kernel_functions(gaitd[-1])
    instructions = disassemble(gaitd[-1], functions)
    for board in BOARDS:
        runs = count_blocks(gaitd, board, functions)
        executed = {block: count * len(block) for block, count in runs.items()}
        total = sum(executed.values())
        hot = [block for block in runs if executed[block] >= LEAST_SHARE * total]
        prices = cycles_of(["\n".join(instructions[at] for at in block) for block in hot], board)
        cycles = sum(price * runs[block] for price, block in zip(prices, hot, strict=True))
        cycles *= total / sum(executed[block] for block in hot)
        print(
            f"{board.name} ({board.core}, {board.gigahertz} GHz), estimated: "
            f"{total / 1e6:.1f} M instructions, {cycles / 1e6:.1f} M cycles, "
            f"{cycles / board.gigahertz / 1e6:.1f} ms a frame on one core"
        )


if __name__ == "__main__":
    main()
