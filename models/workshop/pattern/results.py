"""How a model did on a dataset, walk by walk, as Markdown."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from workshop.calibration import calibration_error
from workshop.data import Walk
from workshop.markdown import table
from workshop.pattern.task import SEVERITIES, SIDES, UNKNOWN, codes

# The unit names a pattern only at these probabilities. A false alarm costs most, so it needs more.
NORMAL_FROM = 0.75
ALARM_FROM = 0.9
WITHHELD = "withheld"
NOT_SEEN = "not seen"


@dataclass(frozen=True)
class Results:
    walks: Sequence[Walk]
    outputs: Sequence[Tensor]  # in the order of `Scores`
    classes: list[str]
    temperature: float = 1.0

    def choices(self) -> list[str]:
        best = self.outputs[0].argmax(1).tolist()
        return [
            self.classes[it] if walk.clips else NOT_SEEN
            for walk, it in zip(self.walks, best, strict=True)
        ]

    def answers(self) -> list[str]:
        """What the unit would say, in any view that it judges."""
        confidences = (self.outputs[0] / self.temperature).softmax(1).amax(1).tolist()
        return [
            WITHHELD
            if choice in ("other", NOT_SEEN)
            or confidence < (NORMAL_FROM if choice == "normal" else ALARM_FROM)
            else choice
            for choice, confidence in zip(self.choices(), confidences, strict=True)
        ]

    def labels(self) -> list[str]:
        return [walk.labels["label"] for walk in self.walks]

    def accuracy(self) -> str:
        return _share(a == b for a, b in zip(self.labels(), self.choices(), strict=True))

    def accuracy_of_five(self) -> str:
        """The paper's measure: on the five patterns, with "other" not to be chosen."""
        barred = torch.tensor([name == "other" for name in self.classes])
        forced = replace(self, outputs=[self.outputs[0].masked_fill(barred, -torch.inf)])
        return _share(
            a == b for a, b in zip(self.labels(), forced.choices(), strict=True) if a != "other"
        )

    def confusion(self) -> str:
        """Of the likeliest class, with each class's precision, recall and F1."""
        labels, choices = self.labels(), self.choices()
        counts = Counter(zip(labels, choices, strict=True))
        columns = self.classes + [NOT_SEEN] * (NOT_SEEN in choices)
        rows = []
        for label in sorted(set(labels)):
            hits, true, said = counts[label, label], labels.count(label), choices.count(label)
            shares = (hits / max(said, 1), hits / true, 2 * hits / (true + said))
            rows.append(
                [label, *(counts[label, it] for it in columns), *(f"{it:.2f}" for it in shares)]
            )
        return table(["true", *columns, "precision", "recall", "F1"], rows)

    def by_view(self) -> str:
        views = [walk.labels["view"] for walk in self.walks]
        answered = list(zip(views, self.labels(), self.answers(), strict=True))
        rows = []
        for view in [*sorted(set(views)), "all"]:
            pairs = [(label, answer) for own, label, answer in answered if view in (own, "all")]
            rows.append(
                [
                    view,
                    _share(answer != WITHHELD for label, answer in pairs if label != "other"),
                    _share(answer == label for label, answer in pairs if answer != WITHHELD),
                    _share(
                        answer not in (label, WITHHELD)
                        for label, answer in pairs
                        if label == "normal"
                    ),
                    _share(answer == "normal" for label, answer in pairs if label != "normal"),
                    _share(answer == WITHHELD for label, answer in pairs if label == "other"),
                ]
            )
        header = ["view", "five patterns named", "names right", "false alarms on healthy"]
        return table([*header, "abnormal called normal", "other gaits withheld"], rows)

    def details(self) -> str:
        truth = codes(self.walks, "label", self.classes)
        seen = torch.tensor([walk.clips > 0 for walk in self.walks])
        probabilities = (self.outputs[0] / self.temperature).softmax(1)
        parts = [
            f"Among the five alone {self.accuracy_of_five()}.",
            f"Calibration error {calibration_error(probabilities[seen], truth[seen]):.3f}.",
        ]
        for key, choices, scores in zip(
            ("severity", "side"), (SEVERITIES, SIDES), self.outputs[1:3], strict=True
        ):
            truth = codes(self.walks, key, choices)
            if hits := (scores.argmax(1) == truth)[seen & (truth != UNKNOWN)].tolist():
                parts.append(f"Right {key} {_share(hits)}.")
        return " ".join(parts)


def _share(outcomes: Iterable[bool]) -> str:
    hits = list(outcomes)
    return f"{sum(hits) / len(hits):.1%} ({sum(hits)}/{len(hits)})" if hits else ""
