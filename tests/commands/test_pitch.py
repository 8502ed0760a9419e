import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile

from pat_tools.api.common.models import BUILT_IN
from scripts import synthetic
from scripts.signals import load_f0


def test_columns_times_and_values(run, vowels):
    done, truth = run("pat-pitch", "vowels/a.wav", "--unvoiced", "NA"), load_f0(vowels / "a.f0.csv")
    assert list(done.rows[0]) == ["file", "time", "f0", "voicing", "energy_db"]
    assert (done.rows[0]["file"], done.rows[0]["f0"]) == ("vowels/a.wav", "NA")
    np.testing.assert_allclose(done.column("time"), np.arange(141) / 100)
    assert float(done.rows[70]["f0"]) == pytest.approx(truth[70], rel=0.01)
    assert [row["f0"] != "NA" for row in done.rows] == list(done.column("voicing") >= 0.5)


def test_channels(run):
    soundfile.write("two.wav", np.column_stack([synthetic.vowel(f0)[0] for f0 in (110, 250)]), 16000)
    row = run("pat-pitch", "two.wav", "--channel", 2).rows[70]
    assert (row["file"], float(row["f0"])) == ("two.wav:ch2", pytest.approx(250, rel=0.02))
    run("pat-pitch", "two.wav", "--channel", "each", "--out-dir", "out")
    assert sorted(path.name for path in Path("out").glob("*.csv")) == ["two.ch1.f0.csv", "two.ch2.f0.csv"]
    assert "no channel 3" in run("pat-pitch", "two.wav", "--channel", 3, status=1).err


def test_flags_widen_the_paper_presets_range(run):
    soundfile.write("high.wav", synthetic.vowel(520)[0], 16000)
    assert run("pat-pitch", "high.wav", "--preset", "paper", "--fmax", 600).column("f0")[70] == pytest.approx(
        520, rel=0.02
    )


def test_wav_scp_with_a_command(run, vowels):
    Path("wav.scp").write_text("one vowels/a.wav\ntwo cat vowels/a.wav |\nthree false |\n")
    done = run("pat-pitch", "--list", "wav.scp", "--allow-commands", status=1)
    assert "three: its command exited with 1" in done.err
    assert [row["file"] for row in done.rows[::141]] == ["one", "two"]
    np.testing.assert_array_equal(*done.column("f0").reshape(2, -1))


@pytest.mark.parametrize("preset", ["default", "paper"])
def test_given_voicing_is_obeyed(run, vowels, preset):
    labels = np.zeros(141, int)
    labels[10:60] = 1
    Path("labels.csv").write_text("time,voiced\n" + "".join(f"{k / 100},{v}\n" for k, v in enumerate(labels)))
    f0 = run("pat-pitch", "vowels/i.wav", "--voicing", "labels.csv", "--preset", preset).column("f0")
    np.testing.assert_array_equal(f0 > 0, labels)
    np.testing.assert_allclose(f0[25:60], load_f0(vowels / "i.f0.csv")[25:60], rtol=0.02)


def test_a_model_from_a_pipe_and_the_umbrella(run, vowels):
    expected = run("pat-pitch", "vowels/a.wav").out
    assert run("pat-tools", "pitch", "vowels/a.wav", "-m", "-", stdin=BUILT_IN.read_bytes()).out == expected
    assert run("pat-tools", "pat-pitch", "vowels/a.wav").out == expected


def test_awkward_names_reach_pat_eval(run, vowels):
    for ending in ".wav", ".f0.csv":
        shutil.copy(f"vowels/a{ending}", f'=1+1, "é"{ending}')
    done = run("pat-pitch", '=1+1, "é".wav')
    assert done.rows[0]["file"] == '\'=1+1, "é".wav'
    assert run("pat-eval", "-", "--reference", ".", stdin=done.out).rows[0]["file"] == done.rows[0]["file"]


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--fmax 2000", "outside the model's range"),
        ("--fmin 300 --fmax 200", "below fmax"),
        ("--preset paper --fmax 5000", "outside the model's range"),
        ("--hop 0", "in seconds"),
        ("--hop nan", "in seconds"),
        ("--channel 0", "from 1"),
        ("--unvoiced a,b", "a word or a number"),
        ("--set window=200", "trained with window"),
        ("--set colour=1", "no setting 'colour'"),
        ("-o a.csv --out-dir out", "exclude"),
    ],
)
def test_wrong_usage(run, example, flags, cause):
    done = run("pat-pitch", example, *flags.split(), status=2)
    assert cause in done.err
    assert not done.out
