import json
from pathlib import Path

import numpy as np
import pytest
import soundfile

SMALL = "--voiced-clusters", 4, "--unvoiced-clusters", 2, "--iterations", 2


def info(run, model):
    return json.loads(run("pat-info", model, "--json").out)


@pytest.mark.parametrize(
    "flags",
    [
        "",
        "--from-scratch",
        "--reference-pitch",
        "--reference-pitch --from-scratch",
        "--preset paper",
        "--preset paper --reference-pitch",
    ],
)
def test_a_trained_model_tracks(run, vowels, flags):
    run("pat-train", "vowels", "-o", "pat.h5", *SMALL, *flags.split())
    assert info(run, "pat.h5")["training"]["recordings"] == 4
    tracks = run("pat-pitch", "vowels", "-m", "pat.h5").out
    assert run("pat-eval", "-", "--reference", "vowels", stdin=tracks).column("FFE")[-1] < 4


def test_only_the_seed_changes_the_model(run, example, vowels):
    one, two, other = (
        run("pat-train", "vowels", example, *SMALL, *flags).out
        for flags in (["-j", 1], ["-j", 2], ["--seed", 1])
    )
    assert one == two
    shares = [
        json.loads(run("pat-info", "-", "--json", stdin=model).out)["training"]["cluster_shares"]
        for model in (one, other)
    ]
    assert shares[0] != shares[1]


def test_init_continues_with_the_models_settings(run, example):
    run("pat-train", "-", "-o", "first.h5", *SMALL, "--note", "Credit", stdin=example.read_bytes())
    run("pat-train", example, "--init", "first.h5", "-o", "second.h5")
    first, second = info(run, "first.h5"), info(run, "second.h5")
    assert second["settings"] == first["settings"]
    assert second["training"]["objective_per_frame"][0] > first["training"]["objective_per_frame"][-1]
    assert second["training"]["notes"][-1] == "Credit"
    assert b"  voiced_clusters: 4\n" in run("pat-info", "second.h5").out


def test_no_unvoiced_clusters(run, vowels):
    run(
        "pat-train",
        "vowels",
        "--preset",
        "paper",
        "--voiced-clusters",
        4,
        "--unvoiced-clusters",
        0,
        "-o",
        "pat.h5",
    )
    assert run("pat-pitch", "vowels/i.wav", "-m", "pat.h5").column("f0")[70] == pytest.approx(140, rel=0.02)


def test_no_model_comes_from_bad_data(run, vowels):
    soundfile.write("silence.wav", np.zeros(16000), 16000)
    assert "need at least" in run("pat-train", "silence.wav", "-o", "pat.h5", status=1).err
    assert "gone.wav" in run("pat-train", "vowels", "gone.wav", "-o", "pat.h5", status=1).err
    assert (
        "silence.f0.csv"
        in run("pat-train", "vowels", "silence.wav", "--reference-pitch", "-o", "pat.h5", status=1).err
    )
    assert not Path("pat.h5").exists()
    assert "not a model" in run("pat-info", "silence.wav", status=1).err
