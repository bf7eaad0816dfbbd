"""The whole way from `gaitd dataset` through training to gaitd, at a tiny size."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from workshop.__main__ import main
from workshop.calibration import calibration_error, fit_temperature
from workshop.data import Dataset, Walk
from workshop.int8 import Int8Lstm
from workshop.pattern import task

GAITD = Path(__file__).parents[2] / "target/release/gaitd"
TINY = ["--hidden", "16", "--warm-up", "1", "--epochs", "1"]


def gaitd(*words):
    return subprocess.run([GAITD, *words], check=True, stdout=subprocess.PIPE, text=True).stdout


def workshop(*words):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sys, "argv", ["workshop", *map(str, words)])
        main()


@pytest.fixture(scope="module")
def walks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data")
    gaitd("dataset", folder / "walks", "simulated", "--walks=80")
    return folder / "walks"


def test_gaitd_gives_pytorchs_outputs_for_a_newly_trained_model(walks, tmp_path):
    workshop("pattern", walks, "--out", tmp_path, *TINY)
    assert not (tmp_path / "reference").exists()
    workshop("pattern", walks, "--out", tmp_path, *TINY, "--reference")

    gaitd("models", "install", tmp_path / "pattern.onnx", "--models", tmp_path / "site")
    scored = gaitd(
        "models", "score", tmp_path / "reference", "--json", "--models", tmp_path / "site"
    )

    lines = [json.loads(line) for line in scored.splitlines()]
    assert len(lines) >= 3
    for line in lines:
        for ours, theirs in zip(line["scores"][0].values(), line["pytorch_int8"], strict=True):
            np.testing.assert_allclose(ours, theirs, atol=1e-3)
    model = (tmp_path / "pattern.onnx").read_bytes()
    assert b"network.py" not in model and b'"views": ["oblique", "side"]' in model


def test_a_model_that_would_misname_gaits_is_refused_before_training(walks, tmp_path):
    def relabelled(name, change):
        folder = shutil.copytree(walks, tmp_path / name)
        lines = map(json.loads, (walks / "walks.jsonl").read_text().splitlines())
        (folder / "walks.jsonl").write_text("\n".join(json.dumps(it | change(it)) for it in lines))
        return folder

    five = relabelled("five", lambda it: {"label": it["label"].replace("other", "normal")})
    ill = relabelled("ill", lambda it: {"label": "diplegic", "subject": f"{it['subject']}-ill"})
    for words, cause in [
        ([five], "no walk to train on is labelled other"),
        ([walks, "--calibration", ill], "normal ones and others"),
        ([walks, "--calibration", ill, "--test", ill], "in calibration and in .*ill"),
    ]:
        with pytest.raises(SystemExit, match=cause):
            workshop("pattern", *words, "--out", tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_each_fold_has_its_share_of_each_label():
    data = Dataset({}, [Walk({"subject": str(it), "label": "abc"[it % 3]}, {}) for it in range(12)])
    for _, held in data.folds(4, seed=0):
        assert sorted(walk.labels["label"] for walk in held.walks) == ["a", "b", "c"]


def test_an_interrupted_run_ends_with_the_same_weights(walks, tmp_path, monkeypatch):
    data = Dataset.load([walks], "pattern")
    classes = sorted({walk.labels["label"] for walk in data.walks})
    settings = task.Settings(
        classes, "bilstm", 16, False, None, epochs=2, warm_up=1, seed=3, noise=0.15
    )
    unbroken = task.train(data, settings, tmp_path / "unbroken").state_dict()

    saves, save = [], torch.save

    def fail_at_the_last_epoch(*args):
        saves.append(args)
        if len(saves) == 3:
            raise KeyboardInterrupt
        save(*args)

    monkeypatch.setattr(torch, "save", fail_at_the_last_epoch)
    with pytest.raises(KeyboardInterrupt):
        task.train(data, settings, tmp_path / "resumed")
    resumed = task.train(data, settings, tmp_path / "resumed").state_dict()

    assert len(saves) == 4
    assert all(torch.equal(unbroken[name], resumed[name]) for name in unbroken)


def test_folds_test_each_walk_once_and_never_on_a_subject_trained_on(walks, tmp_path, capsys):
    data = Dataset.load([walks], "pattern")
    for number, walk in enumerate(data.walks):
        walk.labels["subject"] = str(number % 7)
    folds = data.folds(5, seed=0)
    assert sum(len(held.walks) for _, held in folds) == len(data.walks)
    assert all(held.walks and not rest.subjects() & held.subjects() for rest, held in folds)

    workshop("pattern", walks, "--out", tmp_path, "--folds", 2, "--temporal", "lstm", *TINY)
    assert capsys.readouterr().out.endswith(f"/{len(data.walks)})\n")
    with pytest.raises(SystemExit, match="other data or settings"):
        workshop("pattern", walks, "--out", tmp_path, "--folds", 3, *TINY)
    with pytest.raises(SystemExit, match="keep them apart"):
        workshop("pattern", walks, "--out", tmp_path, "--test", walks, *TINY)


@pytest.mark.parametrize("both_ways", [False, True])
@torch.no_grad()
def test_int8_lstm_stays_near_the_float_one(both_ways):
    torch.manual_seed(0)
    lstm = torch.nn.LSTM(32, 16, 2, batch_first=True, bidirectional=both_ways)
    sequences = 6 * torch.rand(4, 32, 32) - 3
    assert (Int8Lstm(lstm, reach=3)(sequences)[0] - lstm(sequences)[0]).abs().max() < 0.02


def test_calibration_undoes_overconfidence():
    torch.manual_seed(0)
    honest = 2 * torch.randn(4000, 5)
    truth = torch.multinomial(honest.softmax(1), 1)[:, 0]
    assert fit_temperature(3 * honest, truth) == pytest.approx(3, rel=0.1)
    assert calibration_error(honest.softmax(1), truth) < 0.03
    assert calibration_error((3 * honest).softmax(1), truth) > 0.15


def test_kinect_skeletons_keep_their_joints_and_lose_their_spikes(tmp_path):
    joints = np.tile(10 * np.arange(21)[:, None], (30, 1, 3))
    joints[20] += 900
    np.savez(tmp_path / "all.npz", joints_mm=joints)
    index = "subject,class,first_frame,n_frames\n1,lurch,0,10\n2,steppage,10,20\n"
    (tmp_path / "all.csv").write_text(index)

    out = tmp_path / "out"
    workshop(
        "kinect", tmp_path / "all.npz", tmp_path / "all.csv", out, "--keep", "steppage=neuropathic"
    )

    assert (out / "list.csv").read_text().split()[1:] == ["1-steppage.csv,2,neuropathic"]
    walk = np.genfromtxt(out / "1-steppage.csv", delimiter=",", names=True)
    assert walk["right_knee_z"].tolist() == [0.17] * 20
    assert walk["left_wrist_x"].tolist() == [0.06] * 20
