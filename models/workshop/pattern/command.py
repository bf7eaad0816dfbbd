"""Train STAG-Net, calibrate, quantise, evaluate and export it; or cross-validate it."""

import argparse
from pathlib import Path

import torch

from workshop import InputError
from workshop.calibration import fit_temperature
from workshop.data import Dataset, keep_apart
from workshop.export import add_reference_argument, export, write_reference
from workshop.markdown import publish
from workshop.pattern.network import BACKBONES, TEMPORAL
from workshop.pattern.results import ALARM_FROM, NORMAL_FROM, Results
from workshop.pattern.task import Settings, codes, quantised, train
from workshop.training import predict

NETWORK = "pattern"
UNIT_CLASSES = ["normal", "diplegic", "hemiplegic", "neuropathic", "parkinsonian", "other"]
VIEWS = ["side", "oblique", "front", "back"]
# From the front and from behind, there is too little real video to show that naming is safe.
USUAL_VIEWS = {"side", "oblique"}
# Fewer say nothing of how sure the network may be.
FEWEST_CALIBRATION_WALKS = 10
# The unit reads this many strides of a walk at once.
STRIDES = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="+", type=Path, help="folders from `gaitd dataset` to train on")
    add("--out", type=Path, required=True, help="a folder for checkpoints, model and results")
    add("--calibration", nargs="+", type=Path, help="default: a fifth of the training subjects")
    add("--test", nargs="+", type=Path, default=[], help="folders to report on, each apart")
    add(
        "--folds",
        type=int,
        choices=range(2, 25),
        metavar="N",
        help="only cross-validate, by subject",
    )
    add(
        "--views",
        nargs="+",
        choices=VIEWS,
        help="those the unit may judge; default: side and oblique, if trained on",
    )
    add(
        "--allow-incomplete",
        action="store_true",
        help="export although classes or calibration walks are lacking, and wrong names are likely",
    )
    add("--temporal", choices=TEMPORAL, default=TEMPORAL[0], help="the paper's ablation")
    add("--paper", choices=BACKBONES, help="the paper's frozen backbone and its training settings")
    add(
        "--hidden",
        type=int,
        default=256,
        choices=range(16, 513, 16),
        metavar="N",
        help="default: 256",
    )
    add(
        "--depth",
        action="store_true",
        help="use the skeleton's depth; only for recorded 3-D joints",
    )
    add("--epochs", type=int, help="default: 4, or at most 100 with --paper")
    add(
        "--warm-up",
        type=int,
        default=8,
        metavar="EPOCHS",
        help="with a small LSTM first; default: 8",
    )
    add("--start-from", type=Path, metavar="CHECKPOINT", help="go on from an earlier run's weights")
    add(
        "--noise",
        type=float,
        default=0.15,
        metavar="SD",
        help="added to the skeleton in training; try 0.8 with few subjects",
    )
    add("--seed", type=int, default=0)
    add_reference_argument(parser)


def run(args: argparse.Namespace) -> None:
    data = Dataset.load(args.data, NETWORK)
    classes = sorted({walk.labels["label"] for walk in data.walks})
    if len(classes) < 2:
        raise InputError(f"every walk is labelled {classes[0]}; give at least two classes")
    epochs = args.epochs or (100 if args.paper else 4)
    settings = Settings(
        classes,
        args.temporal,
        args.hidden,
        args.depth,
        args.paper,
        epochs,
        args.warm_up,
        args.seed,
        args.noise,
        args.start_from,
    )
    task = _cross_validate if args.folds else _make
    publish(task(data, settings, args), args.out / f"results-{args.temporal}.md")


