from contextlib import suppress

import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from pat_tools.errors import InputError
from pat_tools.formats.files import read_text
from pat_tools.formats.labels import label_files
from pat_tools.formats.labels.phones import SILENCE, unify
from pat_tools.formats.labels.spans import AudioInfo

ROWS = [(0, 0.25, "sil"), (0.25, 0.5, "ʃ"), (0.5, 1, "a")]
SECONDS = "0 0.25 sil\n0.25 0.5 ʃ\n0.5 1 a\n"
HTK = "0 2500000 sil\n2500000 5000000 ʃ\n5000000 10000000 a\n"
CTM = "x 1 0.00 0.25 sil\nx 1 0.25 0.25 ʃ 0.9\nx 1 0.50 0.50 a\n"
MLF = f'#!MLF!#\n"*/x.rec"\n{HTK}.\n'


def read(path, duration=1.0, rate=16000, channel=None, tier=None):
    """The rows of the first recording in a file."""
    for _, reader in label_files.readers(label_files.load(str(path)), str(path), tier):
        found = reader(AudioInfo(duration, rate, channel))
        return found and list(zip(found.starts.round(6), found.ends.round(6), found.labels, strict=True))


def saved(folder, name, content):
    (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder / name


def htk(*names):
    edges = [0, 1000000, 2500000, 4000000, 5000000, 7000000, 10000000]
    return "".join(f"{edges[n]} {edges[n + 1]} {name}\n" for n, name in enumerate(names))


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("x.lab", HTK),
        ("x.lab", SECONDS),
        ("x.lab", HTK.replace("\n", " -31.5 WORD\r\n").encode("utf-16")),
        ("x.lab", HTK.replace("\n", "\r").encode("utf-16-be")),
        ("x.lab", "\ufeff#\n# aligned\n" + HTK + "10000000 10000000 sp\n///\n0 10000000 o\n"),
        ("x.lab", HTK.replace("ʃ", "sil-ʃ+a").replace(" a", " ʃ-a")),
        ("x.lab", htk(*(f"x^y-{p}+z=w@1_2/A:0-1+2[{n}]" for _, _, p in ROWS for n in (2, 3)))),
        ("x.rec", htk("s2 -1.5 sil -3.0", "s4 -1.5", "s2 -1.5 ʃ -3.0 SHAH", "s3 -1.5", "s2 a", "s3")),
        ("x.lab", "separator ;\nnfields 1\n#\n\t0.25\t26\tsil ; score -1 ;\n0.5 26 ʃ;\n1.0 26 a\n"),
        ("x.PHN", "0 4000 sil\n4000 8000 ʃ\n8000 16000 a\n"),
        ("x.phn", "Take 1\nstart end phone\n\n" + SECONDS.replace("0.", ".")),
        ("x.txt", SECONDS.replace(" ", "\t").replace(".", ",") + "\\\t100,0\t900,0\n0,7\t0,7\ta point\n"),
        ("x.mlf", MLF),
        ("aligned", MLF),
        ("x.ctm", ";; a comment\n" + "".join(reversed(CTM.splitlines(keepends=True)))),
        ("x.ctm", CTM.replace("0.50 0.50", "0.49 0.55")),
        ("aligned", CTM),
    ],
)
def test_every_format_gives_the_same_labels(tmp_path, name, content):
    assert read(saved(tmp_path, name, content)) == ROWS


def test_a_repeated_phone_stays_two(tmp_path):
    path = saved(tmp_path, "x.lab", htk("a[2]", "a[3]", "a[2]", "a[3]", "a[2]", "a[3]"))
    assert read(path) == [(start, end, "a") for start, end, _ in ROWS]


@pytest.mark.parametrize(
    "content",
    [
        "",
        "\n",
        "a cat\nsat",
        "1984 was cold",
        "1 2 3",
        "4 5",
        "0 16000 I don't know.",
        '#!MLF!#\n"x.lab"\na\n2\n.',
    ],
)
def test_a_transcript_has_no_timed_labels(tmp_path, content):
    assert read(saved(tmp_path, "x.lab", content)) is None


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.lab", SECONDS + "1 1.2 o", "end at 1.2 s .* the audio at 1 s"),
        ("x.lab", "0 250 a\n250 1000 o", "read as seconds"),
        ("x.phn", HTK, "read as samples at 16000 Hz"),
        ("x.phn", "0 4000 a\n4000 5333 h#", "end at 0.33"),
        ("x.lab", "0 200000 a\n200000 400000 o", "end at 0.04 s"),
        ("x.lab", SECONDS.replace("0.5 1", "0.4 1"), "'a' at 0.4 s overlaps 'ʃ'"),
        ("x.lab", SECONDS + "0.9 0.8 o", "ends earlier"),
        ("x.lab", "-2 -1 o\n" + SECONDS, "before the audio"),
        ("x.lab", "O" + SECONDS[1:], "line 1"),
        ("x.txt", "#REF!" + SECONDS[1:].replace(" ", "\t"), "line 1"),
        ("x.txt", SECONDS.replace(" ", ","), "it is CSV"),
        ("x.txt", SECONDS.replace(" ", ";").replace(".", ","), "it is CSV"),
        ("x.lab", SECONDS + "1 nan o", "line 4"),
        ("x.lab", "0 0.5 é\n0.5 1 a".encode("latin-1"), "not UTF-8"),
        ("x.lab", HTK.encode("utf-16")[:-1], "not text"),
        ("x.lab", b"RIFF\0\0\0\0", "not text"),
        ("x.mlf", MLF.replace("5000000 1", "? 1"), "line 5"),
        ("x.mlf", "#!MLF!#\n" + HTK, "must start with a name"),
        ("x.ctm", CTM + "x 1 0.9\n", "line 4"),
        ("x.ctm", HTK, "line 1"),
        ("x.ctm", CTM + "x 2 0 1 o\n", "channels 1, 2 .* --channel"),
    ],
)
def test_faulty_labels_are_refused_with_their_cause(tmp_path, name, content, cause):
    with pytest.raises(InputError, match=cause):
        read(saved(tmp_path, name, content))


