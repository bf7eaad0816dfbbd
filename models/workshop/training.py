"""The training loop that all networks share: seeded, resumable, and on a GPU if there is one."""

import copy
import hashlib
import json
import math
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor, nn
from tqdm import tqdm

from workshop import InputError
from workshop.data import Dataset, Inputs, Walk, stack

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
WARM_UP_SHARE = 0.06

Loss = Callable[[Inputs, Sequence[Walk]], Tensor]


@dataclass(frozen=True)
class Recipe:
    epochs: int
    seed: int
    batch: int = 48
    learning_rate: float = 2e-3
    weight_decay: float = 0.05
    # With it: plain Adam, a rate that falls on a plateau, and early stopping.
    # Without: AdamW, and a rate that rises and then falls to zero.
    patience: int | None = None


def fit(
    model: nn.Module,
    loss: Loss,
    data: Dataset,
    recipe: Recipe,
    checkpoint: Path,
    validate: Callable[[], float] | None = None,
    optimiser: torch.optim.Optimizer | None = None,
) -> None:
    """Trains `model` in place. With `validate`, it ends with the weights that scored best.

    An `optimiser` takes the place of the recipe's Adam.
    """
    clips = data.clips()
    batches = math.ceil(len(clips) / recipe.batch)
    weights = [weight for weight in model.to(DEVICE).parameters() if weight.requires_grad]
    adam = torch.optim.Adam if recipe.patience else torch.optim.AdamW
    optimiser = optimiser or adam(
        weights, recipe.learning_rate, weight_decay=recipe.weight_decay, fused=True
    )
    plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimiser, "max", 0.5, patience=3)
    fingerprint = _fingerprint(model, data, recipe)
    scores: list[float] = []
    best = model.state_dict()
    if checkpoint.exists():
        saved = torch.load(checkpoint, DEVICE)
        if saved["fingerprint"] != fingerprint:
            raise InputError(f"{checkpoint} is from other data or settings; name another --out")
        model.load_state_dict(saved["model"])
        optimiser.load_state_dict(saved["optimiser"])
        plateau.load_state_dict(saved["plateau"])
        scores, best = saved["scores"], saved["best"]

    for epoch in range(len(scores), recipe.epochs):
        if recipe.patience and scores and epoch - scores.index(max(scores)) > recipe.patience:
            break
        # Seeded afresh, so that a resumed run is the same as an unbroken one.
        torch.manual_seed(1000 * recipe.seed + epoch)
        model.train()
        total = 0.0
        orders = torch.randperm(len(clips)).tensor_split(batches)
        bar = tqdm(orders, f"{checkpoint.stem} {epoch + 1}/{recipe.epochs}", mininterval=2)
        for step, order in enumerate(bar):
            if not recipe.patience:
                done = (epoch + (step + 0.5) / batches) / recipe.epochs
                share = min(done / WARM_UP_SHARE, 1.0, 1.4 * (1 - done))
                optimiser.param_groups[0]["lr"] = recipe.learning_rate * share
            chosen = [clips[index] for index in order.tolist()]
            with torch.autocast(DEVICE.type, torch.bfloat16, enabled=_has_bfloat16()):
                value = loss(stack(chosen, DEVICE), [walk for walk, _ in chosen])
            optimiser.zero_grad()
            value.backward()
            nn.utils.clip_grad_norm_(weights, 1.0)
            optimiser.step()
            total += value.item()
            bar.set_postfix(loss=f"{total / (step + 1):.3f}", refresh=False)
        scores.append(validate() if validate else 0.0)
        if recipe.patience:
            plateau.step(scores[-1])
        if not validate or scores[-1] > max(scores[:-1], default=-math.inf):
            best = copy.deepcopy(model.state_dict())
        saved = {
            "fingerprint": fingerprint,
            "model": model.state_dict(),
            "optimiser": optimiser.state_dict(),
            "plateau": plateau.state_dict(),
            "scores": scores,
            "best": best,
        }
        torch.save(saved, checkpoint.with_suffix(".part"))
        checkpoint.with_suffix(".part").replace(checkpoint)
    model.load_state_dict(best)
    model.eval()


@torch.no_grad()
def predict(model: nn.Module, data: Dataset) -> list[Tensor]:
    """Each of the model's outputs, as the mean over each walk's clips; zeros where it has none."""
    model.eval()
    clips, size = data.clips(), 16
    batches = [model(**stack(clips[at : at + size], DEVICE)) for at in range(0, len(clips), size)]
    counts = [walk.clips for walk in data.walks]
    outputs = [torch.cat(parts).cpu().split(counts) for parts in zip(*batches, strict=True)]
    return [torch.stack([walk.sum(0) / max(len(walk), 1) for walk in walks]) for walks in outputs]


def _has_bfloat16() -> bool:
    """In hardware: emulated, it is slower than float32."""
    if DEVICE.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return torch.cpu._is_avx512_bf16_supported()


def _fingerprint(model: nn.Module, data: Dataset, recipe: Recipe) -> str:
    described = [repr(model), asdict(recipe), data.header, [walk.labels for walk in data.walks]]
    return hashlib.sha256(json.dumps(described).encode()).hexdigest()
