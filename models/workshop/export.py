"""Writes a model as the ONNX file that gaitd loads."""

import argparse
import copy
import json
import logging
import sys
from pathlib import Path
from typing import Any

import onnx
import torch
from torch import nn

from workshop.data import Dataset, stack
from workshop.training import DEVICE

REFERENCE_CLIPS = 4


def add_reference_argument(parser: argparse.ArgumentParser) -> None:
    """Off unless asked for: the model's folder is passed around, and the clips may be patients'."""
    help = "also copy a few clips to OUT/reference, with PyTorch's outputs, for gaitd's tests"
    parser.add_argument("--reference", action="store_true", help=help)


def export(model: nn.Module, data: Dataset, batch: int, card: dict[str, Any], path: Path) -> None:
    """`card` goes into the file, with the format of the inputs that the model was trained on."""
    inputs = {spec["name"]: torch.zeros(batch, *spec["shape"]) for spec in data.header["inputs"]}
    on_cpu = copy.deepcopy(model).cpu().eval()
    # It would warn, four times, that torchvision is not installed.
    logging.getLogger("torch.onnx._internal.exporter._registration").setLevel(logging.ERROR)
    program = torch.onnx.export(on_cpu, kwargs=inputs, opset_version=18, verbose=False)
    assert program is not None
    proto = program.model_proto
    graph = proto.graph
    # The exporter notes where each part came from, with the paths of this machine.
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
        part.ClearField("metadata_props")
    graph.ClearField("value_info")
    described = json.dumps(card | {"format": data.header["format"]})
    onnx.helper.set_model_props(proto, {f"gaitd.{data.header['network']}": described})
    onnx.save(proto, path)
    print(f"wrote {path}; `gaitd models install` puts it to use", file=sys.stderr)


@torch.no_grad()
def write_reference(floats: nn.Module, int8: nn.Module, data: Dataset, folder: Path) -> None:
    """A dataset of a few clips, labelled with PyTorch's outputs, to hold gaitd's against."""
    walks = list({walk.labels["label"]: walk for walk in data.walks}.values())[:REFERENCE_CLIPS]
    folder.mkdir(exist_ok=True)
    lines = []
    for walk in walks:
        inputs = stack([(walk, 0)], DEVICE)
        outputs = {
            name: [output[0].double().round(decimals=4).tolist() for output in model(**inputs)]
            for name, model in (("pytorch_float32", floats), ("pytorch_int8", int8))
        }
        lines.append(json.dumps(walk.labels | {"clips": 1} | outputs) + "\n")
    (folder / "walks.jsonl").write_text("".join(lines))
    for name in walks[0].inputs:
        (folder / f"{name}.bin").write_bytes(b"".join(it.inputs[name][0].tobytes() for it in walks))
    (folder / "dataset.json").write_text(json.dumps(data.header) + "\n")