def _cross_validate(data: Dataset, settings: Settings, args: argparse.Namespace) -> list[str]:
    folds, bare_folds = [], []
    for number, (rest, held) in enumerate(data.folds(args.folds, args.seed), 1):
        model = train(rest, settings, args.out / f"fold-{number}")
        folds.append(Results(held.walks, predict(model, held), settings.classes))
        if model.coordination:
            model.coordination = None
            bare_folds.append(Results(held.walks, predict(model, held), settings.classes))
    whole = _joined(folds)
    lines = [whole.confusion(), f"Folds: {', '.join(fold.accuracy() for fold in folds)}."]
    if bare_folds:
        lines.append(f"Without the linear reading: {_joined(bare_folds).accuracy()}.")
    return [*lines, f"Accuracy by subject: {whole.accuracy()}"]


def _joined(folds: list[Results]) -> Results:
    outputs = [torch.cat(parts) for parts in zip(*(fold.outputs for fold in folds), strict=True)]
    return Results([walk for fold in folds for walk in fold.walks], outputs, folds[0].classes)


def _make(data: Dataset, settings: Settings, args: argparse.Namespace) -> list[str]:
    if strangers := set(settings.classes) - set(UNIT_CLASSES):
        raise InputError(
            f"the unit cannot report {sorted(strangers)}; "
            f"label walks with {UNIT_CLASSES}, or use --folds"
        )
    if args.calibration:
        held = Dataset.load(args.calibration, NETWORK, data)
    else:
        data, held = data.folds(5, args.seed)[0]
    tests = {str(it): Dataset.load([it], NETWORK, data) for it in args.test}
    keep_apart({"the training data": data, "calibration": held}, tests)
    known = held.where(lambda walk: walk.clips > 0 and walk.labels["label"] in settings.classes)
    if not args.allow_incomplete:
        _check_complete(data, known)
    given = {key: {walk.labels[key] for walk in data.walks} for key in ("view", "severity", "side")}
    views = args.views or sorted(given["view"] & USUAL_VIEWS)
    if not views:
        raise InputError("no walk is seen from the side; name the views to judge with --views")

    model = train(data, settings, args.out)
    int8 = quantised(model, data)
    temperature = fit_temperature(
        predict(int8, known)[0], codes(known.walks, "label", settings.classes)
    )
    has_strides = data.header["format"]["sampling"] == "strides"
    card = {
        "classes": settings.classes,
        "temperature": temperature,
        "normal_from": NORMAL_FROM,
        "alarm_from": ALARM_FROM,
        "views": views,
        "knows_severity": given["severity"] >= {"light", "severe"},
        "knows_side": given["side"] >= {"left", "right"} and not args.paper,
    }
    export(int8, data, STRIDES if has_strides else 1, card, args.out / "pattern.onnx")
    if args.reference:
        write_reference(model, int8, known, args.out / "reference")

    sections = [f"Temperature {temperature:.2f}. The unit judges these views: {', '.join(views)}."]
    for name, test in ({"calibration": held} | tests).items():
        floats, levels = (
            Results(test.walks, predict(it, test), settings.classes, temperature)
            for it in (model, int8)
        )
        accuracy = f"Accuracy {levels.accuracy()} in int8, {floats.accuracy()} in float32."
        sections += [
            f"## {name}",
            f"{accuracy} {levels.details()}",
            levels.confusion(),
            levels.by_view(),
        ]
    return sections


def _check_complete(data: Dataset, calibration: Dataset) -> None:
    """A network calls a gait that it was never shown by the nearest name, and is sure of it."""
    remedy = (
        "add a folder from `gaitd dataset OUT simulated --walks 10000`, or give --allow-incomplete"
    )
    shown = {walk.labels["label"] for walk in data.walks if walk.clips}
    if missing := [name for name in UNIT_CLASSES if name not in shown]:
        raise InputError(
            f"no walk to train on is labelled {', '.join(missing)}, "
            f"so such gaits would get a wrong name; {remedy}"
        )
    kinds = {walk.labels["label"] == "normal" for walk in calibration.walks}
    if len(calibration.walks) < FEWEST_CALIBRATION_WALKS or len(kinds) < 2:
        raise InputError(
            f"calibration needs {FEWEST_CALIBRATION_WALKS} walks, normal ones and others, and has "
            f"{len(calibration.walks)}; name more with --calibration, or give --allow-incomplete"
        )