def test_the_last_pause_may_be_left_out(tmp_path):
    assert read(saved(tmp_path, "x.ctm", CTM), duration=3.5) == ROWS
    with pytest.raises(InputError, match="the audio at 10 s"):
        read(tmp_path / "x.ctm", duration=10)


@pytest.mark.parametrize("names", ["12", "01", "AB", "ab"])
def test_the_channels_of_a_ctm(tmp_path, names):
    path = saved(tmp_path, "x.ctm", f"x {names[1]} 0 1 right\nx {names[0]} 0 0.05 left\n")
    assert [read(path, channel=n) for n in (1, 2, 3)] == [[(0, 0.05, "left")], [(0, 1, "right")], []]
    assert read(saved(tmp_path, "x.ctm", CTM), channel=2) == ROWS


@pytest.mark.parametrize(("name", "megabytes"), [("x.lab", 256), ("x.ctm", 4096)])
def test_a_huge_file_is_refused_unread(tmp_path, name, megabytes):
    with (tmp_path / name).open("wb") as file:
        file.truncate(megabytes * 2**20 + 1)
    with pytest.raises(InputError, match=f"limit of {megabytes} MB"):
        read(tmp_path / name)


def test_an_endless_stream_is_refused():
    with pytest.raises(InputError, match="limit of 1 MB"):
        read_text("/dev/zero", 1)


@given(st.lists(st.tuples(st.integers(1, 40), st.text("aS@{:ʃ=", min_size=1)), min_size=2, max_size=9))
def test_rows_come_back(tmp_path_factory, phones):
    edges = np.cumsum([0, *(frames for frames, _ in phones)])
    rows = [(edges[n], edges[n + 1], name) for n, (_, name) in enumerate(phones)]
    for name, lines in {
        "x.lab": [f"{a * 10**5} {b * 10**5} {label}" for a, b, label in rows],
        "x.phn": [f"{a * 160} {b * 160} {label}" for a, b, label in rows],
        "x.txt": [f"{a / 100}\t{b / 100}\t{label}" for a, b, label in rows],
        "x.ctm": [f"x 1 {a / 100} {(b - a) / 100} {label}" for a, b, label in rows],
    }.items():
        path = saved(tmp_path_factory.getbasetemp(), name, "\n".join(lines))
        assert read(path, edges[-1] / 100) == [(a / 100, b / 100, label) for a, b, label in rows]


WORDS = [
    "0",
    "1",
    "0.5",
    "-1",
    "1e99",
    "1e999",
    "10000000",
    "a",
    "a[2]",
    "s2",
    "a-b+c",
    "#",
    ".",
    '"x"',
    "\\",
]
LINES = st.lists(st.lists(st.sampled_from(WORDS), max_size=5).map(" ".join), max_size=5).map("\n".join)


@settings(max_examples=300)
@given(st.binary(max_size=40) | LINES, st.sampled_from(label_files.ENDINGS), st.sampled_from([None, 2]))
@example("#\n0 0", ".lab", None)
def test_garbage_gives_an_input_error_or_sound_segments(tmp_path_factory, content, ending, channel):
    with suppress(InputError):
        rows = read(saved(tmp_path_factory.getbasetemp(), f"x{ending}", content), channel=channel)
        edges = [0, *(time for row in rows or [] for time in row[:2]), 1]
        assert edges == sorted(edges)


