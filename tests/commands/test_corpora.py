"""Real speech. No figure may be over 10% worse than the one in docs/benchmarks.md, or else the one here."""

from collections import Counter
from pathlib import Path

import numpy as np
import pytest
from sklearn.metrics import normalized_mutual_info_score

from scripts.bench import closures, held, scoring
from scripts.bench.common import edinburgh, every_tenth, live_pitch, pat_pitch, save_all, score, with_noise
from scripts.bench.conditions import CORPORA, NOISES, ROOMS, condition, figures
from scripts.signals import load, telephone

BENCHMARKS = (Path(__file__).parents[2] / "docs/benchmarks.md").read_text()


def documented(section, row, column):
    """The first such figure from that heading on."""
    for table in BENCHMARKS.split(f"# {section}\n")[1].split("\n\n"):
        header, *rows = (
            [cell.strip(" `") for cell in line.split("|")[1:]] for line in table.strip().splitlines()
        )
        for cells in rows:
            if column in header and cells[:1] == [row]:
                return float(cells[header.index(column)])
    raise LookupError(section, row, column)


def check_error(found, *place):
    assert found <= 1.1 * documented(*place), place


def check_merit(found, *place, best=None, stated=None):
    """Where a score has a `best`, its distance from that may grow by no more than a fifth, either."""
    stated = stated or documented(*place)
    assert found >= 0.9 * stated, place
    assert best is None or best - found <= 1.2 * (best - stated), place


@pytest.mark.parametrize("name", CORPORA)
def test_clean_speech_and_singing(corpora, name):
    case = condition(corpora, name)
    found = figures(pat_pitch(case.speech)[0], case.truths)
    for measure in "FFE", "Core FFE", "Cents":
        check_error(found[measure], "Pitch", "pat-pitch", f"{measure}, {name}")
    if name == "fda":
        for measure, measured in {"UE": 3.55, "VE": 2.96, "GPE": 0.69, "RMS": 4.81}.items():
            assert found[measure] <= 1.1 * measured, measure


@pytest.mark.parametrize("name", [*NOISES, *ROOMS])
def test_speech_in_noise_and_rooms(corpora, name):
    case = condition(corpora, name)
    check_error(figures(pat_pitch(case.speech)[0], case.truths)["FFE"], "Pitch", "pat-pitch", name)


@pytest.mark.parametrize("name", ["ksp", "coffee-shop 5 dB"])
def test_live_pitch(corpora, name):
    case = condition(corpora, name)
    found = figures({stem: live_pitch(samples) for stem, samples in case.speech.items()}, case.truths)
    check_error(found["FFE"], "Live", "pat-pitch --live", name)


def test_the_paper_preset(corpora):
    speech, truths = map(every_tenth, edinburgh(corpora))
    found = score(pat_pitch(speech, "--preset", "paper")[0], truths)
    for name, measured in {"UE": 7.62, "VE": 4.76, "GPE": 0.51, "RMS": 5.06, "FFE": 6.62}.items():
        assert found[name] <= 1.1 * measured, name


@pytest.mark.parametrize(("flags", "measured"), [([], 3.33), (["--from-scratch"], 3.92)])
def test_unsupervised_training_on_other_speakers(run, corpora, flags, measured):
    run("pat-train", corpora / "women", corpora / "voices/train/61", "-o", "pat.h5", *flags)
    tracks = run("pat-pitch", corpora / "fda", "-m", "pat.h5").out
    assert (
        run("pat-eval", "-", "--reference", corpora / "fda", stdin=tracks).column("FFE")[-1] < 1.1 * measured
    )


def test_audio_as_other_programs_write_it(run, corpora):
    rows = run("pat-pitch", corpora / "formats/audio").rows
    voiced = {row["file"] for row in rows if float(row["f0"]) > 0}
    assert len(voiced) >= len(list((corpora / "formats/audio").iterdir())) - 1  # one is a horse


