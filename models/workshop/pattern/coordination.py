"""A linear reading of how the joints move together, whose scores are added to the network's.

With few subjects the network learns each one's posture by heart. How the joints go with each other
differs less from person to person, and a discriminant fitted in one step cannot overtrain.
"""

from collections.abc import Iterable

import torch
from torch import Tensor, nn

# In a feature's standard deviations: less movement than this in a stride is noise.
STILL = 0.05
# Added to the covariance of the standardised statistics.
SHRINKAGE = 0.3


def statistics(frames: Tensor) -> Tensor:
    """Each feature's mean and spread over a clip, then the correlation of every pair."""
    usual = frames.mean(1, keepdim=True)
    change = frames - usual
    spread = ((change * change).mean(1, keepdim=True) + 1e-4).sqrt()
    scaled = change / (spread + STILL)
    together = scaled.mT @ scaled / frames.shape[1]
    return torch.cat([usual, spread, together], 1).flatten(1)


class Coordination(nn.Module):
    weights: Tensor
    bias: Tensor

    def __init__(self, features: int, classes: int) -> None:
        super().__init__()
        self.register_buffer("weights", torch.zeros((features + 2) * features, classes))
        self.register_buffer("bias", torch.zeros(classes))

    def forward(self, frames: Tensor) -> Tensor:
        return statistics(frames) @ self.weights + self.bias

    @torch.no_grad()
    def fit(self, batches: Iterable[Tensor], truth: Tensor) -> None:
        """Linear discriminant analysis of clips of frames, whose classes are `truth`."""
        rows = []
        for frames in batches:
            # A pair stands twice among the statistics; the other half keeps a weight of zero.
            count = frames.shape[2]
            once = torch.cat([torch.ones(2, count), torch.ones(count, count).triu(1)]).flatten() > 0
            rows.append(statistics(frames)[:, once])
        values = torch.cat(rows)
        middle, scale = values.mean(0), values.std(0).clamp(min=STILL)
        values = values.sub_(middle).div_(scale)
        members = nn.functional.one_hot(truth, len(self.bias)).to(values)
        centres = members.T @ values / members.sum(0).clamp(min=1)[:, None]
        values = values.sub_(centres[truth])
        covariance = values.T @ values / len(values)
        covariance.diagonal().add_(SHRINKAGE)
        weights = torch.linalg.solve(covariance, centres.T)
        self.weights[once] = weights / scale[:, None]
        self.bias[:] = -(centres.T * weights).sum(0) / 2 - (middle / scale) @ weights
