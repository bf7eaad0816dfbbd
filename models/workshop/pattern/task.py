"""What STAG-Net is trained to do, and how."""

import copy
import pickle
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from torch import Tensor, nn
from torch.nn import functional

from workshop import InputError
from workshop.data import Dataset, Inputs, Walk, stack
from workshop.int8 import Int8Lstm
from workshop.pattern.coordination import Coordination
from workshop.pattern.network import Encoder, FrozenBackbone, SkeletonStream, SmallCnn, StagNet
from workshop.training import DEVICE, Recipe, fit, predict

SEVERITIES = ["light", "severe"]
SIDES = ["left", "right", "both"]
UNKNOWN = -100
SAMPLE_CLIPS = 512
# The linear reading helps with 8 people, and does harm with 45,000; between, this is a guess.
FEW_SUBJECTS = 500


@dataclass(frozen=True)
class Settings:
    classes: list[str]
    temporal: str
    hidden: int
    depth: bool
    paper: str | None
    epochs: int
    warm_up: int
    seed: int
    noise: float
    start_from: Path | None = None


def codes(walks: Sequence[Walk], key: str, choices: list[str]) -> Tensor:
    values = (walk.labels[key] for walk in walks)
    return torch.tensor([choices.index(it) if it in choices else UNKNOWN for it in values])


def train(data: Dataset, settings: Settings, folder: Path) -> StagNet:
    """Keeps its checkpoints in `folder`, and goes on from them."""
    model = _train_network(data, settings, folder)
    if (stream := model.encoder.skeleton) and len(data.subjects()) < FEW_SUBJECTS:
        clips = data.clips()
        batches = (
            stream.standardised(stack(clips[at : at + SAMPLE_CLIPS], DEVICE)["skeleton"])
            for at in range(0, len(clips), SAMPLE_CLIPS)
        )
        truth = codes([walk for walk, _ in clips], "label", settings.classes)
        model.coordination = Coordination(len(stream.gain), len(settings.classes)).to(DEVICE)
        model.coordination.fit(batches, truth.to(DEVICE))
    return model


def _train_network(data: Dataset, settings: Settings, folder: Path) -> StagNet:
    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(settings.seed)
    encoder, classes = _encoder(data, settings), len(settings.classes)
    model = StagNet(encoder, classes, settings.temporal, settings.hidden)
    checkpoint = folder / f"{settings.temporal}-{settings.hidden}.pt"
    if settings.start_from:
        try:
            model.load_state_dict(torch.load(settings.start_from, DEVICE)["best"])
        except (RuntimeError, KeyError, pickle.UnpicklingError):
            raise InputError(
                f"{settings.start_from} is not a checkpoint of such a model; "
                "give the same options and classes as its run had"
            ) from None
        recipe = Recipe(settings.epochs, settings.seed, learning_rate=5e-4)
        fit(model, _Loss(model, settings.classes), data, recipe, checkpoint)
        return model
    if settings.paper:
        recipe = Recipe(settings.epochs, settings.seed, 16, 1e-4, 1e-3, patience=10)
        data, held = data.folds(5, settings.seed)[0]
        truth = codes(held.walks, "label", settings.classes)

        def accuracy() -> float:
            return (predict(model, held)[0].argmax(1) == truth).float().mean().item()

        fit(model, _Loss(model, settings.classes), data, recipe, checkpoint, accuracy)
        return model
    # The encoder learns most of what it needs under a small LSTM, at a fifth of the cost.
    small, recipe = (
        StagNet(encoder, classes, "attention", 48, 1),
        Recipe(settings.warm_up, settings.seed),
    )
    fit(
        small,
        _Loss(small, settings.classes),
        data,
        replace(recipe, learning_rate=3e-3),
        folder / "warm-up.pt",
    )
    recipe = Recipe(settings.epochs, settings.seed + 1, learning_rate=1e-3)
    fit(model, _Loss(model, settings.classes), data, recipe, checkpoint)
    return model


@torch.no_grad()
def quantised(model: StagNet, data: Dataset) -> StagNet:
    """With the LSTM, which is nearly all of the small model's weights and work, in int8."""
    clips = _sample(data)[:64]
    features = (
        model.encoder(it["silhouettes"], it.get("skeleton"))
        for it in (stack([clip], DEVICE) for clip in clips)
    )
    reach = max(1.0, *(it.abs().max().item() for it in features))
    result = copy.deepcopy(model)
    assert isinstance(model.lstm, nn.LSTM)
    result.lstm = Int8Lstm(model.lstm, reach)
    return result


def _sample(data: Dataset) -> list[tuple[Walk, int]]:
    clips = data.clips()
    return clips[:: 1 + len(clips) // SAMPLE_CLIPS]


def _encoder(data: Dataset, settings: Settings) -> Encoder:
    if settings.paper:
        return Encoder(FrozenBackbone(settings.paper), None)
    skeleton = stack(_sample(data), torch.device("cpu")).get("skeleton")
    stream = None if skeleton is None else SkeletonStream(skeleton, settings.depth, settings.noise)
    return Encoder(SmallCnn(data.header["format"]["side_px"]), stream)


@dataclass
class _Loss:
    model: StagNet
    classes: list[str]

    def __call__(self, inputs: Inputs, walks: Sequence[Walk]) -> Tensor:
        if "skeleton" not in inputs:
            # Strides are all turned to face one way; sequences are not.
            pictures = inputs["silhouettes"]
            flipped = torch.rand_like(pictures[:, :1, :1, :1]) < 0.5
            inputs = {"silhouettes": torch.where(flipped, pictures.flip(-1), pictures)}
        scores = self.model(**inputs)

        def error(scores: Tensor, key: str, choices: list[str]) -> Tensor:
            truth = codes(walks, key, choices).to(DEVICE)
            return functional.cross_entropy(
                scores, truth, reduction="none", label_smoothing=0.003
            ).mean()

        return (
            error(scores.classes, "label", self.classes)
            + 0.3 * error(scores.severity, "severity", SEVERITIES)
            + 0.5 * error(scores.side, "side", SIDES)
        )
