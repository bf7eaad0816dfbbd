"""Weights in int8; and layers computed as gaitd's `Int8Lstm` and `Int8Linear` compute them."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.nn.utils import parametrize

from workshop.data import Inputs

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


class Int8Product(nn.Module):
    """Rows of weights as gaitd's kernels take them, for inputs within ±1."""

    weights: Tensor
    scales: Tensor
    bias: Tensor

    def __init__(self, weights: Tensor, bias: Tensor) -> None:
        super().__init__()
        groups = weights.unflatten(-1, (-1, 8))[..., GROUPS]
        heaviest = torch.maximum(groups.relu().sum(-1), (-groups).relu().sum(-1)).amax((-1, -2))
        scales = heaviest.clamp(min=1e-3) / GROUP_LIMIT
        self.register_buffer("weights", (weights / scales[..., None]).round().to(torch.int8))
        self.register_buffer("scales", scales)
        self.register_buffer("bias", bias)


def _multiply(values: Tensor, weights: Tensor, scales: Tensor, bias: Tensor) -> Tensor:
    # Values pass to and from the kernels in float16.
    levels = (values.half().float() * FULL_LEVEL).round().clamp(-128, 127)
    scales = scales / FULL_LEVEL
    sums = functional.linear(levels, weights.float(), (bias / scales).round())
    return (sums * scales).half().float()


class Int8Linear(Int8Product):
    """Stands in for a trained `nn.Linear`, each of whose inputs keeps within its `reach`."""

    gains: Tensor

    def __init__(self, layer: nn.Linear, reach: Tensor) -> None:
        super().__init__(layer.weight.detach() * reach, layer.bias.detach())
        self.register_buffer("gains", 1 / reach)

    def forward(self, values: Tensor) -> Tensor:
        inputs = (values * self.gains, self.weights, self.scales, self.bias)
        if torch.onnx.is_in_onnx_export():
            shape = (*values.shape[:-1], len(self.weights))
            return torch.onnx.ops.symbolic(
                "gaitd::Int8Linear", inputs, dtype=values.dtype, shape=shape, version=1
            )
        return _multiply(*inputs)


@torch.no_grad()
def quantise_linear_layers(model: nn.Module, names: list[str], examples: list[Inputs]) -> None:
    """In place, those named modules that are linear. The examples set their inputs' reach."""
    layers = {name: it for name in names if isinstance(it := model.get_submodule(name), nn.Linear)}
    reaches = {layer: layer.weight.new_full([layer.in_features], 0.1) for layer in layers.values()}

    def observe(layer: nn.Linear, inputs: tuple[Tensor]) -> None:
        reaches[layer] = reaches[layer].maximum(inputs[0].abs().flatten(0, -2).amax(0))

    for layer in layers.values():
        layer.register_forward_pre_hook(observe)
    for inputs in examples:
        model(**inputs)
    for name, layer in layers.items():
        model.set_submodule(name, Int8Linear(layer, reaches[layer]))


class Int8Layer(Int8Product):
    """Its weights are [directions, 4 x hidden, features + hidden]."""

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
        weights, scales, bias = (it[direction] for it in (self.weights, self.scales, self.bias))
        hidden = cell = sequences.new_zeros(len(sequences), len(weights) // 4)
        outputs = []
        for frame in sequences.unbind(1):
            gates = _multiply(torch.cat([frame, hidden], -1), weights, scales, bias)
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
