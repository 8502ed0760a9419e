import io
import json
import shutil
from pathlib import Path

import numpy as np
import pandas
import pytest
import soundfile
import soxr
from scipy import signal
from sklearn import metrics

import pat_tools

RELEASED = Path(__file__).parents[1] / "released/format1/gmm.h5"


@pytest.fixture(scope="module")
def people(example, tmp_path_factory):
    """`train` and `test` have a folder with part of each synthetic voice, and `models` its model."""
    root = tmp_path_factory.mktemp("people")
    for path in example.parent.glob("*.flac"):
        samples, name = soundfile.read(path)[0], path.stem.removeprefix("synthetic-")
        for part, own in zip(("train", "test"), np.split(samples, [len(samples) * 2 // 3]), strict=True):
            (root / part / name).mkdir(parents=True)
            soundfile.write(root / part / name / f"{name}.wav", own, 16000, "FLOAT")
    pat_tools.train_speakers(
        pat_tools.Inputs([root / "train"], speakers="folders"),
        root / "models",
        settings={"components": 4},
        jobs=1,
    )
    return root


def test_each_speaker_ranks_first_and_the_ratio_is_a_difference(run, people):
    done = run(
        "gmm-score", people / "test", "-m", people / "models", "--against-own", "--speakers", "folders"
    )
    assert list(done.rows[0]) == [
        "file",
        "model",
        "frames",
        "log_likelihood",
        "llr",
        "rank",
        "score",
        "match",
    ]
    assert [(row["model"], row["rank"]) for row in done.rows] == [
        ("john", "1"),
        ("ljspeech", "2"),
        ("john", "2"),
        ("ljspeech", "1"),
    ]
    scores = done.column("log_likelihood").reshape(2, 2)
    assert done.column("llr") == pytest.approx((scores - scores.diagonal()[:, None]).ravel(), abs=2e-4)
    john, other = sorted((people / "models").glob("*.h5"))
    assert run("gmm-score", people / "test", "-m", john, "--against", other).column("llr") == pytest.approx(
        scores[:, 0] - scores[:, 1], abs=2e-4
    )
    assert {row["llr"] for row in run("gmm-score", people / "test", "-m", john, "-m", other).rows} == {""}


@pytest.mark.parametrize(
    "text",
    [
        "john john\nljspeech ljspeech\n",
        "\ufeffWho speaks here\r\nfile;speaker\r\njohn.wav;john;\r\n;;\r\nljspeech.wav;ljspeech;\r\n",
        '"john/john.wav", "john"\nljspeech\tljspeech',
    ],
)
def test_utt2spk_as_people_save_it(run, people, text):
    Path("utt2spk").write_text(text)
    flags = people / "test", "-m", people / "models", "--against-own", "--speakers"
    assert run("gmm-score", *flags, "utt2spk").out == run("gmm-score", *flags, "folders").out


def test_a_recording_without_a_speaker_or_model_is_named_and_the_rest_finish(run, people):
    flags = people / "test", "-m", people / "models", "--against-own", "--speakers", "utt2spk"
    for text, cause in {
        "john john": "gives it no speaker",
        "john john\nljspeech zoe": "its speaker, zoe",
    }.items():
        Path("utt2spk").write_text(text)
        done = run("gmm-score", *flags, status=1)
        assert cause in done.err and "ljspeech.wav" in done.err and len(done.rows) == 2


def test_level_offset_and_pauses_do_not_move_a_score_and_a_lower_rate_keeps_the_ranks(people):
    scorer, samples = pat_tools.Scorer(people / "models"), soundfile.read(people / "test/john/john.wav")[0]
    samples = samples * np.minimum(np.hanning(len(samples)) * 50, 1)
    expected = [each.log_likelihood for each in scorer(samples, 16000)]
    for other in samples / 100 + 0.2, np.pad(samples, 640_000):
        assert [each.log_likelihood for each in scorer(other, 16000)] == pytest.approx(expected, abs=0.15)
    narrow = scorer(low := soxr.resample(samples, 16000, 8000), 8000)
    assert [each.rank for each in narrow] == [1, 2]
    assert scorer(soxr.resample(low, 8000, 16000), 16000)[0].log_likelihood == pytest.approx(
        narrow[0].log_likelihood, abs=0.1
    )


def test_noisy_pauses_beeps_and_bangs_are_not_speech(people):
    scorer, samples = pat_tools.Scorer(people / "models"), soundfile.read(people / "train/john/john.wav")[0]
    noise = np.random.default_rng(0).normal(0, samples.std() / 10, len(samples) + 320_000)
    noisy, pause = samples + noise[: len(samples)], noise[len(samples) :]
    expected = scorer(noisy, 16000)[0]
    for other in pause, np.sin(np.arange(32000) / 2) / 2, pause[:4000] * 1000:
        found = scorer(np.concatenate([other, noisy]), 16000)[0]
        assert (found.frames, found.log_likelihood) == pytest.approx(
            (expected.frames, expected.log_likelihood), rel=0.05
        )


def test_audio_without_speech_gets_no_score(run, people):
    time, noise = np.arange(32000) / 16000, np.random.default_rng(0).normal(0, 0.1, 32000)
    sounds = {
        "silence": 0 * time,
        "noise": noise * (time > 1),
        "rumble": noise.cumsum() / 100,
        "beep": np.sin(1400 * time) * (time > 1),
        "click": noise[:5],
    }
    for name, samples in sounds.items():
        soundfile.write(f"{name}.wav", samples / 2, 16000, "FLOAT")
    done = run("gmm-score", ".", "-m", people / "models/john.h5", says="found no speech")
    assert [list(row.values())[2:] for row in done.rows] == [["0", "", "", "", "", ""]] * len(sounds)
    assert "no speech" in run("gmm-train", ".", "-o", "none.h5", status=1).err
    assert not Path("none.h5").exists()


def test_models_of_other_features_or_kinds_are_refused(run, people, speech):
    soundfile.write("phone.wav", soxr.resample(speech, 16000, 8000), 8000)
    john = people / "train/john"
    for flags, cause in [([john, "--cms"], "cms=true"), ([john, "--preset", "paper"], "rate=8000")]:
        run("gmm-train", *flags, "--components", 2, "-o", "odd.h5")
        assert cause in run("gmm-score", john, "-m", people / "models", "--against", "odd.h5", status=2).err
    assert "cms=true" in run("gmm-train", john, "--init", "odd.h5", "--cms", status=2).err
    run("gmm-train", "phone.wav", "--components", 2, "-o", "phone.h5")
    run("gmm-score", john, "-m", people / "models", "-m", "phone.h5", says="phone ends at 3")
    assert "kind 'gmm'" in run("pat-pitch", john, "-m", "odd.h5", status=1).err


def test_adaptation_needs_less_speech_and_models_pass_through_pipes(run, people):
    samples = soundfile.read(people / "train/john/john.wav")[0]
    soundfile.write("word.wav", samples[:12000], 16000)
    assert "need at least 1.60 s" in run("gmm-train", "word.wav", status=1).err
    background = run("gmm-train", people / "train", "--components", 8, "-j", 2).out
    assert background == run("gmm-train", people / "train", "--components", 8, "-j", 1).out
    Path("ubm.h5").write_bytes(background)
    adapted = run("gmm-train", "word.wav", "--init", "-", stdin=background).out
    assert json.load(io.BytesIO(run("pat-info", "-", "--json", stdin=adapted).out))["training"]["adapted"]
    assert run("gmm-score", "word.wav", "-m", "-", "--against", "ubm.h5", stdin=adapted).column("llr") > 0.5


def test_a_summary_is_the_means_of_the_rows(run, people):
    shutil.copytree(people / "test", "all")
    shutil.copy(people / "train/ljspeech/ljspeech.wav", "all/john/stray.wav")
    soundfile.write("all/john/silent.wav", np.zeros(8000), 16000)
    flags = "all", "-m", people / "models", "--against-own", "--speakers", "folders"
    rows = pandas.read_csv(io.BytesIO(run("gmm-score", *flags, says="no speech").out)).dropna()
    rows = rows.assign(
        speaker=rows.file.str.split("/").str[1], first_share=rows["rank"] == 1, match_share=rows.match
    )
    expected = rows.groupby(["speaker", "model"])[
        ["log_likelihood", "llr", "first_share", "score", "match_share"]
    ].mean()
    done = run("gmm-score", *flags, "--summary", says="silent.wav: found no speech")
    found = pandas.read_csv(io.BytesIO(done.out), index_col=["speaker", "model"])
    assert found.pop("files").tolist() == [2, 2, 1, 1]
    pandas.testing.assert_frame_equal(found, expected, atol=2e-4)

    Path("all/john/broken.wav").touch()
    failed = run("gmm-score", *flags, "--summary", status=1)
    assert "broken.wav: it is empty" in failed.err
    assert {row["speaker"] for row in failed.rows} == {"ljspeech"}


def telephone(samples):
    passed = signal.fftconvolve(samples, signal.firwin(255, [300, 3400], pass_zero=False, fs=16000), "same")
    return soxr.resample(passed, 16000, 8000), 8000


def noisy(samples):
    return samples + np.random.default_rng(0).normal(0, samples.std() / 6, len(samples)), 16000


@pytest.mark.parametrize("channel", [lambda samples: (samples / 50 + 0.1, 16000), telephone, noisy])
def test_only_the_speaker_matches_on_any_channel_and_either_side(people, channel):
    train, test = (soundfile.read(people / part / "john/john.wav")[0] for part in ("train", "test"))
    found = pat_tools.score(channel(test), people / "models")
    assert [(each.rank, each.match) for each in found] == [(1, True), (2, False)]
    model = pat_tools.train_speaker([channel(train)], settings={"components": 4})
    other = people / "test/ljspeech/ljspeech.wav"
    assert pat_tools.score(test, model, 16000)[0].score > 0 > pat_tools.score(other, model)[0].score


def test_a_stranger_ranks_first_but_matches_nobody(run, people):
    (row,) = run("gmm-score", people / "test/john", "-m", people / "models/ljspeech.h5").rows
    assert (row["rank"], row["match"]) == ("1", "0") and float(row["score"]) < 0


def test_rivals_lower_a_score_unless_they_are_the_same_speaker(people):
    john, other = sorted((people / "models").glob("*.h5"))
    audio = people / "test/john/john.wav"
    alone = [pat_tools.score(audio, each)[0].score for each in (john, other)]
    assert [each.score for each in pat_tools.score(audio, [john, other], cohort=False)] == pytest.approx(
        alone, abs=1e-3
    )
    posterior = np.exp(alone) / (1 + np.exp(alone).sum())
    found = [each.score for each in pat_tools.score(audio, [john, other])]
    assert found == pytest.approx(np.log(posterior / (1 - posterior)), abs=1e-3)
    twice = pat_tools.score(audio, {"a": john, "b": john})
    assert [each.score for each in twice] == pytest.approx([alone[0]] * 2, abs=1e-3)


def test_older_and_paper_models_rank_by_likelihood_and_have_no_score(run, people):
    run("gmm-train", people / "train/john", "--preset", "paper", "--components", 4, "-o", "paper.h5")
    (row,) = run("gmm-score", people / "test/john", "-m", "paper.h5").rows
    assert (row["rank"], row["score"], row["match"]) == ("1", "", "")
    done = run("gmm-score", people / "test/john", "-m", people / "models", "-m", RELEASED)
    assert [row["score"] == "" for row in done.rows] == [False, False, True]
    assert np.argsort(done.column("rank")).tolist() == np.argsort(-done.column("log_likelihood")).tolist()
    assert "train it again" in run("gmm-diarize", people / "test", "-m", RELEASED, status=2).err


TRIALS = "john john target\nljspeech john nontarget\njohn ljspeech nontarget\nljspeech ljspeech target\n"


def test_trials_give_the_same_scores_and_their_summary_is_scikit_learns(run, people):
    Path("trials").write_text(
        TRIALS + "john ljspeech target\n"
    )  # The last is wrong, so that there are errors.
    flags = people / "test", "-m", people / "models"
    done = run("gmm-score", *flags, "--trials", "trials", "-j", 2)
    scores, truth = done.column("score"), done.column("target") == 1
    assert scores[:4].tolist() == run("gmm-score", *flags).column("score").tolist()
    (row,) = run("gmm-score", *flags, "--trials", "trials", "--summary", "--plot", "det.png").rows
    false_alarms, hits, _ = metrics.roc_curve(truth, scores)
    assert float(row["min_dcf"]) == pytest.approx((1 - hits + 99 * false_alarms).min(), abs=1e-4)
    weights = np.where(truth, 2, 3)
    bits = metrics.log_loss(truth, 1 / (1 + np.exp(-scores)), sample_weight=weights) / np.log(2)
    assert float(row["cllr"]) == pytest.approx(bits, abs=1e-3)
    assert (row["trials"], row["targets"], row["eer"]) == ("5", "3", "20.00")  # where the tied scores cross
    assert Path("det.png").read_bytes().startswith(b"\x89PNG")


def test_recordings_enrol_in_trials_and_each_is_read_once(run, people):
    paths = {
        f"{who}-{part}": people / part / who / f"{who}.wav"
        for part in ("train", "test")
        for who in ("john", "ljspeech")
    }
    Path("wav.scp").write_text(
        "".join(f"{key} echo {key} >> read; cat {path} |\n" for key, path in paths.items())
    )
    Path("trials").write_text("1 john-train john-test\n0 john-train ljspeech-test\n1 john-test john-train\n")
    done = run("gmm-score", "--list", "wav.scp", "--allow-commands", "--trials", "trials")
    assert done.column("match").tolist() == done.column("target").tolist() == [1, 0, 1]
    assert sorted(Path("read").read_text().split()) == ["john-test", "john-train", "ljspeech-test"]


def test_a_trial_of_no_recording_is_named_and_spoils_only_a_summary(run, people):
    Path("trials").write_text(TRIALS + "john zoe nontarget\n")
    flags = people / "test", "-m", people / "models", "--trials", "trials"
    assert len(run("gmm-score", *flags, status=1, says="zoe: the trials name it").rows) == 4
    assert not run("gmm-score", *flags, "--summary", status=1).out
    run("gmm-score", *flags, "-o", "out.csv", status=1)
    assert not Path("out.csv").exists()
    run("gmm-score", *flags, "-o", "trials", status=2, says="also an input")
    run("gmm-score", *flags, "--against-own", status=2, says="no effect")
