"""Trains and quantises ChildGait-Video."""

import copy
import random
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from workshop.data import Dataset, Inputs, Walk, stack
from workshop.evgs.network import ChildGaitVideo, Size
from workshop.evgs.videomae import pretrained
from workshop.int8 import quantise_linear_layers
from workshop.training import DEVICE, Recipe, fit

SMOOTHING = 0.05
VALUE_WEIGHT = 3.0
# In standard deviations. A heel that never comes down has a value far beyond all others.
FURTHEST_VALUE = 3.0
RANGE_CLIPS = 64


@dataclass(frozen=True)
class Settings:
    prunes: bool
    videomae: Path | None
    epochs: int
    seed: int


def known(walks: Sequence[Walk], what: str) -> Tensor:
    """`scores` or `values`, for each walk and head; NaN where there is none."""
    rows = [
        [
            torch.nan if not item or item[what][leg] is None else item[what][leg]
            for leg in range(2)
            for item in walk.labels["items"].values()
        ]
        for walk in walks
    ]
    return torch.tensor(rows, dtype=torch.float32)


def train(data: Dataset, settings: Settings, out: Path) -> ChildGaitVideo:
    out.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(settings.seed)
    clips, optimiser = data.header["format"], None
    if settings.videomae:
        model = pretrained(settings.videomae, clips, settings.prunes)
        recipe = Recipe(settings.epochs, settings.seed, batch=8, learning_rate=1e-4)
    else:
        model = ChildGaitVideo(clips, Size(), settings.prunes).to(DEVICE)
        recipe = Recipe(settings.epochs, settings.seed, batch=64, weight_decay=0.1)
        # Muon gets further than AdamW in the few epochs that a processor allows. It moves only
        # matrices, so biases and norms stay as they start.
        for weight in model.parameters():
            weight.requires_grad_(weight.dim() == 2)
        optimiser = torch.optim.Muon(
            [weight for weight in model.parameters() if weight.requires_grad],
            weight_decay=recipe.weight_decay,
            adjust_lr_fn="match_rms_adamw",
        )
    targets = _Targets(data.walks)

    def loss(inputs: Inputs, walks: Sequence[Walk]) -> Tensor:
        features = model.features(**inputs)
        return targets.loss(model.head(features).float(), model.values(features).float(), walks)

    fit(model, loss, data, recipe, out / "evgs.pt", optimiser=optimiser)
    return model


class _Targets:
    def __init__(self, walks: Sequence[Walk]) -> None:
        self.rows = {id(walk): row for row, walk in enumerate(walks)}
        scores, values = (known(walks, what).to(DEVICE) for what in ("scores", "values"))
        atypical = scores.clamp(max=1)
        # Each head's two classes weigh the same in all.
        share = atypical.nanmean(0).clamp(0.05, 0.95)
        self.weights = (atypical / share + (1 - atypical) / (1 - share)).nan_to_num() / 2
        self.soft = atypical.nan_to_num() * (1 - 2 * SMOOTHING) + SMOOTHING
        low, middle, high = values.nanquantile(values.new_tensor([0.16, 0.5, 0.84]), 0)
        deviations = 2 * (values - middle) / (high - low + 1e-3)
        self.values = deviations.clamp(-FURTHEST_VALUE, FURTHEST_VALUE)

    def loss(self, odds: Tensor, values: Tensor, walks: Sequence[Walk]) -> Tensor:
        rows = [self.rows[id(walk)] for walk in walks]
        classes = functional.binary_cross_entropy_with_logits(
            odds, self.soft[rows], self.weights[rows]
        )
        true = self.values[rows]
        misses = functional.smooth_l1_loss(values, true.nan_to_num(), reduction="none", beta=0.3)
        return classes.add((misses * ~true.isnan()).mean(), alpha=VALUE_WEIGHT)


def quantised(model: ChildGaitVideo, data: Dataset) -> ChildGaitVideo:
    """With the encoder's dense layers in int8. The head reads one row, and stays as it is."""
    result, clips = copy.deepcopy(model), data.clips()
    # At random: simulated children's views take turns, so every nth clip may be of one view.
    examples = random.Random(0).sample(clips, min(len(clips), RANGE_CLIPS))
    names = [name for name, _ in result.named_modules() if name.startswith(("embed", "blocks"))]
    quantise_linear_layers(result, names, [stack([clip], DEVICE) for clip in examples])
    return result
