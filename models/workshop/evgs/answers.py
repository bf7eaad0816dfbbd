"""From a walk's clips to an answer for each leg, and which answers the unit may give.

A dataset has two lines in a row for each walk, one for each leg's landings.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from statistics import fmean
from typing import Any

import torch
from torch import Tensor, nn

from workshop.data import Dataset
from workshop.evgs.network import ITEMS
from workshop.markdown import table
from workshop.training import predict

# An item, and how its leg is seen: `near`, `far` or `along`.
Question = tuple[str, str]
# With fewer, no false alarm says too little.
FEWEST_HEALTHY_LEGS = 10
# In standard errors. With one, two lucky legs let an answer through that is always "typical".
LEAST_LEAD = 2
# Where the network alone answers, however often the other items' measurements alarm.
MOST_FALSE_ALARMS = 0.2


@dataclass(frozen=True)
class Legs:
    """The legs of which one question can be asked."""

    # The mean odds from the clips in which the leg lands, from the other leg's, and a one.
    evidence: Tensor
    atypical: Tensor
    # NaN where gaitd measured nothing.
    measured_atypical: Tensor

    def weights(self) -> Tensor:
        """A logistic fit, which also undoes the training's balance of the classes."""
        weights = torch.zeros(3)
        for _ in range(12):
            chance = (self.evidence @ weights).sigmoid()
            slope = self.evidence.T @ (chance - self.atypical.float()) + weights
            bend = self.evidence.T * (chance * (1 - chance)) @ self.evidence + torch.eye(3)
            weights -= torch.linalg.solve(bend, slope)
        return weights

    def alarms(self, weights: Tensor) -> Tensor:
        return self.evidence @ weights > 0

    def figures(self, weights: Tensor) -> dict[str, float]:
        alarms, atypical = self.alarms(weights), self.atypical
        commoner = atypical == (atypical.float().mean() > 0.5)
        right = alarms == atypical
        wins, losses = int((right & ~commoner).sum()), int((commoner & ~right).sum())
        return {
            "legs": len(atypical),
            "accuracy": float(right.float().mean()),
            "f1": float(2 * (alarms & atypical).sum() / (alarms.sum() + atypical.sum() + 1e-9)),
            "baseline": float(commoner.float().mean()),
            # How far it is ahead of the commoner answer, in standard errors.
            "lead": (wins - losses) / max(wins + losses, 1) ** 0.5,
        }


def ask(model: nn.Module, data: Dataset) -> dict[Question, Legs]:
    (odds,) = predict(model, data)
    rows: dict[Question, list[list[float]]] = {}
    for line, walk in enumerate(data.walks):
        for head, (name, item) in enumerate(walk.labels["items"].items()):
            if item and item["scores"][0] is not None:
                evidence = [float(odds[line, head]), float(odds[line ^ 1, ITEMS + head]), 1.0]
                measured = torch.nan if item["measured"] is None else item["measured"] > 0
                row = [*evidence, item["scores"][0], measured]
                rows.setdefault((name, walk.labels["label"]), []).append(row)
    order = list(data.walks[0].labels["items"])
    tables = {
        key: torch.tensor(rows[key])
        for key in sorted(rows, key=lambda it: (order.index(it[0]), it))
    }
    return {key: Legs(it[:, :3], it[:, 3] > 0, it[:, 4]) for key, it in tables.items()}


def gate(
    weights: dict[Question, Tensor], unseen: dict[Question, Legs], healthy: dict[Question, Legs]
) -> Iterator[dict[str, Any]]:
    """Open where the network beats the commoner answer on unseen children by more than chance
    would, and alarms no more often on healthy walkers than the measurement of that item does.

    An item that is not measured is held to the rate of all that are, up to a limit.
    """
    overall = torch.cat([legs.measured_atypical for legs in healthy.values()]).nanmean()
    overall = overall.clamp(max=MOST_FALSE_ALARMS)
    for key in (key for key in weights if key in unseen and key in healthy):
        figures, measured = unseen[key].figures(weights[key]), healthy[key].measured_atypical
        is_measured = (~measured.isnan()).sum() >= FEWEST_HEALTHY_LEGS
        allowed = float((measured.nanmean() if is_measured else overall).nan_to_num())
        alarms = float(healthy[key].alarms(weights[key]).float().mean())
        yield {
            "item": key[0],
            "sight": key[1],
            "weights": weights[key].tolist(),
            "open": figures["lead"] > LEAST_LEAD
            and len(measured) >= FEWEST_HEALTHY_LEGS
            and alarms <= allowed,
            **figures,
            "healthy_legs": len(measured),
            "false_alarms": alarms,
            "allowed": allowed,
        }


def summary(weights: dict[Question, Tensor], test: dict[Question, Legs]) -> str:
    """A table, and the mean over the items of each one's best sight."""
    figures = {key: legs.figures(weights[key]) for key, legs in test.items() if key in weights}
    columns = ["accuracy", "f1", "baseline"]
    rows = [
        [*key, f"{it['legs']}", *(f"{it[name]:.3f}" for name in columns)]
        for key, it in figures.items()
    ]
    best = [it for (_, sight), it in figures.items() if sight != "far"] or list(figures.values())
    means = ", ".join(f"{name} {fmean(it[name] for it in best):.3f}" for name in columns)
    return f"{table(['item', 'sight', 'legs', *columns], rows)}\n\nWithout the far leg: {means}."
