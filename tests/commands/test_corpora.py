"""Real speech. The limits lie at or near the peers' and the paper's figures in docs/benchmarks.md."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

from scripts.bench import closures, held, scoring
from scripts.bench.common import edinburgh, pat_pitch, score, with_noise
from scripts.signals import load


def test_clean_speech(corpora):
    speech, truths = edinburgh(corpora)
    figures = score(pat_pitch(speech)[0], truths)
    assert figures["FFE"] < 4.19
    assert figures["GPE"] < 0.52
    assert figures["RMS"] < 4.51


@pytest.mark.parametrize(
    ("kind", "snr", "peer"),
    [("white", 10, 4.45), ("white", 0, 5.03), ("coffee-shop", 5, 19.36), ("city", 0, 14.38)],
)
def test_noisy_speech(corpora, kind, snr, peer):
    speech, truths = edinburgh(corpora)
    assert score(pat_pitch(with_noise(speech, corpora, kind, snr))[0], truths)["FFE"] < peer


def test_the_paper_preset(corpora):
    speech, truths = edinburgh(corpora)
    figures = score(pat_pitch(speech, "--preset", "paper")[0], truths)
    assert np.less([figures[name] for name in ("GPE", "RMS", "UE", "VE")], [1.5, 5.83, 8.84, 6]).all(), (
        figures
    )


@pytest.mark.parametrize(("flags", "limit"), [([], 4.19), (["--from-scratch"], 6)])
def test_unsupervised_training_on_other_speakers(run, corpora, flags, limit):
    run("pat-train", corpora / "women", corpora / "voices/train/61", "-o", "pat.h5", *flags)
    tracks = run("pat-pitch", corpora / "fda", "-m", "pat.h5").out
    assert run("pat-eval", "-", "--reference", corpora / "fda", stdin=tracks).column("FFE")[-1] < limit


def test_audio_as_other_programs_write_it(run, corpora):
    rows = run("pat-pitch", corpora / "formats/audio").rows
    voiced = {row["file"] for row in rows if float(row["f0"]) > 0}
    assert len(voiced) >= len(list((corpora / "formats/audio").iterdir())) - 1  # one is a horse


def test_resynthesis(corpora):
    wide, narrow = scoring.sentences(corpora, 16000), scoring.sentences(corpora, 8000)

    def quality(speech, rate, flags):
        return scoring.quality(speech, scoring.ours(*flags.split())(speech, rate), rate)[0]

    assert quality(wide, 16000, "--mode z") > 4.1
    assert quality(wide, 16000, "--phase generated") > 2.74
    assert quality(wide, 16000, "--mode enhance") > 4.3
    assert quality(narrow, 8000, "--mode mu --self-train") > 3
    assert scoring.quality(wide, scoring.ours(coded=True)(wide, 16000), 16000)[1] > 0.75


def test_pitch_shift(corpora):
    speech = scoring.sentences(corpora, 16000)
    assert scoring.on_pitch(speech, scoring.ours("--pitch-shift", "4")(speech, 16000), 4) > 92.3


def test_enhancement(corpora):
    speech = scoring.sentences(corpora, 8000)
    noisy = with_noise(speech, corpora, "coffee-shop", 5, 8000)
    cleaned = scoring.ours("--mode", "enhance")(noisy, 8000)
    gains = np.subtract(scoring.quality(speech, cleaned, 8000), scoring.quality(speech, noisy, 8000))
    assert (gains > [0.4, 0.02]).all(), gains


@pytest.mark.parametrize(("flags", "least"), [([], 0.43), (["--supervised"], 0.6)])
def test_clusters_follow_phones(run, corpora, flags, least):
    folder = corpora / "phones/8226"
    run("pat-train", folder, *flags, "-o", "pat.h5")
    rows = run("pat-cluster", folder, "-m", "pat.h5").rows
    truth = [
        phone
        for path, count in Counter(row["file"] for row in rows).items()
        for phone in held.phones(Path(path), count)
    ]
    assert normalized_mutual_info_score(truth, [row["cluster"] for row in rows]) > least


def test_pitch_marks_fall_on_the_glottal_closures(corpora):
    paths = sorted((corpora / "arctic").glob("*/*.flac"))[::8]
    found = [
        closures.compare(closures.ours(load(path, 16000)), np.loadtxt(path.with_suffix(".gci")))
        for path in paths
    ]
    counts, errors, _ = map(np.hstack, zip(*found, strict=True))
    assert np.mean(counts == 1) > 0.97
    assert np.mean(np.abs(errors) <= closures.NEAR) > 0.85


@pytest.mark.parametrize(
    ("preset", "flags", "ratio", "share"),
    [("default", [], 4, 0.95), ("default", ["--no-labels"], 4, 0.95), ("paper", [], 1, 0.7)],
)
def test_speakers_are_identified_and_then_taken_for_the_voice(run, corpora, preset, flags, ratio, share):
    voices = corpora / "voices"
    run("gmm-train", voices / "train", "--preset", preset, "--speakers", "folders", "--out-dir", "models")
    run("lsp-train", voices / "train/1320", "--preset", preset, "-o", "voice.h5")
    run("lsp-normalize", voices / "test", "-m", "voice.h5", *flags, "--out-dir", "out")
    before, after = (
        run("gmm-score", folder, "-m", "models", "--against-own", "--speakers", "folders").rows
        for folder in (voices / "test", "out")
    )
    assert np.mean([float(row["llr"]) == 0 for row in before if row["rank"] == "1"]) >= 0.98
    own = [row for row in after if row["model"] == "1320" and "/1320/" not in row["file"]]
    assert np.mean([float(row["llr"]) for row in own]) > ratio
    assert np.mean([row["rank"] == "1" for row in own]) > share
