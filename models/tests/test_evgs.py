"""The EVGS network from `gaitd dataset` to gaitd at a tiny size, its gate, and VideoMAE."""

import json

import numpy as np
import pytest
import torch
from test_workshop import gaitd, workshop
from torch.nn import functional

from workshop import InputError
from workshop.evgs import videomae
from workshop.evgs.answers import Legs, gate
from workshop.evgs.network import ChildGaitVideo, Size

CLIPS = {"picture_px": [32, 32], "patch_px": 16, "tubelet": 2}


def test_gaitd_gives_pytorchs_outputs_for_a_newly_trained_model(tmp_path):
    for name, children, seed in [("train", 8, 0), ("test", 2, 1)]:
        source = ["simulated", f"--children={children}", f"--seed={seed}"]
        gaitd("dataset", tmp_path / name, "evgs", *source)
    command = ["evgs", tmp_path / "train", "--out", tmp_path, "--epochs=2", "--reference"]
    with pytest.raises(SystemExit, match="keep them apart"):
        workshop(*command, "--unseen", tmp_path / "train", "--healthy", tmp_path / "test")

    workshop(*command, "--unseen", tmp_path / "test", "--healthy", tmp_path / "test")
    gaitd("models", "install", tmp_path / "evgs.onnx", "--models", tmp_path / "site")
    rated = gaitd("models", "rate", tmp_path / "reference", "--models", tmp_path / "site")

    lines = [json.loads(line) for line in rated.splitlines()]
    assert len(lines) == 3
    for line in lines:
        np.testing.assert_allclose(line["log_odds"], line["pytorch_int8"], atol=0.01)


@torch.no_grad()
def test_a_clip_gets_the_same_answer_alone_and_beside_a_fuller_one():
    torch.manual_seed(0)
    model = ChildGaitVideo(CLIPS, Size(), prunes=True).eval()
    patches = 255 * torch.rand(2, 32, 1536)
    foreground = (torch.rand(2, 32) < torch.tensor([[0.3], [0.8]])).float()
    together, alone = model(patches, foreground)[0], model(patches[:1], foreground[:1])[0]
    torch.testing.assert_close(together[:1], alone)


@pytest.mark.parametrize(
    ("right", "healthy", "alarms", "measured_alarms", "is_open"),
    [
        (90, 20, 2, 2, True),
        (72, 20, 0, 2, False),  # no clear lead over the commoner answer's 70
        (90, 20, 3, 2, False),
        (90, 9, 0, 2, False),
        (
            90,
            20,
            4,
            None,
            True,
        ),  # not measured, so held to one in five, though the other item has 30%
        (90, 20, 5, None, False),
    ],
)
def test_the_gate_opens_by_its_rule(right, healthy, alarms, measured_alarms, is_open):
    def first(count, of):
        return torch.arange(of) < count

    def legs(says, atypical, measured):
        evidence = torch.stack([says - 0.5, 0 * says, 1 + 0 * says], 1)
        return Legs(evidence, atypical, measured)

    key, truth = ("knee_progression", "along"), first(30, 100)
    # Its mistakes are false alarms.
    unseen = legs(first(130 - right, 100).float(), truth, torch.full([100], torch.nan))
    measured = torch.full([healthy], torch.nan)
    if measured_alarms is not None:
        measured = first(measured_alarms, healthy).float()
    walkers = {
        key: legs(first(alarms, healthy).float(), first(0, healthy), measured),
        ("heel_lift", "near"): legs(torch.zeros(10), first(0, 10), first(3, 10).float()),
    }

    (answer,) = gate({key: torch.tensor([1.0, 0, 0])}, {key: unseen}, walkers)

    assert answer["open"] is is_open


@torch.no_grad()
def test_videomae_weights_compute_what_they_do_in_their_own_layout(tmp_path):
    torch.manual_seed(0)
    shapes = {
        "patch_embed.proj": [64, 3, 2, 16, 16],
        "fc_norm": [64],
        **{f"blocks.0.{name}": [64] for name in ("norm1", "norm2")},
        "blocks.0.attn.proj": [64, 64],
        "blocks.0.mlp.fc1": [256, 64],
        "blocks.0.mlp.fc2": [64, 256],
    }
    saved = {f"{name}.weight": torch.randn(shape) / 8 for name, shape in shapes.items()}
    saved |= {f"{name}.bias": torch.randn(shape[0]) for name, shape in shapes.items()}
    saved |= {f"blocks.0.attn.{name}": torch.randn(64) for name in ("q_bias", "v_bias")}
    saved["blocks.0.attn.qkv.weight"] = torch.randn(192, 64) / 8
    torch.save({"module": saved}, tmp_path / "tiny.pth")

    model = videomae.pretrained(tmp_path / "tiny.pth", CLIPS, prunes=True)

    video = 255 * torch.rand(3, 16, 32, 32)
    scaled = (video / 255 - videomae.MEAN.view(3, 1, 1, 1)) / videomae.SPREAD.view(3, 1, 1, 1)
    filters = [saved[f"patch_embed.proj.{kind}"] for kind in ("weight", "bias")]
    theirs = functional.conv3d(scaled, *filters, stride=(2, 16, 16)).flatten(1).T
    patches = video.view(3, 8, 2, 2, 16, 2, 16).permute(1, 3, 5, 0, 2, 4, 6).reshape(32, -1)
    torch.testing.assert_close(model.embed((patches - 128) / 64), theirs, atol=1e-3, rtol=0)
    assert model.places[5, 3] == pytest.approx(np.cos(5 / 10000 ** (2 / 64)), abs=1e-5)
    assert torch.equal(model.blocks[0].qkv.bias[128:], saved["blocks.0.attn.v_bias"])
    assert torch.equal(model.blocks[0].fc2.weight, saved["blocks.0.mlp.fc2.weight"])

    with pytest.raises(InputError, match="--paper"):
        videomae.pretrained(tmp_path / "tiny.pth", CLIPS | {"patch_px": 8}, prunes=True)
    (tmp_path / "other.pth").write_text("not weights")
    with pytest.raises(InputError, match="no VideoMAE weights"):
        videomae.pretrained(tmp_path / "other.pth", CLIPS, prunes=True)
