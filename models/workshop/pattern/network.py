"""STAG-Net: a CNN for each frame, a BiLSTM, attention and a head; and a skeleton stream."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from workshop import InputError
from workshop.pattern.coordination import Coordination

# timm's names for the paper's backbones, with their ImageNet weights.
BACKBONES = {"ghostnet": "ghostnet_100.in1k", "efficientnet": "tf_efficientnetv2_s.in1k"}
TEMPORAL = ("attention", "bilstm", "lstm")
WIDTH = 128
# The skeleton begins with this many vectors, whose third number is a guess in depth.
SKELETON_VECTORS = 19
# The first two are the head's, and the stream leaves them out: real people look about as they walk.
SKELETON_HEAD = 2 * 3
# It ends with this many numbers that tell the time: the phase, and the stride's duration.
SKELETON_CLOCK = 5
# Training shifts each part of a stride by about this share of it, so that little rests on timing.
WARP = 0.03


class Scores(NamedTuple):
    classes: Tensor
    severity: Tensor
    side: Tensor
    attention: Tensor


class SmallCnn(nn.Sequential):
    width = 64

    def __init__(self, side_px: int) -> None:
        patch = side_px // 8
        super().__init__(
            nn.Conv2d(1, 16, patch, patch),
            nn.ReLU(),
            nn.Conv2d(16, 32, 2, 2),
            nn.ReLU(),
            nn.Flatten(),
            nn.Linear(32 * 4 * 4, self.width),
            nn.ReLU(),
        )


class FrozenBackbone(nn.Module):
    def __init__(self, name: str) -> None:
        super().__init__()
        try:
            import timm
        except ImportError:
            raise InputError("--paper needs timm; install the workshop's `paper` extra") from None
        self.cnn = timm.create_model(BACKBONES[name], pretrained=True, in_chans=1, num_classes=0)
        self.cnn.requires_grad_(False)
        # timm adds up the three colours' filters, where the paper takes their mean.
        self.cnn.conv_stem.weight /= 3
        self.width: int = self.cnn.head_hidden_size

    def forward(self, frames: Tensor) -> Tensor:
        features: Tensor = self.cnn.eval()(frames)
        return features


class SkeletonStream(nn.Module):
    mean: Tensor
    gain: Tensor

    def __init__(self, sample: Tensor, depth: bool, noise: float) -> None:
        """`sample` holds training clips, which set each feature's scale."""
        super().__init__()
        self.depth, self.noise = depth, noise
        gain = 1 / sample.std((0, 1)).clamp(min=0.01)
        if not depth:
            gain[2 : 3 * SKELETON_VECTORS : 3] = 0
        self.register_buffer("mean", sample.mean((0, 1)))
        self.register_buffer("gain", gain)
        self.of_frame = nn.Linear(2 * (len(gain) - SKELETON_HEAD), WIDTH)
        self.of_stride = nn.Linear(2 * (len(gain) - SKELETON_HEAD), WIDTH)
        self.mix = nn.Sequential(nn.ReLU(), nn.Linear(WIDTH, WIDTH), nn.ReLU())

    def extra_repr(self) -> str:
        return f"depth={self.depth}, noise={self.noise}"

    def standardised(self, skeleton: Tensor) -> Tensor:
        return ((skeleton - self.mean) * self.gain).clamp(-6, 6)

    def forward(self, skeleton: Tensor) -> Tensor:
        now = self.standardised(skeleton)[..., SKELETON_HEAD:]
        if self.training:
            body, clock = now[..., :-SKELETON_CLOCK], now[..., -SKELETON_CLOCK:]
            now = torch.cat([_warped(body), clock], -1)
            noise = 2 / 3 * torch.randn_like(now) + torch.randn_like(now[:, :1])
            now = now + self.noise * noise * (self.gain[SKELETON_HEAD:] > 0)
        usual = now.mean(1, keepdim=True)
        change = now - usual
        spread = ((change * change).mean(1, keepdim=True) + 1e-4).sqrt()
        # Half a stride on, an even gait looks the same again.
        half = now.shape[1] // 2
        unevenness = now - torch.cat([now[:, half:], now[:, :half]], 1)
        frame = self.of_frame(torch.cat([change, unevenness], -1))
        features: Tensor = self.mix(frame + self.of_stride(torch.cat([usual, spread], -1)))
        return features


def _warped(frames: Tensor) -> Tensor:
    """Each clip with its time run now faster, now slower; its ends stay."""
    clips, count, _ = frames.shape
    phase = torch.linspace(0, 1, count, device=frames.device)
    waves = torch.stack([(torch.pi * halves * phase).sin() / halves**0.5 for halves in range(1, 5)])
    shifts = (WARP * torch.randn(clips, 4, 1, device=frames.device) * waves).sum(1)
    places = ((phase + shifts).clamp(0, 1) * (count - 1))[..., None]
    before = places.long().clamp(max=count - 2)
    return frames.take_along_dim(before, 1).lerp(
        frames.take_along_dim(before + 1, 1), places - before
    )


class Encoder(nn.Module):
    """One vector for each frame."""

    def __init__(self, cnn: SmallCnn | FrozenBackbone, skeleton: SkeletonStream | None) -> None:
        super().__init__()
        self.cnn, self.skeleton = cnn, skeleton
        self.width = WIDTH if skeleton else cnn.width
        if skeleton:
            self.join = nn.Linear(cnn.width + WIDTH, WIDTH)

    def forward(self, silhouettes: Tensor, skeleton: Tensor | None) -> Tensor:
        clips, frames, height, width = silhouettes.shape
        seen: Tensor = self.cnn(silhouettes.reshape(-1, 1, height, width) / 255)
        seen = seen.reshape(clips, frames, -1)
        if not self.skeleton:
            return seen
        return torch.tanh(self.join(torch.cat([seen, self.skeleton(skeleton)], -1)))


class StagNet(nn.Module):
    def __init__(
        self, encoder: Encoder, classes: int, temporal: str, hidden: int = 256, layers: int = 3
    ) -> None:
        super().__init__()
        self.encoder, self.hidden = encoder, hidden
        self.directions = 1 if temporal == "lstm" else 2
        self.lstm: nn.Module = nn.LSTM(
            encoder.width, hidden, layers, batch_first=True, bidirectional=self.directions == 2
        )
        width = self.directions * hidden
        self.score = nn.Linear(width, 1, bias=False) if temporal == "attention" else None
        self.head = nn.Sequential(nn.Linear(width, 128), nn.ReLU())
        self.classes = nn.Linear(128, classes)
        self.severity = nn.Linear(128, 2)
        self.side = nn.Linear(128, 3)
        self.coordination: Coordination | None = None

    def forward(self, silhouettes: Tensor, skeleton: Tensor | None = None) -> Scores:
        states, _ = self.lstm(self.encoder(silhouettes, skeleton))
        if self.score:
            attention = self.score(states).squeeze(-1).softmax(1)
            context = (attention.unsqueeze(1) @ states).squeeze(1)
        else:
            attention = torch.ones_like(states[..., 0]) / states.shape[1]
            # Each direction's last state: the backward one ends at the first frame.
            ends = [states[:, -1, : self.hidden], states[:, 0, self.hidden :]]
            context = torch.cat(ends[: self.directions], -1)
        summary = self.head(context)
        classes = self.classes(summary)
        if self.coordination and self.encoder.skeleton and skeleton is not None:
            classes = classes + self.coordination(self.encoder.skeleton.standardised(skeleton))
        return Scores(classes, self.severity(summary), self.side(summary), attention)