@pytest.mark.parametrize(
    ("spellings", "names"),
    [
        ("AH0 AH1 ER2 S", "AH AH ER S"),
        ("ah0 ah ax-h s", "ah ah ax-h s"),
        ("AH0 ah S s SH sh iy spn", "AH AH S S SH SH iy spn"),
        ("s S e E 2 9 2: OY aI @", "s S e E 2 9 2: OY aI @"),
        ("s S", "s S"),
        ("AH1 ah s S e E", "AH AH s S e E"),
        ("a1 a3 ao1 ao2 er2 sh", "a1 a3 ao1 ao2 er2 sh"),
        ("aa1 aa2 aa6", "aa1 aa2 aa6"),
        ("AH0_B AH1_E S_S SIL_S t_h", "AH AH S sil t_h"),
        ("\u00e3 a\u0303 t\u02b0 th", "\u00e3 \u00e3 t\u02b0 th"),
    ],
)
def test_phone_names(spellings, names):
    assert unify(spellings.split()) == dict(zip(spellings.split(), names.split(), strict=True))


def test_every_pause_is_silence():
    assert set(unify(["sil", "SP", "pau", "h#", "", " ", "<p:>", "silB"]).values()) == {SILENCE}


@given(st.lists(st.sampled_from(["AH0", "ah", "Ah1", "s", "S", "e", "ao1", "a3", "", "IY_B"])), st.data())
def test_names_do_not_depend_on_order(spellings, data):
    assert unify(spellings) == unify(iter(data.draw(st.permutations(spellings * 2))))


@pytest.mark.parametrize(
    ("name", "duration", "count", "second"),
    [
        ("audacity/audacity_labels_empty_value.txt", 9, 3, (4, 7, "")),
        ("ctm/supervision.ctm", 0.5, 5, (0.18, 0.2, "of")),
        ("ctm/supervision_with_scores.ctm", 0.5, 5, (0.18, 0.2, "of")),
        ("htk/BASIC5000_0001.lab", 3.19, 43, (0.3125, 0.3525, "m")),
        ("htk/p225_001.lab", 2.05, 15, (0.085, 0.285, "pau")),
        ("htk/p226_003.lab", 8.36, 72, (0.15, 0.45, "pau")),
        ("hts/arctic_a0001.lab", 3.355, 37, (0.205, 0.34, "ao")),
        ("hts/arctic_a0009_phone.lab", 3.095, 40, (0.13, 0.205, "hh")),
        ("hts/arctic_a0009_state.lab", 3.095, 40, (0.13, 0.205, "hh")),
        ("mlf/aligned.3.mlf", 4.56, 48, (0.93, 1.04, "oo")),
        ("phn/bad_bead_booed.phn", 2.2, 9, (0.17, 0.5, "ae")),
        ("phn/friendly.phn", 1.04, 18, (0.05, 0.07, "r")),
        ("xlabel/arctic_a0001.lab", 4.56, 48, (0.934, 1.044, "oo")),
        ("xlabel/jmk_arctic_a0005.lab", 1.4, 17, (0.05575, 0.11825, "w")),
        ("xlabel/key.lab", 2.02, 6, (0.173428, 0.245849, "x")),
        ("textgrid/acoustic_corpus.TextGrid", 26.72, 203, None),
        ("textgrid/bobby_phones.TextGrid", 1.19, 15, (0.064691, 0.08439, "B")),
        ("textgrid/bobby_phones_elan.TextGrid", 1.19, 15, (0.064691, 0.08439, "B")),
        ("textgrid/mary.TextGrid", 1.87, 16, (0.31542, 0.385268, "m")),
        ("textgrid/mary_longfile.TextGrid", 1.87, 16, (0.31542, 0.385268, "m")),
        ("textgrid/long_format.TextGrid", 1500, 104, (1361.8925, 1362.0125, "R")),
        ("textgrid/short_format.TextGrid", 1500, 104, (1361.8925, 1362.0125, "R")),
        ("textgrid/maus_test.TextGrid", 5, 21, None),
        ("textgrid/mfa_test.TextGrid", 5, 21, None),
    ],
)
def test_real_labels(corpora, name, duration, count, second):
    rows = read(corpora / "formats" / name, duration)
    assert len(rows) == count
    assert second in (None, rows[1])


def test_real_states_join_into_their_phones(corpora):
    states, phones = (read(corpora / f"formats/hts/arctic_a0009_{x}.lab", 3.1) for x in ("state", "phone"))
    assert states == phones


def test_a_real_mlf_without_times(corpora):
    assert read(corpora / "formats/mlf/utts.mlf") is None


@pytest.mark.parametrize(
    ("name", "cause"),
    [
        ("audacity/audacity_labels_de.txt", "'speech_male' at 43512.4 s overlaps 'music'"),
        ("audacity/audacity_labels_en.txt", "'speech_male' at 43512.4 s overlaps 'music'"),
        ("textgrid/fave_stereo.TextGrid", "--tier .* 3 'Speaker 1 - phone'"),
        ("textgrid/vietnamese.TextGrid", "--tier .* 'talker'"),
    ],
)
def test_real_files_that_are_not_one_row_of_phones(corpora, name, cause):
    with pytest.raises(InputError, match=cause):
        read(corpora / "formats" / name, 43532)
