"""GaitSTAR: a CNN for each frame, the feature set transformation, and feature reweighting."""

import math
from collections.abc import Collection

import torch
from torch import Tensor, nn
from torch.nn import functional

LENGTH = 127
# A signature ends with this constant. Without it, two people who are unusual in the same way would
# have a high cosine however far apart they are; with it, the cosine falls with their distance.
ANCHOR = 16.0
WIDTH = 64
HEADS = 4
LAYERS = 3
# What an ablation can leave out.
PARTS = ("flow", "transformation", "reweighting", "pose")
# No feature counts for more than this many standard deviations.
REACH = 4.0


class Scaler(nn.Module):
    """Gives each feature a mean of 0 and a spread of 1, and in training adds noise."""

    mean: Tensor
    gain: Tensor

    def __init__(self, sample: Tensor, noise: float) -> None:
        super().__init__()
        self.noise = noise
        self.register_buffer("mean", sample.mean(0))
        self.register_buffer("gain", 1 / sample.std(0).clamp(min=0.003))

    def extra_repr(self) -> str:
        return f"noise={self.noise}"

    def forward(self, values: Tensor) -> Tensor:
        scaled = ((values - self.mean) * self.gain).clamp(-REACH, REACH)
        return scaled + self.noise * torch.randn_like(scaled) if self.training else scaled


