import csv
import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pat_tools.dsp.tracks.contour import PitchTrack
from pat_tools.errors import InputError
from pat_tools.formats.tables import table, tracks

CLEAN = "time,f0\n0.00,0\n0.01,100.5\n0.02,101.25\n"


def read(tmp_path, content, *columns):
    path = tmp_path / "track.csv"
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return tracks.read(path, *columns)


@given(st.lists(st.integers(-(10**12), 10**12), min_size=1, max_size=20), st.integers(0, 6))
def test_numbers_are_written_as_python_writes_them(wholes, decimals):
    values = np.array(wholes) / 10**decimals
    text = b"".join(table.numeric_rows("x", [(values, decimals)])).decode()
    assert text == "".join(f"x,{value:.{decimals}f}\n" for value in values)


@given(
    st.lists(
        st.tuples(st.floats(-1e9, 1e9) | st.just(np.nan), st.integers(0, 300), st.integers(0, 1)), max_size=9
    )
)
def test_columns_of_any_width_with_gaps_and_texts(rows):
    values, counts, choices = np.array(rows).reshape(-1, 3).T
    values, texts = values.round(2), [["ä,\n", "m"], ["", "m"]]
    chunks = table.numeric_rows("þ\udcff", [(values, 2), (counts, 0)], "ÿ/a", texts, choices.astype(int))
    assert list(csv.reader(io.StringIO(b"".join(chunks).decode(errors="surrogateescape")))) == [
        ["þ\udcff", "ÿ/a" if np.isnan(value) else f"{value:z.2f}", str(count), *texts[choice]]
        for value, (_, count, choice) in zip(values, rows, strict=True)
    ]


@given(st.text(st.sampled_from("=+-@'\",;\t\n\r é日a."), min_size=1, max_size=6))
def test_any_name_stays_text_and_comes_back(tmp_path_factory, name):
    track = PitchTrack(0.01, np.array([0, 100.0]), np.array([0, 1.0]), np.array([-80, -20.0]), 0.01, 8000)
    content = tracks.HEADER + b"".join(tracks.rows(name, track, "NA"))
    cell = list(csv.reader(io.StringIO(content.decode(), newline="")))[1][0]
    assert cell == "-" or cell[0] not in "=+-@\t\r"
    contours = read(tmp_path_factory.getbasetemp(), content)
    assert list(contours) == [name]
    assert contours[name].f0.tolist() == [0, 100]


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", " , "),
        "sep=;\n" + CLEAN.replace(",", ";"),
        "Pitch over time for Zoë,\n,\n\n".encode("cp1252") + CLEAN.replace("\n", "\n,\n\n").encode(),
        '"Time (s)","F0_Hz",,\n"0,00",NA,,\n"0,01","100,5"\n2e-2,101.25,,\n',
        "f0,note,time\n101.25,,0.02\n,breath,0\n100.5,,0.01",
        "time,f0\n0,--undefined--\ntime,f0\n0.01,100.5\n0.02,101.25\n",
    ],
)
def test_a_track_as_people_save_it(tmp_path, content):
    (contour,) = read(tmp_path, content).values()
    assert (contour.time.tolist(), contour.f0.tolist()) == ([0, 0.01, 0.02], [0, 100.5, 101.25])


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "no header"),
        ("time,f0\n", "no rows"),
        ("time,pitch\n0,1\n", "no column named f0"),
        ("time,f0,f0\n0,1,2\n", "two columns"),
        (CLEAN + "0,03,102,5\n", "line 5 has 4 cells"),
        (CLEAN + "0.03\n", "line 5 has 1 cells"),
        (CLEAN + "0.03,high\n", "line 5: f0 'high' is not a number"),
        (CLEAN + ",100\n", "line 5: time"),
        (CLEAN + "0.01,100\n", "line 5: time '0.01' occurs twice"),
    ],
)
def test_a_faulty_track_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, content)


def test_voicing_labels(tmp_path):
    (contour,) = read(
        tmp_path, "time,voiced\n0,FALSE\n0.01,TRUE\n0.02,1\n0.03,0\n", tracks.VOICING_COLUMNS
    ).values()
    assert (contour.f0 > 0).tolist() == [False, True, True, False]
