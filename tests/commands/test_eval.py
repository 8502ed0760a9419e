from pathlib import Path

import numpy as np

from scripts.signals import load_f0, save_f0


def test_known_errors_per_file_and_overall(run, vowels):
    Path("estimates").mkdir()
    for stem, factor in ("a", 1), ("i", 2):
        save_f0(Path(f"estimates/{stem}.f0.csv"), factor * load_f0(vowels / f"{stem}.f0.csv"))
    done = run("pat-eval", "estimates", "--reference", "vowels")
    assert [row["file"] for row in done.rows] == ["estimates/a.f0.csv", "estimates/i.f0.csv", "overall"]
    assert [row["RMS"] for row in done.rows] == ["0.00", "NA", "0.00"]
    assert done.column("GPE").tolist() == [0, 100, 50]
    assert (done.column("GPE_low")[-1], done.column("GPE_high")[-1]) == (0, 100)


def test_another_hop_is_read_at_the_reference_times(run, vowels):
    tracks = run("pat-pitch", "vowels", "--hop", 0.004).out
    done = run("pat-eval", "-", "--reference", "vowels", stdin=tracks)
    assert done.column("frames").tolist() == [141] * 4 + [564]
    assert done.column("RMS").max() < 2


def test_the_same_stem_in_two_folders(run):
    for speaker, f0 in ("anna", 200), ("ben", 100):
        for kind in "truth", "estimates":
            Path(kind, speaker).mkdir(parents=True)
            save_f0(Path(kind, speaker, "001.f0.csv"), np.full(50, f0))
    assert run("pat-eval", "estimates", "--reference", "truth").column("FFE").tolist() == [0, 0, 0]


def test_a_missing_reference_means_no_overall_figure(run, vowels):
    save_f0(Path("other.f0.csv"), np.zeros(50))
    done = run("pat-eval", "vowels/a.f0.csv", "other.f0.csv", "--reference", "vowels", status=1)
    assert "other.f0.csv: vowels has no track for it" in done.err
    assert [row["file"] for row in done.rows] == ["vowels/a.f0.csv"]


def test_estimates_among_the_references_are_not_their_own_truth(run, vowels):
    (vowels / "i.f0.csv").unlink()
    run("pat-pitch", "vowels", "--out-dir", "vowels/pitch")
    done = run("pat-eval", "vowels/pitch", "--reference", "vowels", status=1)
    assert "i.wav: vowels has no track" in done.err
    assert len(done.rows) == 3


def test_another_speakers_reference_is_not_borrowed(run):
    for folder in "truth/anna", "estimates/ben":
        Path(folder).mkdir(parents=True)
        save_f0(Path(folder, "001.f0.csv"), np.full(50, 100))
    assert "no track" in run("pat-eval", "estimates", "--reference", "truth", status=1).err


def test_references_against_themselves(run, vowels):
    assert run("pat-eval", "vowels", "--reference", "vowels").column("FFE").tolist() == [0] * 5
