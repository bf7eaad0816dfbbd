"""What GaitSTAR is trained to do, and how."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.nn import functional

from workshop import InputError
from workshop.data import Dataset, Inputs, Walk, stack
from workshop.signature.network import LENGTH, GaitStar
from workshop.training import DEVICE, Recipe, fit, predict

SAMPLE_CLIPS = 1024
PAIRS_A_BATCH = 96
TEMPERATURE = 0.03
# How much the differences among one walk's clips count as a person's own variation.
WITHIN_WALK = 0.2


@dataclass(frozen=True)
class Settings:
    epochs: int
    noise: float
    shrinkage: float
    freedom: float
    seed: int
    without: tuple[str, ...] = ()


def train(data: Dataset, settings: Settings, folder: Path) -> GaitStar:
    """Keeps its checkpoint in `folder`, and goes on from it."""
    walks_of = defaultdict(list)
    for walk in data.where(lambda walk: walk.clips > 0).walks:
        walks_of[walk.labels["subject"]].append(walk)
    walks_of_many = {subject: walks for subject, walks in walks_of.items() if len(walks) > 1}
    if len(walks_of_many) < 2:
        raise InputError("training needs at least two people with two walks each")
    data = Dataset(data.header, [walk for walks in walks_of_many.values() for walk in walks])

    folder.mkdir(parents=True, exist_ok=True)
    torch.manual_seed(settings.seed)
    clips = data.clips()
    sample = stack(clips[:: 1 + len(clips) // SAMPLE_CLIPS], DEVICE)
    pictures, pose = sample["pictures"], sample.get("pose")
    model = GaitStar(pictures, pose, settings.noise, settings.freedom, settings.without)
    model.to(DEVICE).eval()
    seen = [
        [model.scaled_statistics(**_whole(walk)).double() for walk in walks]
        for walks in walks_of_many.values()
    ]
    model.common.weight.copy_(common_projection(seen, settings.shrinkage))
    recipe = Recipe(settings.epochs, settings.seed, PAIRS_A_BATCH)
    name = "-".join(["signature", *(f"no-{part}" for part in settings.without)])
    if settings.epochs:
        fit(model, _Loss(model, walks_of_many), data, recipe, folder / f"{name}.pt")
    return model


def signatures(model: GaitStar, data: Dataset) -> Tensor:
    """Rounded as the unit rounds them, and of length 1; zeros for a walk without a clip."""
    means = predict(model, data)[0]
    levels = (127 * functional.normalize(means, torch.inf)).round()
    return functional.normalize(levels)


def common_projection(people: Sequence[Sequence[Tensor]], shrinkage: float) -> Tensor:
    """Discriminant common vectors. Each person has walks, and each walk a row for each clip.

    The paper keeps the null space of the scatter within people. With more walks than features
    there is none, so each direction is instead divided by how far people vary along it.
    """
    means = [torch.stack([walk.mean(0) for walk in walks]) for walks in people]
    in_walks = torch.cat([walk - walk.mean(0) for walks in people for walk in walks])
    within = torch.cat([walks - walks.mean(0) for walks in means]).T.cov()
    within += WITHIN_WALK * in_walks.T.cov()
    within += torch.diag(shrinkage * within.diag() + 0.01)
    spreads, directions = torch.linalg.eigh(within)
    whitening = directions / spreads.sqrt()
    common = torch.stack([walks.mean(0) for walks in means]) @ whitening
    ratios, directions = torch.linalg.eigh(common.T.cov())
    # A direction counts as far as it is the person and not the occasion.
    trust = (ratios.clamp(min=0) / (1 + ratios)).sqrt()
    spread = (ratios * trust**2).sum().div(LENGTH).sqrt()
    projection: Tensor = (whitening @ directions * trust)[:, -LENGTH:].T / spread
    return projection


def _whole(walk: Walk) -> Inputs:
    return stack([(walk, clip) for clip in range(walk.clips)], DEVICE)


@dataclass
class _Loss:
    """Cross-entropy over the people in the batch: each clip must find its partner walk."""

    model: GaitStar
    walks_of: dict[str, list[Walk]]

    def _partner(self, walk: Walk) -> tuple[Walk, int]:
        others = [it for it in self.walks_of[walk.labels["subject"]] if it is not walk]
        other = others[int(torch.randint(len(others), ()))]
        return other, int(torch.randint(other.clips, ()))

    def __call__(self, inputs: Inputs, walks: Sequence[Walk]) -> Tensor:
        partners = stack([self._partner(walk) for walk in walks], DEVICE)
        vectors = torch.cat([self.model(**inputs)[0], self.model(**partners)[0]])
        subjects = [walk.labels["subject"] for walk in walks]
        people = torch.tensor([subjects.index(it) for it in subjects] * 2, device=DEVICE)
        partner = torch.arange(len(vectors), device=DEVICE).roll(len(walks))
        with torch.autocast(DEVICE.type, enabled=False):
            units = functional.normalize(vectors.float())
            is_rival = people[:, None] != people
            counts = is_rival | functional.one_hot(partner).bool()
            scores = (units @ units.T / TEMPERATURE).masked_fill(~counts, -torch.inf)
            return functional.cross_entropy(scores, partner)
