"""Uncompressed files whose headers misstate their length."""

import os

import numpy as np
import pytest
import soundfile
from hypothesis import given
from hypothesis import strategies as st

from pat_tools.errors import InputError
from pat_tools.formats.audio import reading

LIST = b"LIST" + (1012).to_bytes(4, "little") + b"INFOICMT" + (1000).to_bytes(4, "little") + b"x" * 1000
TAGS = [b"", LIST, b"ID3\3\0\0\0\0\x10\0" + b"y" * 2048, b"TAG".ljust(128)]


def samples(path):
    with open(path, "rb", buffering=0) as file:
        stream = reading.load(file).stream()
        return np.concatenate(list(stream.blocks())) * stream.level


def resized(content, name, size, order="little"):
    at = content.index(name) + 4
    return content[:at] + size.to_bytes(4, order) + content[at + 4 :]


@given(
    subtype=st.sampled_from(["PCM_16", "PCM_24", "PCM_U8", "FLOAT", "ULAW", "IMA_ADPCM", "MS_ADPCM"]),
    channels=st.integers(1, 2),
    stated=st.none() | st.integers(0, 7000) | st.sampled_from([0x7FFFF000, 0xFFFFFFFF]),
    tag=st.sampled_from(TAGS),
)
def test_a_wav_gives_its_samples_and_not_its_tags(speech, tmp_path_factory, subtype, channels, stated, tag):
    path = tmp_path_factory.getbasetemp() / "length.wav"
    soundfile.write(path, np.column_stack([speech[8000:28000]] * channels), 16000, subtype)
    expected, content = samples(path), path.read_bytes()
    path.write_bytes((content if stated is None else resized(content, b"data", stated)) + tag)
    np.testing.assert_array_equal(samples(path), expected)


@pytest.mark.parametrize("counted", [36, 44])
def test_a_header_counted_into_the_size(speech, tmp_path, counted):
    soundfile.write(path := tmp_path / "a.wav", speech, 16000)
    expected, content = samples(path), resized(path.read_bytes(), b"data", 2 * len(speech) + counted)
    path.write_bytes(content)
    np.testing.assert_array_equal(samples(path), expected)
    path.write_bytes(content[:-1000])
    with pytest.raises(InputError, match="truncated"):
        samples(path)


@pytest.mark.parametrize(("kind", "name"), [("AIFF", b"SSND"), ("AU", b"\0\0\0\x18")])
def test_a_stale_size_in_other_formats(speech, tmp_path, kind, name):
    soundfile.write(path := tmp_path / "a", speech, 16000, format=kind)
    expected = samples(path)
    path.write_bytes(resized(path.read_bytes(), name, 32000, "big"))
    np.testing.assert_array_equal(samples(path), expected)


@pytest.mark.parametrize("stated", [1000, 0x7FFFF000])
def test_a_size_that_wrapped_or_was_outgrown(tmp_path, stated, monkeypatch):
    from pat_tools.formats.audio import truncation

    soundfile.write(path := tmp_path / "a.wav", np.full(4000, 0.3), 16000)
    path.write_bytes(head := resized(path.read_bytes(), b"data", stated))
    os.truncate(path, end := 44 + 2**32 + 1000)  # sparse
    with path.open("ab") as file:
        file.write(LIST)
    # Reading gigabytes of zeros takes long, so only their first and last blocks are searched.
    whole = truncation.chunks
    monkeypatch.setattr(
        truncation,
        "chunks",
        lambda file, start, end, **more: [
            *whole(file, start, min(start + 2**20, end), **more),
            *whole(file, max(start, end - 2**20), end, **more),
        ],
    )
    with path.open("rb", buffering=0) as file:
        assert truncation.extent(file, head)[:2] == (44, end)


@pytest.mark.parametrize("kind", ["WAV", "FLAC", "AIFF", "W64", "RF64", "CAF", "AU"])
def test_joined_files_are_refused(speech, tmp_path, kind):
    soundfile.write(path := tmp_path / "a", speech, 16000, format=kind)
    path.write_bytes(path.read_bytes() * 2)
    with pytest.raises(InputError, match="joined"):
        samples(path)


def test_what_follows_the_samples_is_metadata_or_another_file(speech, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", speech, 16000)
    expected, content = samples(path), path.read_bytes()
    xml = b"<?xml version='1.0'?><note>The quick brown fox</note>\n" * 80
    for whole in (
        content + xml,
        content + b"iXML\0\0\1\0" + xml,
        resized(content, b"data", len(content)) + LIST,
    ):
        path.write_bytes(whole)
        np.testing.assert_array_equal(samples(path), expected)
    piped = resized(content[:36] + LIST + content[36:], b"data", 0xFFFFFFFF)
    for whole in piped * 2, content + TAGS[2] + b"\xff\xfb" * 999:
        path.write_bytes(whole)
        with pytest.raises(InputError, match="joined"):
            samples(path)


def test_a_tag_before_a_wav_does_not_hide_a_truncation(speech, tmp_path):
    soundfile.write(path := tmp_path / "a.wav", speech, 16000)
    expected, content = samples(path), TAGS[2] + path.read_bytes()
    path.write_bytes(content)
    np.testing.assert_array_equal(samples(path), expected)
    path.write_bytes(content[:60_000])
    with pytest.raises(InputError, match="truncated"):
        samples(path)