def test_resynthesis(corpora):
    wide, narrow = scoring.sentences(corpora, 16000), scoring.sentences(corpora, 8000)

    def quality(speech, rate, flags):
        return scoring.quality(speech, scoring.ours(*flags.split())(speech, rate), rate)[0]

    for flags in "--mode z", "--phase generated":
        check_merit(quality(wide, 16000, flags), "Synthesis", flags, "PESQ, 16 kHz", best=4.64)
    check_merit(quality(wide, 16000, "--mode enhance"), stated=4.57, best=4.64)
    flags = "--mode mu --self-train"
    check_merit(quality(narrow, 8000, flags), "Synthesis", flags, "PESQ, 8 kHz", best=4.55)
    intelligibility = scoring.quality(wide, scoring.ours(coded=True)(wide, 16000), 16000)[1]
    check_merit(intelligibility, "Synthesis", "pat-cluster`, then `--params", "STOI, 16 kHz", best=1)


def test_pitch_shift(corpora):
    speech = scoring.sentences(corpora, 16000)
    share = scoring.on_pitch(speech, scoring.ours("--pitch-shift", "4")(speech, 16000), 4)
    check_merit(share, "Synthesis", "pat-synth", "+4", best=100)


def test_enhancement(corpora):
    speech, enhance = scoring.sentences(corpora, 8000), scoring.ours("--mode", "enhance")
    cleaned = [enhance(with_noise(speech, corpora, "coffee-shop", snr, 8000), 8000) for snr in (0, 5, 10)]
    found = np.mean([scoring.quality(speech, each, 8000)[0] for each in cleaned])
    before, after = 2.00, 2.75
    assert found - before >= 0.9 * (after - before)


@pytest.mark.parametrize(
    ("row", "system"),
    [("pat-synth", scoring.ours("--mode", "enhance")), ("pat-synth --live", scoring.each(scoring.live))],
    ids=["offline", "live"],
)
def test_wideband_enhancement(corpora, row, system):
    before, after = (documented("Readers in three noises", each, "PESQ") for each in ("None", row))
    assert scoring.wideband_quality(corpora, system)[0] - before >= 0.9 * (after - before)


def agreement_with_phones(run, folder, *flags):
    run("pat-train", folder, *flags, "-o", "pat.h5")
    rows = run("pat-cluster", folder, "-m", "pat.h5").rows
    truth = [
        phone
        for path, count in Counter(row["file"] for row in rows).items()
        for phone in held.phones(Path(path), count)
    ]
    return normalized_mutual_info_score(truth, [row["cluster"] for row in rows])


def test_clusters_follow_phones(run, corpora):
    folders = [each for each in (corpora / "phones").iterdir() if each.is_dir()]
    found = np.mean([agreement_with_phones(run, folder) for folder in folders])
    check_merit(found, "Clusters", "pat-train", "NMI with phones", best=1)
    assert agreement_with_phones(run, corpora / "phones/8226", "--supervised") > 0.6


def test_pitch_marks_fall_on_the_glottal_closures(corpora):
    paths = sorted((corpora / "arctic").glob("*/*.flac"))
    found = [
        closures.compare(closures.ours(load(path, 16000)), np.loadtxt(path.with_suffix(".gci")))
        for path in paths
    ]
    counts, errors, _ = map(np.hstack, zip(*found, strict=True))
    check_merit(100 * np.mean(counts == 1), stated=98.7, best=100)
    check_merit(100 * np.mean(np.abs(errors) <= closures.NEAR), stated=92.1, best=100)


@pytest.mark.parametrize(
    ("preset", "flags", "ratio", "share"),
    [("default", [], 8.06, 1), ("default", ["--no-labels"], 7.79, 1), ("paper", [], 4.02, 0.99)],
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
    assert np.mean([float(row["llr"]) for row in own]) > 0.9 * ratio
    assert np.mean([row["rank"] == "1" for row in own]) > 0.95 * share


def test_telephone_speech_is_identified_and_noise_is_no_speaker(run, corpora):
    run("gmm-train", corpora / "voices/train", "--speakers", "folders", "--out-dir", "models")
    calls = {
        folder.name: telephone(load(min(folder.glob("*.flac")), 16000))
        for folder in (corpora / "voices/test").iterdir()
    }
    rows = run("gmm-score", save_all(calls, Path("calls"), 16000), "-m", "models").rows
    assert [Path(row["file"]).stem == row["model"] for row in rows if row["rank"] == "1"] == [True] * 14
    assert not run("gmm-score", corpora / "noise", "-m", "models", says="no speech").column("frames").any()
