"""Weights in int8; and an LSTM computed as gaitd's `Int8Lstm` operator computes it."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

FULL_LEVEL = 127
# gaitd's kernels add these four products of every eight in 16 bits. So in each such group, neither
# the positive nor the negative weights may add up to more than 127; rounding can add 2.
GROUPS = [[0, 1, 4, 5], [2, 3, 6, 7]]
GROUP_LIMIT = 125


class Int8Weights(nn.Module):
    """Keeps a layer's weights as levels, with a scale for each output."""

    def forward(self, levels: Tensor, scales: Tensor) -> Tensor:
        return levels.float() * scales

    def right_inverse(self, weights: Tensor) -> tuple[Tensor, Tensor]:
        largest = weights.abs().amax(tuple(range(1, weights.dim())), keepdim=True)
        scales = largest.clamp(min=1e-6) / FULL_LEVEL
        return (weights / scales).round().to(torch.int8), scales


def with_int8_weights[Model: nn.Module](model: Model) -> Model:
    """A copy whose file is a quarter of the size. Its arithmetic is still in float32."""
    result = copy.deepcopy(model).requires_grad_(False)
    for layer in list(result.modules()):
        if isinstance(layer, nn.Linear | nn.Conv2d):
            parametrize.register_parametrization(layer, "weight", Int8Weights())
    return result


class Int8Layer(nn.Module):
    weights: Tensor
    scales: Tensor
    bias: Tensor

    def __init__(self, weights: Tensor, bias: Tensor) -> None:
        """`weights` is [directions, 4 x hidden, features + hidden]."""
        super().__init__()
        groups = weights.unflatten(-1, (-1, 8))[..., GROUPS]
        heaviest = torch.maximum(groups.relu().sum(-1), (-groups).relu().sum(-1)).amax((-1, -2))
        scales = heaviest.clamp(min=1e-3) / GROUP_LIMIT
        self.register_buffer("weights", (weights / scales[..., None]).round().to(torch.int8))
        self.register_buffer("scales", scales)
        self.register_buffer("bias", bias)

    def forward(self, sequences: Tensor) -> Tensor:
        directions, gates, _ = self.weights.shape
        if torch.onnx.is_in_onnx_export():
            return torch.onnx.ops.symbolic(
                "gaitd::Int8Lstm",
                (sequences, self.weights, self.scales, self.bias),
                dtype=sequences.dtype,
                shape=(*sequences.shape[:2], directions * gates // 4),
                version=1,
            )
        sweeps = [self._sweep(0, sequences)]
        if directions == 2:
            sweeps.append(self._sweep(1, sequences.flip(1)).flip(1))
        return torch.cat(sweeps, -1)

    def _sweep(self, direction: int, sequences: Tensor) -> Tensor:
        weights, scales = self.weights[direction].float(), self.scales[direction] / FULL_LEVEL
        bias = (self.bias[direction] / scales).round()
        hidden = cell = sequences.new_zeros(len(sequences), len(weights) // 4)
        outputs = []
        for frame in sequences.unbind(1):
            # Values pass to and from the kernels in float16.
            joined = torch.cat([frame, hidden], -1).half().float()
            levels = (joined * FULL_LEVEL).round().clamp(-128, 127)
            gates = (functional.linear(levels, weights, bias) * scales).half().float()
            admitted, kept, news, shown = gates.chunk(4, -1)
            cell = cell * kept.sigmoid() + admitted.sigmoid() * news.tanh()
            hidden = cell.tanh() * shown.sigmoid()
            outputs.append(hidden)
        return torch.stack(outputs, 1)


class Int8Lstm(nn.Module):
    """Stands in for a trained `nn.LSTM`, whose inputs keep within `reach` either way."""

    def __init__(self, lstm: nn.LSTM, reach: float) -> None:
        super().__init__()
        self.reach = reach
        trained = {name: weight.detach() for name, weight in lstm.named_parameters()}
        self.layers = nn.Sequential()
        for layer in range(lstm.num_layers):
            names = [f"l{layer}", f"l{layer}_reverse"][: 1 + lstm.bidirectional]
            onward, recurrent, bias, more_bias = (
                torch.stack([trained[f"{kind}_{name}"] for name in names])
                for kind in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
            )
            onward = onward * (reach if layer == 0 else 1)
            self.layers.append(Int8Layer(torch.cat([onward, recurrent], -1), bias + more_bias))

    def forward(self, sequences: Tensor) -> tuple[Tensor, None]:
        return self.layers(sequences / self.reach), None
