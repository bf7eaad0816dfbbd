"""Train GaitSTAR, set its threshold, quantise, evaluate and export it; or run an ablation."""

import argparse
from dataclasses import replace
from pathlib import Path

from torch import Tensor

from workshop import InputError
from workshop.data import Dataset, keep_apart
from workshop.export import add_reference_argument, export, write_reference
from workshop.int8 import with_int8_weights
from workshop.markdown import publish, table
from workshop.signature import protocols
from workshop.signature.network import PARTS
from workshop.signature.protocols import PROTOCOLS, Figures
from workshop.signature.task import Settings, signatures, train

NETWORK = "signature"
# The unit reads this many strides of a walk at once.
STRIDES = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", nargs="+", type=Path, help="folders from `gaitd dataset OUT signature`")
    add("--out", type=Path, required=True, help="a folder for checkpoints, model and results")
    add("--calibration", nargs="+", type=Path, help="set the threshold; the strictest counts")
    add("--test", nargs="+", type=Path, default=[], help="folders to report on, each apart")
    add(
        "--allow-incomplete",
        action="store_true",
        help="export although too few people set the threshold, and strangers are likely to match",
    )
    only = parser.add_mutually_exclusive_group().add_argument
    only("--protocol", choices=PROTOCOLS, help="only train and test, as is usual on that dataset")
    only("--first", type=int, metavar="N", help="only train on N people, and test on the others")
    add("--without", nargs="+", choices=PARTS, default=[], help="parts of the network to leave out")
    add("--ablation", action="store_true", help="also train without each of the paper's parts")
    add("--epochs", type=int, default=3, help="default: 3")
    add("--noise", type=float, default=0.4, metavar="SD", help="on features; default: 0.4")
    add("--shrinkage", type=float, default=0.15, help="of the scatter in people; default: 0.15")
    add(
        "--freedom",
        type=float,
        default=0.25,
        help="how far training moves the common vectors; default: 0.25; try 5 with real people",
    )
    add("--seed", type=int, default=0)
    add_reference_argument(parser)


def run(args: argparse.Namespace) -> None:
    data = Dataset.load(args.data, NETWORK)
    without = tuple(args.without)
    settings = Settings(args.epochs, args.noise, args.shrinkage, args.freedom, args.seed, without)
    data, tests = _split(data, args)
    tests |= {str(it): Dataset.load([it], NETWORK, data) for it in args.test}
    held = {str(it): Dataset.load([it], NETWORK, data) for it in args.calibration or []}
    makes_model = not (args.protocol or args.first)
    if makes_model and not held:
        data, held["calibration"] = data.folds(5, args.seed)[0]
    keep_apart({"the training data": data} | held, tests)
    tests = held | tests
    if makes_model:
        _check_threshold_is_sound(held, args.allow_incomplete)

    model = train(data, settings, args.out)
    int8 = with_int8_weights(model)
    models = {"GaitSTAR, int8": int8, "GaitSTAR": model}
    for part in PARTS[:3] if args.ablation else []:
        lesser = replace(settings, without=(*settings.without, part))
        models[f"without {part}"] = train(data, lesser, args.out)
    models["common vectors alone"] = train(data, replace(settings, epochs=0), args.out)

    sections, signed = [], {}
    protocol = PROTOCOLS[args.protocol] if args.protocol else protocols.each_walk
    for name, test in tests.items():
        rows = {row: signatures(it, test) for row, it in models.items()}
        signed[name] = rows["GaitSTAR, int8"]
        rows["gait energy images"] = protocols.energy_images(test.walks)
        sections += [
            f"## {name}: {len(test.walks)} walks of {len(test.subjects())} people",
            _shares({row: protocol(test.walks, it) for row, it in rows.items()}),
        ]
    if makes_model:
        scores = {it: protocols.enrolled_scores(tests[it].walks, signed[it]) for it in tests}
        match_from = max(protocols.threshold(scores[name][1]) for name in held)
        sections += [f"## Matches from {match_from:.3f}", _matches(scores, match_from)]
        export(int8, data, STRIDES, {"match_from": match_from}, args.out / "signature.onnx")
        if args.reference:
            known = next(iter(held.values())).where(lambda walk: walk.clips > 0)
            write_reference(
                model, int8, Dataset(known.header, known.walks[:1]), args.out / "reference"
            )
    publish(sections, args.out / "results.md")


def _check_threshold_is_sound(held: dict[str, Dataset], allow_incomplete: bool) -> None:
    pairs = max(protocols.stranger_pairs(it.walks) for it in held.values())
    if pairs < protocols.FEWEST_STRANGER_PAIRS and not allow_incomplete:
        raise InputError(
            f"the threshold would rest on {pairs} pairs of strangers, and needs "
            f"{protocols.FEWEST_STRANGER_PAIRS}: about 30 people with four walks each, from one "
            "view; name more with --calibration, or give --allow-incomplete"
        )


def _split(data: Dataset, args: argparse.Namespace) -> tuple[Dataset, dict[str, Dataset]]:
    """Into what is trained on, and the test that the data itself holds."""
    if args.protocol:
        if any("role" not in walk.labels for walk in data.walks):
            raise InputError(f"make the data with `gaitd dataset OUT signature {args.protocol}`")
        trained = data.where(lambda walk: walk.labels["role"] == "train").subjects()
    elif args.first:
        # By length first, so that 2 comes before 10.
        trained = set(sorted(data.subjects(), key=lambda name: (len(name), name))[: args.first])
    else:
        return data, {}
    if trained == data.subjects():
        raise InputError(f"all {len(trained)} people are trained on; none is left to test")
    training, test = data.without(data.subjects() - trained)
    return training, {args.protocol or "the others": test}


def _matches(scores: dict[str, tuple[Tensor, Tensor]], match_from: float) -> str:
    return _shares({name: protocols.matches(*it, match_from) for name, it in scores.items()})


def _shares(rows: dict[str, Figures]) -> str:
    lines = ([name, *(f"{value:.1%}" for value in row.values())] for name, row in rows.items())
    return table(["", *next(iter(rows.values()))], lines)