def statistics(pictures: Tensor, pose: Tensor | None) -> Tensor:
    """Of a whole clip: its mean silhouette, and each pose feature's mean, spread and swing."""
    # In tenths, so that `Scaler` does not magnify a pixel that is seldom covered.
    silhouette = pictures[:, :, 0].mean(1, keepdim=True) / 2550
    silhouette = functional.avg_pool2d(silhouette, max(pictures.shape[-2] // 24, 1)).flatten(1)
    if pose is None:
        return silhouette
    usual = pose.mean(1, keepdim=True)
    change = pose - usual
    spread = ((change * change).mean(1, keepdim=True) + 1e-6).sqrt()
    # The first feature is how far the feet are apart.
    with_step = (change * change[..., :1] / spread[..., :1]).mean(1, keepdim=True)
    return torch.cat([silhouette, torch.cat([usual, spread, with_step], -1).flatten(1)], -1)


class Cnn(nn.Sequential):
    def __init__(self, channels: int, size: list[int]) -> None:
        super().__init__(
            nn.Conv2d(channels, 16, 5, 4, 2),
            nn.ReLU(),
            nn.Conv2d(16, 32, 3, 2, 1),
            nn.ReLU(),
            nn.Conv2d(32, 48, 2, 2),
            nn.ReLU(),
            nn.Flatten(),
        )
        self.append(nn.Linear(self(torch.zeros(1, channels, *size)).shape[1], WIDTH))


def _heads(tokens: Tensor) -> Tensor:
    return torch.unflatten(tokens, -1, (HEADS, -1)).transpose(1, 2)


class Attention(nn.Module):
    """One encoder layer, without positions: a frame's pose says where in the stride it is."""

    def __init__(self) -> None:
        super().__init__()
        self.project, self.join = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.feed = nn.Sequential(nn.Linear(WIDTH, WIDTH), nn.ReLU(), nn.Linear(WIDTH, WIDTH))
        self.first_norm, self.second_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)

    def forward(self, tokens: Tensor) -> Tensor:
        queries, keys, values = map(_heads, self.project(tokens).chunk(3, -1))
        weights = (queries @ keys.mT / math.sqrt(WIDTH / HEADS)).softmax(-1)
        tokens = self.first_norm(tokens + self.join((weights @ values).transpose(1, 2).flatten(2)))
        result: Tensor = self.second_norm(tokens + self.feed(tokens))
        return result


class Reweighting(nn.Module):
    """Pools the frames: equations 19 to 22 of the paper."""

    def __init__(self) -> None:
        super().__init__()
        depth = WIDTH // HEADS
        self.project = nn.Linear(WIDTH, 2 * WIDTH)
        self.centre = nn.Parameter(torch.zeros(WIDTH))
        self.query = nn.Parameter(torch.randn(HEADS, 1, depth))
        # They begin as a plain mean.
        self.spatial = nn.Parameter(torch.full((HEADS, 1, depth), 1 / depth))
        self.temporal = nn.Parameter(torch.full((HEADS, 1, depth), 1 / depth))

    def forward(self, tokens: Tensor) -> Tensor:
        keys, values = map(_heads, self.project(tokens).chunk(2, -1))
        keys = keys / math.sqrt(WIDTH / HEADS)
        scores = (self.query * keys).sum(-1, keepdim=True)
        dynamic = (_heads(tokens - self.centre) / 2 * scores).sigmoid()
        weights = self.spatial * keys.softmax(2) + self.temporal * (scores * keys).softmax(2)
        pooled: Tensor = (weights.sum(-1, keepdim=True) * dynamic * values).sum(2)
        return pooled.flatten(1)


class GaitStar(nn.Module):
    """A clip's common vector, and what attention over its frames adds to that."""

    def __init__(
        self,
        pictures: Tensor,
        pose: Tensor | None,
        noise: float,
        freedom: float,
        without: Collection[str],
    ) -> None:
        """The inputs are a sample of training clips, which sets each feature's scale.

        The common vector's values have a spread of 1, and training moves none by over `freedom`.
        """
        super().__init__()
        self.freedom, self.without = freedom, sorted(without)
        pose = None if "pose" in without else pose
        self.channels = 1 if "flow" in without else pictures.shape[2]
        self.cnn = Cnn(self.channels, list(pictures.shape[-2:]))
        self.of_pose = None
        if pose is not None:
            self.of_pose = nn.Sequential(
                Scaler(pose.flatten(0, 1), 2 * noise),
                nn.Linear(pose.shape[-1], 2 * WIDTH),
                nn.ReLU(),
                nn.Linear(2 * WIDTH, WIDTH),
            )
        sample = statistics(pictures, pose)
        self.scaler = Scaler(sample, noise)
        self.common = nn.Linear(sample.shape[1], LENGTH, bias=False).requires_grad_(False)
        self.of_set = nn.Sequential(nn.Linear(sample.shape[1], 4 * WIDTH), nn.ReLU())
        self.correction, self.token = nn.Linear(4 * WIDTH, LENGTH), nn.Linear(4 * WIDTH, WIDTH)
        self.layers = nn.Sequential(*(Attention() for _ in range(LAYERS)))
        self.reweighting = Reweighting()
        self.head = nn.Linear(WIDTH, LENGTH)
        if "transformation" not in without:
            # Until it is trained, the network gives the common vector alone.
            for weights in (*self.correction.parameters(), *self.head.parameters()):
                nn.init.zeros_(weights)

    def extra_repr(self) -> str:
        return f"freedom={self.freedom}, without={self.without}"

    def scaled_statistics(self, pictures: Tensor, pose: Tensor | None = None) -> Tensor:
        scaled: Tensor = self.scaler(statistics(pictures, pose if self.of_pose else None))
        return scaled

    def forward(self, pictures: Tensor, pose: Tensor | None = None) -> tuple[Tensor]:
        return (functional.pad(self._described(pictures, pose), (0, 1), value=ANCHOR),)

    def _described(self, pictures: Tensor, pose: Tensor | None) -> Tensor:
        planes = pictures[:, :, : self.channels].flatten(0, 1)
        frames = self.cnn(planes / 128 - 1).unflatten(0, pictures.shape[:2])
        if self.of_pose:
            frames = frames + self.of_pose(pose)
        if "transformation" in self.without:
            return self._pooled(frames)
        scaled = self.scaled_statistics(pictures, pose)
        of_set = self.of_set(scaled)
        tokens = self.layers(torch.cat([self.token(of_set).unsqueeze(1), frames], 1))
        learnt = self.correction(of_set) + self._pooled(tokens)
        result: Tensor = self.common(scaled) + self.freedom * (learnt / self.freedom).tanh()
        return result

    def _pooled(self, tokens: Tensor) -> Tensor:
        pooled = tokens.mean(1) if "reweighting" in self.without else self.reweighting(tokens)
        result: Tensor = self.head(pooled)
        return result
