"""A spatiotemporal ViT over the patches that show the walker."""

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

ITEMS = 17
# The landing leg's items, then the other leg's.
HEADS = 2 * ITEMS
FRAMES = 16
HEAD_WIDTH = 256


@dataclass(frozen=True)
class Size:
    width: int = 96
    depth: int = 3
    heads: int = 3
    hidden: int = 192


class Block(nn.Module):
    def __init__(self, size: Size) -> None:
        super().__init__()
        self.heads, self.width = size.heads, size.width
        self.norm1, self.norm2 = (nn.LayerNorm(size.width, eps=1e-6) for _ in range(2))
        self.qkv = nn.Linear(size.width, 3 * size.width)
        self.proj = nn.Linear(size.width, size.width)
        self.fc1 = nn.Linear(size.width, size.hidden)
        self.fc2 = nn.Linear(size.hidden, size.width)

    def forward(self, tokens: Tensor, present: Tensor | None) -> Tensor:
        batch, each = len(tokens), self.width // self.heads
        parts = self.qkv(self.norm1(tokens)).reshape(batch, -1, 3 * self.heads, each)
        query, key, value = parts.transpose(1, 2).split(self.heads, 1)
        # Written out: on a processor, PyTorch's fused attention is far slower for so few tokens.
        affinity = query * each**-0.5 @ key.transpose(2, 3)
        if present is not None:
            affinity = affinity.masked_fill(~present[:, None, None], -torch.inf)
        mixed = affinity.softmax(-1) @ value
        tokens = tokens + self.proj(mixed.transpose(1, 2).reshape(batch, -1, self.width))
        hidden = functional.gelu(self.fc1(self.norm2(tokens)))
        return tokens + self.fc2(hidden)  # type: ignore[no-any-return]


class ChildGaitVideo(nn.Module):
    def __init__(self, clips: dict[str, Any], size: Size, prunes: bool) -> None:
        """`clips` is a dataset's format."""
        super().__init__()
        self.prunes = prunes
        across, down = (side // clips["patch_px"] for side in clips["picture_px"])
        self.embed = nn.Linear(3 * clips["tubelet"] * clips["patch_px"] ** 2, size.width)
        # Random waves over time and place, so that neighbours start alike.
        grid = (FRAMES // clips["tubelet"], down, across)
        places = torch.cartesian_prod(*(torch.arange(float(count)) for count in grid))
        waves = places @ (0.6 * torch.randn(3, size.width)) + 7 * torch.rand(size.width)
        self.places = nn.Parameter(0.4 * waves.sin())
        self.blocks = nn.ModuleList(Block(size) for _ in range(size.depth))
        self.norm = nn.LayerNorm(size.width, eps=1e-6)
        self.neck = nn.Linear(size.width, HEAD_WIDTH)
        # The log of the odds that an item is atypical, which is a two-way softmax's one freedom.
        self.head = nn.Linear(HEAD_WIDTH, HEADS)
        # Only trained: an angle teaches more than which side of a band's edge it is on.
        self.values = nn.Linear(HEAD_WIDTH, HEADS)

    def extra_repr(self) -> str:
        return f"prunes={self.prunes}"

    def forward(self, patches: Tensor, foreground: Tensor) -> tuple[Tensor]:
        return (self.head(self.features(patches, foreground)),)

    def features(self, patches: Tensor, foreground: Tensor) -> Tensor:
        places: Tensor = self.places
        present = None
        if self.prunes and torch.onnx.is_in_onnx_export():
            kept = foreground[0].nonzero()[:, 0]
            patches, places = patches.index_select(1, kept), places.index_select(0, kept)
        elif self.prunes:
            kept, present = self._kept(foreground)
            rows = kept + patches.shape[1] * torch.arange(len(kept), device=kept.device)[:, None]
            patches = functional.embedding(rows, patches.flatten(0, 1))
            places = functional.embedding(kept, places)
        tokens = self.embed((patches - 128) / 64) + places
        for block in self.blocks:
            tokens = block(tokens, present)
        if present is None:
            pooled = tokens.mean(1)
        else:
            pooled = (tokens * present[..., None]).sum(1) / present.sum(1, keepdim=True)
        return functional.gelu(self.neck(self.norm(pooled)))

    def _kept(self, foreground: Tensor) -> tuple[Tensor, Tensor]:
        """As many patches of each clip, and which of them are not just there to fill up.

        In training, fuller clips lose some at random, which saves time and regularises.
        """
        counts = foreground.sum(1)
        count = counts.quantile(0.25) if self.training else counts.max()
        luck = torch.rand_like(foreground) / 2 if self.training else 0
        kept = (foreground + luck).topk(int(count)).indices
        return kept, foreground.gather(1, kept) > 0
