"""How signatures are judged. Each function takes walks and their signatures, of length 1.

A walk without a clip has zeros for a signature. It is never found, and as a probe it is a miss.
"""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from workshop import InputError
from workshop.data import Walk

Figures = dict[str, float]
Protocol = Callable[[Sequence[Walk], Tensor], Figures]

# As on the hub: a patient is the mean of this many walks, and a ward enrols at most that many.
ENROLLED_WALKS = 3
WARD_PATIENTS = 30
# Half of the 1% that is promised, since few pairs of strangers decide the threshold.
FALSE_MATCHES = 0.005
ENROLMENTS_TRIED = 8
# One new pair in this many is more alike than all of them, which for a full ward is 1%.
FEWEST_STRANGER_PAIRS = 100 * WARD_PATIENTS


def _same(walks: Sequence[Walk], key: str) -> Tensor:
    codes = torch.from_numpy(np.unique([it.labels[key] for it in walks], return_inverse=True)[1])
    return codes[:, None] == codes


def _where(walks: Sequence[Walk], key: str, value: str) -> Tensor:
    return torch.tensor([walk.labels.get(key) == value for walk in walks])


def _ranked(walks: Sequence[Walk], signatures: Tensor, probes: Tensor, allowed: Tensor) -> Tensor:
    """For each probe, whether the nearest allowed walk is the same person's, then the next, ..."""
    is_signed = signatures.any(1)
    allowed = (allowed & is_signed & is_signed[:, None])[probes]
    order = (signatures[probes] @ signatures.T).masked_fill(~allowed, -2).argsort(1, True)
    return (_same(walks, "subject")[probes] & allowed).gather(1, order)


def _rank1(walks: Sequence[Walk], signatures: Tensor, probes: Tensor, allowed: Tensor) -> float:
    return _ranked(walks, signatures, probes, allowed)[:, 0].float().mean().item()


def each_walk(walks: Sequence[Walk], signatures: Tensor) -> Figures:
    """Each walk is a probe against all the others."""
    itself = torch.eye(len(walks), dtype=torch.bool)
    occasion = _same(walks, "subject") & _same(walks, "label")
    everyone = itself.any(1)
    return {
        "any other walk": _rank1(walks, signatures, everyone, ~itself),
        "other occasions": _rank1(walks, signatures, everyone, ~occasion),
    }


def _probes(walks: Sequence[Walk]) -> dict[str, Tensor]:
    is_probe = _where(walks, "role", "probe")
    if not is_probe.any():
        raise InputError("the dataset has no probes; it needs the protocol's test subjects")
    labels = sorted({walk.labels["label"] for walk in walks if walk.labels["role"] == "probe"})
    return {label: is_probe & _where(walks, "label", label) for label in labels}


def casia_b(walks: Sequence[Walk], signatures: Tensor) -> Figures:
    """Rank-1, averaged over all pairs of two different views."""
    gallery = _where(walks, "role", "gallery")
    views = [_where(walks, "view", it) for it in {walk.labels["view"] for walk in walks}]

    def across_views(probes: Tensor) -> float:
        pairs = [(probes & a, gallery & b) for a in views for b in views if a is not b]
        hits = [_rank1(walks, signatures, *it) for it in pairs if it[0].any() and it[1].any()]
        return float(np.mean(hits))

    return {label: across_views(probes) for label, probes in _probes(walks).items()}


def casia_c(walks: Sequence[Walk], signatures: Tensor) -> Figures:
    gallery = _where(walks, "role", "gallery")
    return {label: _rank1(walks, signatures, it, gallery) for label, it in _probes(walks).items()}


def gait3d(walks: Sequence[Walk], signatures: Tensor) -> Figures:
    (probes,) = _probes(walks).values()
    hits = _ranked(walks, signatures, probes, _where(walks, "role", "gallery"))
    ranks, count = torch.arange(1, len(walks) + 1), hits.sum(1)
    figures = {
        "rank-1": hits[:, 0],
        "rank-5": hits[:, :5].any(1),
        "mAP": (hits * hits.cumsum(1) / ranks).sum(1) / count.clamp(min=1),
        # The share of true matches among all walks down to the hardest one.
        "mINP": count / (hits * ranks).amax(1).clamp(min=1),
    }
    return {name: values.float().mean().item() for name, values in figures.items()}


PROTOCOLS: dict[str, Protocol] = {"casia-b": casia_b, "casia-c": casia_c, "gait3d": gait3d}


def enrolled_scores(walks: Sequence[Walk], signatures: Tensor) -> tuple[Tensor, Tensor]:
    """Similarities to enrolled people: of their own other walks, and of strangers' walks.

    Strangers are seen from the same view, as a unit would see them.
    """
    same, same_view, is_signed = _same(walks, "subject"), _same(walks, "view"), signatures.any(1)
    people = [it for it in (same & is_signed).unique(dim=0) if it.sum() > ENROLLED_WALKS]
    if len(people) < 2:
        raise InputError(f"the threshold needs two people with {ENROLLED_WALKS + 1} walks each")
    random = torch.Generator().manual_seed(0)
    own, strangers = [], []
    for is_theirs in people * ENROLMENTS_TRIED:
        theirs = is_theirs.nonzero()[:, 0]
        theirs = theirs[torch.randperm(len(theirs), generator=random)]
        scores = signatures @ functional.normalize(
            signatures[theirs[:ENROLLED_WALKS]].sum(0), dim=0
        )
        own.append(scores[theirs[ENROLLED_WALKS:]])
        strangers.append(scores[is_signed & ~is_theirs & same_view[theirs[0]]])
    return torch.cat(own), torch.cat(strangers)


def stranger_pairs(walks: Sequence[Walk]) -> int:
    """How many different meetings of a stranger's walk and an enrolled person the walks give."""
    is_signed = torch.tensor([[float(walk.clips > 0)] for walk in walks])
    return len(enrolled_scores(walks, is_signed)[1]) // ENROLMENTS_TRIED


def threshold(strangers: Tensor) -> float:
    """A stranger meets every patient of a full ward, so each meeting gets its share of the risk."""
    allowed = int(len(strangers) * FALSE_MATCHES / WARD_PATIENTS)
    return float(np.floor(1000 * strangers.topk(allowed + 1).values[-1].item()) + 1) / 1000


def matches(own: Tensor, strangers: Tensor, match_from: float) -> Figures:
    """False matches are those of a full ward."""
    each = (strangers >= match_from).float().mean().item()
    return {
        "true matches": (own >= match_from).float().mean().item(),
        "false matches": 1 - (1 - each) ** WARD_PATIENTS,
    }


def energy_images(walks: Sequence[Walk]) -> Tensor:
    """Gait energy images as signatures: each walk's mean silhouette, less the mean of all."""
    silhouettes = (walk.inputs["pictures"][:, :, 0] for walk in walks)
    images = torch.tensor(
        np.stack([it.sum((0, 1)).ravel() / max(len(it), 1) for it in silhouettes])
    )
    is_seen = images.any(1, keepdim=True)
    return functional.normalize((images - images.sum(0) / is_seen.sum()).float() * is_seen)
