"""Starts the encoder from VideoMAE's or VideoMAE V2's weights, in their authors' .pth layout."""

import pickle
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from workshop import InputError
from workshop.evgs.network import ChildGaitVideo, Size

HEAD_SIZE = 64
# VideoMAE is trained on ImageNet's scaling of red, green and blue.
MEAN, SPREAD = torch.tensor([0.485, 0.456, 0.406]), torch.tensor([0.229, 0.224, 0.225])


def pretrained(path: Path, clips: dict[str, Any], prunes: bool) -> ChildGaitVideo:
    try:
        saved = torch.load(path, "cpu")
        saved = saved.get("module") or saved.get("model") or saved
        theirs = {name.removeprefix("encoder."): it.float() for name, it in saved.items()}
        width, hidden = theirs["blocks.0.mlp.fc2.weight"].shape
        depth = sum(name.startswith("blocks.") and name.endswith("qkv.weight") for name in theirs)
        model = ChildGaitVideo(clips, Size(width, depth, width // HEAD_SIZE, hidden), prunes)
        ours = _renamed(theirs, depth) | {"places": _sinusoids(*model.places.shape)}
    except (AttributeError, EOFError, KeyError, RuntimeError, pickle.UnpicklingError):
        raise InputError(f"{path} holds no VideoMAE weights; give its authors' .pth") from None
    if ours["embed.weight"].shape != model.embed.weight.shape:
        raise InputError(f"{path} is for other patches; make the dataset with --paper")
    model.load_state_dict(model.state_dict() | ours)
    return model


def _renamed(theirs: dict[str, Tensor], depth: int) -> dict[str, Tensor]:
    # Our inputs are (level - 128) / 64, so their scaling moves into the embedding.
    filters = theirs["patch_embed.proj.weight"].flatten(2) / SPREAD[:, None]
    ours = {
        "embed.weight": filters.flatten(1) * 64 / 255,
        "embed.bias": theirs["patch_embed.proj.bias"] + filters.sum(2) @ (128 / 255 - MEAN),
    }
    last = "fc_norm" if "fc_norm.weight" in theirs else "norm"
    ours |= {f"norm.{kind}": theirs[f"{last}.{kind}"] for kind in ("weight", "bias")}
    for block in (f"blocks.{number}" for number in range(depth)):
        for layer in ("norm1", "norm2", "attn.proj", "mlp.fc1", "mlp.fc2"):
            for kind in ("weight", "bias"):
                ours[f"{block}.{layer.split('.')[-1]}.{kind}"] = theirs[f"{block}.{layer}.{kind}"]
        query, value = theirs[f"{block}.attn.q_bias"], theirs[f"{block}.attn.v_bias"]
        ours[f"{block}.qkv.weight"] = theirs[f"{block}.attn.qkv.weight"]
        ours[f"{block}.qkv.bias"] = torch.cat([query, torch.zeros_like(query), value])
    return ours


def _sinusoids(tokens: int, width: int) -> Tensor:
    """The fixed positions that the weights were trained with; the file does not hold them."""
    angles = torch.arange(tokens)[:, None] / 10000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], -1).flatten(1)
