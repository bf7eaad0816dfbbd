"""The signature network from `gaitd dataset` to gaitd at a tiny size, and how it is judged."""

import json

import numpy as np
import pytest
import torch
from test_workshop import gaitd, workshop
from torch.nn import functional

from workshop.data import Walk
from workshop.signature import protocols
from workshop.signature.task import common_projection


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    source = ["signature", "simulated", "--people=10"]
    gaitd("dataset", folder / "people", *source)
    return folder / "people"


def test_gaitd_gives_pytorchs_signature_for_a_newly_trained_model(people, tmp_path):
    command = ["signature", people, "--out", tmp_path, "--epochs", 2]
    with pytest.raises(SystemExit, match="pairs of strangers, and needs 3000"):
        workshop(*command)

    workshop(*command, "--allow-incomplete", "--reference")

    site = ["--models", tmp_path / "site"]
    gaitd("models", "install", tmp_path / "signature.onnx", *site)
    line = json.loads(gaitd("models", "sign", tmp_path / "reference", *site))

    theirs = np.array(line["pytorch_int8"][0])
    np.testing.assert_allclose(line["signature"], 127 * theirs / abs(theirs).max(), atol=0.6)
    assert (tmp_path / "signature.onnx").stat().st_size < 1e6


def test_a_dataset_of_silhouettes_is_trained_and_tested_by_its_roles(people, tmp_path, capsys):
    header = json.loads((people / "dataset.json").read_text())
    (tmp_path / "dataset.json").write_text(json.dumps(header | {"inputs": header["inputs"][:1]}))
    (tmp_path / "pictures.bin").symlink_to(people / "pictures.bin")
    lines = [json.loads(line) for line in (people / "walks.jsonl").read_text().splitlines()]
    for number, line in enumerate(lines):
        role = "train" if number < 24 else "probe" if number % 4 else "gallery"
        line |= {"role": role, "label": "fn"}
    (tmp_path / "walks.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    options = ["--out", tmp_path, "--epochs", 1, "--protocol", "casia-c"]

    workshop("signature", tmp_path, *options, "--ablation")

    report = capsys.readouterr().out
    assert "casia-c: 16 walks of 4 people" in report
    assert all(f"| {row} |" in report for row in ("without flow", "gait energy images"))
    with pytest.raises(SystemExit, match="make the data with"):
        workshop("signature", people, *options)


def walks_at(*rows):
    """Each row is a subject, label, view, role, and an angle that stands for the signature."""
    keys = ("subject", "label", "view", "role")
    angles = torch.tensor([row[-1] for row in rows]).deg2rad()
    signatures = torch.stack([angles.cos(), angles.sin()], 1).nan_to_num()
    return [Walk(dict(zip(keys, row[:-1], strict=True)), {}) for row in rows], signatures


def test_casia_b_leaves_out_the_probes_own_view():
    figures = protocols.casia_b(
        *walks_at(
            ("a", "nm", "000", "gallery", 0.0),
            ("b", "nm", "000", "gallery", 90.0),
            ("a", "nm", "090", "gallery", 80.0),
            ("b", "nm", "090", "gallery", 10.0),
            ("a", "cl", "000", "probe", 0.0),
            ("a", "bg", "090", "probe", 0.0),
            ("b", "bg", "090", "probe", 0.0),
        )
    )
    assert figures == {"bg": 0.5, "cl": 0.0}


def test_gait3ds_figures_follow_their_definitions():
    # The true matches come second and fourth.
    gallery = [(it, "wild", "", "gallery", 10.0 * at) for at, it in enumerate("babac")]
    figures = protocols.gait3d(*walks_at(("a", "wild", "", "probe", 0.0), *gallery))
    assert figures == {"rank-1": 0, "rank-5": 1, "mAP": (1 / 2 + 2 / 4) / 2, "mINP": 2 / 4}


def test_a_walk_is_never_its_own_match_and_one_without_a_signature_is_a_miss():
    rows = [("a", "1", 0.0), ("a", "1", 1.0), ("a", "2", 50.0), ("b", "1", 20.0)]
    rows += [("b", "2", torch.nan)]
    figures = protocols.each_walk(*walks_at(*((a, b, "", "", at) for a, b, at in rows)))
    assert figures == pytest.approx({"any other walk": 2 / 5, "other occasions": 0})


def test_the_threshold_keeps_a_full_ward_under_one_false_match_in_a_hundred():
    torch.manual_seed(0)
    calibration, later = 0.15 * torch.randn(2, 300_000)
    match_from = protocols.threshold(calibration)
    assert 0.002 < (later.view(-1, 30) >= match_from).any(1).float().mean() < 0.01


def test_common_vectors_ignore_what_varies_within_a_person():
    torch.manual_seed(0)
    occasion = 10 * torch.randn(200, 3, 1, 1) * torch.randn(130)
    clips = (torch.randn(200, 1, 1, 130) + occasion + 0.1 * torch.randn(200, 3, 2, 130)).double()

    def rank1(vectors):
        first, second = functional.normalize(vectors[:, :2, 0], dim=-1).unbind(1)
        return ((first @ second.T).argmax(1) == torch.arange(200)).float().mean()

    assert rank1(clips) < 0.5 and rank1(clips @ common_projection(clips, 0.01).T) > 0.99


def test_a_followed_walk_loses_its_turn_and_its_way_back_is_mirrored(tmp_path):
    joints = np.zeros((200, 20, 3))
    joints[:, [2, 3], 1], joints[:, 14:16, 1], joints[:, 16:, 1] = 500, -400, -800
    joints[:, 14:16, 0] = np.repeat([60, 0, -60], [70, 60, 70])[:, None]
    # The elbow on the sensor's side is raised.
    joints[:100, 5, 1] = joints[100:, 4, 1] = 300
    np.savez(tmp_path / "all.npz", joints_mm=joints)
    (tmp_path / "all.csv").write_text("subject,walk,first_frame,n_frames\nP1,1,0,200\n")

    workshop("kinect", tmp_path / "all.npz", tmp_path / "all.csv", tmp_path / "out", "--followed")

    walk = np.genfromtxt(tmp_path / "out/0-1.csv", delimiter=",", names=True)
    assert 140 <= len(walk) < 160 and set(walk["left_elbow_z"]) == {0.3}
    assert (walk["left_knee_x"] >= walk["left_hip_x"]).all()
    assert (np.diff(walk["left_hip_x"]) > 0).all()
