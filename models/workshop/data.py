"""Reads the folders that `gaitd dataset` writes, and splits them by subject."""

import json
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from workshop import InputError

Inputs = dict[str, Tensor]


@dataclass(frozen=True)
class Walk:
    labels: dict[str, Any]
    inputs: dict[str, NDArray[Any]]  # each holds a row for each clip; there may be none

    @property
    def clips(self) -> int:
        return int(self.labels["clips"])


@dataclass(frozen=True)
class Dataset:
    header: dict[str, Any]
    walks: list[Walk]

    @classmethod
    def load(cls, folders: Sequence[Path], network: str, like: Self | None = None) -> Self:
        """Joins the folders, which must have been made alike."""
        parts = [_read(folder) for folder in folders]
        header = like.header if like else parts[0][0]
        for folder, (own, _) in zip(folders, parts, strict=True):
            if own["network"] != network:
                raise InputError(f"{folder} is for the {own['network']} network, not {network}")
            if own != header:
                raise InputError(
                    f"{folder} has the format {own['format']}, not {header['format']}; "
                    "make all the datasets with one gaitd and the same --size"
                )
        return cls(header, [walk for _, walks in parts for walk in walks])

    def where(self, keep: Callable[[Walk], bool]) -> "Dataset":
        return Dataset(self.header, [walk for walk in self.walks if keep(walk)])

    def subjects(self) -> set[str]:
        return {walk.labels["subject"] for walk in self.walks}

    def folds(self, count: int, seed: int) -> list[tuple["Dataset", "Dataset"]]:
        """For each fold, the walks of the other subjects and those of its own.

        Subjects with the same labels are dealt out evenly.
        """
        labels: dict[str, set[str]] = {}
        for walk in self.walks:
            labels.setdefault(walk.labels["subject"], set()).add(walk.labels["label"])
        subjects = sorted(labels)
        if len(subjects) < count:
            raise InputError(
                f"a split in {count} needs {count} subjects; there are {len(subjects)}"
            )
        random.Random(seed).shuffle(subjects)
        subjects.sort(key=lambda subject: sorted(labels[subject]))
        return [self.without(set(subjects[fold::count])) for fold in range(count)]

    def without(self, held: set[str]) -> tuple["Dataset", "Dataset"]:
        """The walks of the other subjects, and those of these."""
        return (
            self.where(lambda walk: walk.labels["subject"] not in held),
            self.where(lambda walk: walk.labels["subject"] in held),
        )

    def clips(self) -> list[tuple[Walk, int]]:
        return [(walk, clip) for walk in self.walks for clip in range(walk.clips)]


def keep_apart(fitted: dict[str, Dataset], tests: dict[str, Dataset]) -> None:
    """Nobody whom something is fitted on may be in another of the named sets."""
    for name, data in fitted.items():
        for other, walks in (fitted | tests).items():
            if other != name and (shared := data.subjects() & walks.subjects()):
                raise InputError(
                    f"subject {min(shared)} is in {name} and in {other}; keep them apart"
                )


def stack(clips: Sequence[tuple[Walk, int]], device: torch.device) -> Inputs:
    return {
        name: torch.from_numpy(np.stack([walk.inputs[name][clip] for walk, clip in clips]))
        .to(device)
        .float()
        for name in clips[0][0].inputs
    }


def _read(folder: Path) -> tuple[dict[str, Any], list[Walk]]:
    if not (folder / "dataset.json").is_file():
        raise InputError(f"{folder} is not a finished dataset; make it with `gaitd dataset`")
    header = json.loads((folder / "dataset.json").read_text(encoding="utf-8"))
    lines = [json.loads(line) for line in (folder / "walks.jsonl").read_bytes().splitlines()]
    ends = np.cumsum([line["clips"] for line in lines])
    arrays = {}
    for spec in header["inputs"]:
        path = folder / f"{spec['name']}.bin"
        try:
            arrays[spec["name"]] = np.memmap(path, spec["dtype"], "r").reshape(
                ends[-1], *spec["shape"]
            )
        except ValueError:
            raise InputError(f"{path} has the wrong size; copy or make it again") from None
    return header, [
        Walk(line, {name: array[end - line["clips"] : end] for name, array in arrays.items()})
        for line, end in zip(lines, ends, strict=True)
    ]
