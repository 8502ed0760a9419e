import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from matplotlib import image
from matplotlib.figure import Figure

import pat_tools
from pat_tools.api.common.timeline import Timeline
from pat_tools.errors import UsageError


def red_rows(path):
    pixels = image.imread(path)
    return np.nonzero(pixels[:, :1000, 0] - pixels[:, :1000, 1] > 0.4)[0]


@pytest.mark.parametrize("command", ["pat-pitch", "pat-cluster", "pat-synth"])
def test_a_picture_changes_no_result(run, example, homeless, command):
    name = shutil.copy(example, "$\\frac 声.flac")
    assert run(command, name, "--plot", "a.png", env=homeless).out == run(command, name).out
    assert (image.imread("a.png")[:, :, 0] < 0.6).mean() > 0.02


def test_a_higher_voice_is_drawn_higher_and_a_folder_holds_many(run, vowels):
    run("pat-pitch", "vowels", "--plot", "plots/")
    heights = [np.median(red_rows(f"plots/{stem}.f0.png")) for stem in ("a", "i", "high/u", "high/e")]
    assert (np.diff(heights) < -10).all()


def test_the_new_pitch_is_drawn_beside_the_old(run, vowels):
    for shift in 5, -5:
        run("pat-synth", "vowels/i.wav", "--pitch-shift", shift, "--plot", f"{shift}.png")
    assert np.median(red_rows("5.png")) < np.median(red_rows("-5.png")) - 30


@pytest.mark.parametrize("command", ["pat-pitch", "pat-cluster", "pat-synth"])
def test_one_silent_sample(run, command):
    soundfile.write("short.wav", np.zeros(1), 8000)
    run(command, "short.wav", "--plot", "a.pdf")
    assert Path("a.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_a_models_envelopes(run, vowels, preset):
    run("pat-train", "vowels/a.wav", "--preset", preset, "--voiced-clusters", 2, "-o", "pat.h5")
    run("pat-info", "pat.h5", "--plot", "a.png")
    assert len(red_rows("a.png")) > 200


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("vowels --plot a.png", "a folder"),
        ("vowels/a.wav --plot a.txt", ".png"),
        ("vowels/a.wav --plot a.png -o a.png", "same"),
    ],
)
def test_wrong_usage(run, vowels, arguments, cause):
    assert cause in run("pat-pitch", *arguments.split(), status=2).err


def test_without_matplotlib_the_message_says_what_to_install(monkeypatch, example, tmp_path):
    monkeypatch.setattr("pat_tools.errors.find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"pip install '\.\[plot\]'"):
        pat_tools.Tracker().write(example, plot=tmp_path / "a.png")


def test_a_range_shows_only_its_own_seconds(run, vowels):
    low, high = (soundfile.read(f"vowels/{stem}.wav")[0] for stem in ("a", "high/e"))
    soundfile.write("both.wav", np.append(low, high), 16000)
    middle = len(low) / 16000
    run("pat-pitch", "both.wav", "--plot", "low.png", "--plot-range", 0, middle)
    run("pat-pitch", "both.wav", "--plot", "high.png", "--plot-range", middle, 99)
    assert np.percentile(red_rows("high.png"), 95) < np.percentile(red_rows("low.png"), 20) - 20
    run("pat-pitch", "both.wav", "--plot", "a.png", "--plot-range", 98, 99, status=1, says="lies outside")
    run("pat-pitch", "both.wav", "--plot-range", 0, 1, status=2, says="needs --plot")


@pytest.mark.parametrize("count", [5, 60, 190])
def test_labels_never_run_into_each_other(count):
    edges = np.sort(np.random.default_rng(count).uniform(0, 10, count + 1))
    labels = pat_tools.Segments(edges[:-1], edges[1:], [f"word{number}" for number in range(count)])
    figure = Figure(figsize=(12, 6), layout="constrained")
    Timeline(0, 10, labels, None).panels(figure, [1])
    figure.draw_without_rendering()
    boxes = [text.get_window_extent() for text in figure.axes[1].texts]
    assert len(boxes) >= min(count, 40)
    assert all(box.count_overlaps(boxes) == 1 for box in boxes)
