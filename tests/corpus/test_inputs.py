import os

import pytest

from pat_tools import Inputs
from pat_tools.corpus.parallel.cores import available_cores
from pat_tools.errors import InputError, UsageError


def found(*paths, **options):
    with Inputs(paths, **options).recordings() as sources:
        return [(source.name, source.stem) for source in sources]


@pytest.fixture(autouse=True)
def tree(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "c/b.WAV", "c/a/z.1.flac", "c/.hidden.wav", "c/.git/x.wav", "c/notes.txt", "my talk.wav":
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).touch()


def test_folders_are_searched_in_order_and_links_do_not_loop():
    os.symlink("..", "c/a/up")
    assert found("c", "c/a/z.1.flac") == [
        ("c/a/z.1.flac", "a/z.1"),
        ("c/b.WAV", "b"),
        ("c/a/z.1.flac", "z.1"),
    ]


def test_no_audio_is_an_error(tmp_path):
    (tmp_path / "bare").mkdir()
    with pytest.raises(InputError, match="no audio"):
        found("bare")


def test_lists_of_paths_and_keys(tmp_path):
    (tmp_path / "list").write_text(
        '\ufeffmy talk.wav\r\n\r\n# a remark\r\n "c/b.WAV" \r\nutt1\tmy talk.wav\r\n'
    )
    assert found(lists=["list"]) == [("my talk.wav", "my talk"), ("c/b.WAV", "b"), ("utt1", "utt1")]


def test_commands_need_permission(tmp_path):
    (tmp_path / "wav.scp").write_text("utt1 touch ran |\n")
    with pytest.raises(UsageError, match="--allow-commands"):
        found(lists=["wav.scp"])
    assert not (tmp_path / "ran").exists()


def test_audio_in_a_kaldi_archive_is_named_as_such(tmp_path):
    (tmp_path / "wav.scp").write_text("utt1 data/wav.ark:5\n")
    with pytest.raises(InputError, match="utt1 lies in a Kaldi archive"):
        found(lists=["wav.scp"])


def test_slurm_limits_the_cores(monkeypatch):
    monkeypatch.setenv("SLURM_CPUS_PER_TASK", "1")
    assert available_cores() == 1
