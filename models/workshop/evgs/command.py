"""Train ChildGait-Video and evaluate it; with --unseen and --healthy, gate and export it."""

import argparse
from pathlib import Path

from workshop import InputError
from workshop.data import Dataset, keep_apart
from workshop.evgs.answers import ask, gate, summary
from workshop.evgs.task import Settings, quantised, train
from workshop.export import add_reference_argument, export, write_reference
from workshop.markdown import publish, table

NETWORK = "evgs"
# One subject in this many is held out, as in the paper's split of 6 to 1.
FOLDS = 7


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="+", type=Path, help="folders from `gaitd dataset OUT evgs` to train on")
    add("--out", type=Path, required=True, help="a folder for checkpoints, model and results")
    add("--calibration", nargs="+", type=Path, help="default: a seventh of the training subjects")
    add("--unseen", nargs="+", type=Path, help="children on whom it must beat the commoner answer")
    add("--healthy", nargs="+", type=Path, help="walkers on whom its false alarms are counted")
    add("--no-pruning", action="store_true", help="keep every patch, for the paper's ablation")
    add("--videomae", type=Path, metavar="FILE.pth", help="pretrained weights to start from")
    add("--epochs", type=int, default=10, help="default: 10")
    add("--seed", type=int, default=0)
    add_reference_argument(parser)


def run(args: argparse.Namespace) -> None:
    if bool(args.unseen) != bool(args.healthy):
        raise InputError("the gate needs both --unseen and --healthy; give both, or neither")
    data = Dataset.load(args.data, NETWORK)
    if args.calibration:
        held = Dataset.load(args.calibration, NETWORK, data)
    else:
        data, held = data.folds(FOLDS, args.seed)[0]
    tests = {
        name: Dataset.load(folders, NETWORK, data)
        for name, folders in (("--unseen", args.unseen), ("--healthy", args.healthy))
        if folders
    }
    keep_apart({"the training data": data, "--calibration": held}, tests)

    settings = Settings(not args.no_pruning, args.videomae, args.epochs, args.seed)
    model = train(data, settings, args.out)
    int8 = quantised(model, data) if tests else model
    calibration = ask(int8, held)
    weights = {key: legs.weights() for key, legs in calibration.items()}
    sections = ["## Calibration subjects", summary(weights, calibration)]
    if tests:
        unseen, healthy = (ask(int8, test) for test in tests.values())
        answers = list(gate(weights, unseen, healthy))
        export(int8, data, 1, {"answers": answers}, args.out / "evgs.onnx")
        if args.reference:
            write_reference(model, int8, tests["--unseen"], args.out / "reference")
        columns = ["item", "sight", "lead", "healthy_legs", "false_alarms", "allowed", "open"]
        rows = [
            [
                f"{it[name]:.2f}" if isinstance(it[name], float) else f"{it[name]}"
                for name in columns
            ]
            for it in answers
        ]
        sections += ["## Gate", table(columns, rows), "## Unseen", summary(weights, unseen)]
    publish(sections, args.out / "results.md")
