"""The manual's commands run, its links lead somewhere, and its reference is current."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile

import pat_tools
from pat_tools.cli.pat_tools import COMMANDS
from scripts.make_reference import reference

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
BLOCK = re.compile(r"^```(sh|python)\n(.*?)^```", re.MULTILINE | re.DOTALL)
# These need a clone, a job queue, a cluster or a microphone, and have tests of their own.
ELSEWHERE = re.compile(r"\b(make|pip|uv|sbatch|parallel|dask|dask_jobqueue|arecord)\b|--scheduler")
ENVIRONMENT = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}


@pytest.fixture(scope="module")
def desk(example, tmp_path_factory):
    """The files that the examples name."""
    root = tmp_path_factory.mktemp("desk")
    for who, voice in {"anna": "ljspeech", "ben": "john"}.items():
        (root / "corpus" / who).mkdir(parents=True)
        for ending in ".flac", ".txt":
            shutil.copy(
                example.with_name(f"synthetic-{voice}{ending}"), root / "corpus" / who / f"{who}1{ending}"
            )
    samples, text = soundfile.read(example)[0], example.with_suffix(".txt").read_text()
    for name in "talk", "noisy", "child", "word":
        soundfile.write(root / f"{name}.wav", samples, 16000)
    soundfile.write(root / "call.flac", np.column_stack([samples, samples / 2]), 16000)
    pair = [soundfile.read(each)[0] for each in sorted(root.glob("corpus/*/*.flac"))]
    soundfile.write(root / "interview.wav", np.concatenate(pair), 16000)
    texts = {
        "talk.txt": text,
        "call.txt": text,
        "data/text": f"rec {text}",
        "names.dict": "NGUYEN W IH1 N",
        "segments": "utt rec 1 3",
    }
    for name, content in (texts | dict.fromkeys(["wav.scp", "data/wav.scp"], "rec talk.wav")).items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(content)
    shutil.copytree(root / "corpus/anna", root / "anna")
    shutil.copytree(root / "corpus", root / "memos")
    pat_tools.Aligner().write(
        shutil.copytree(root / "corpus", root / "aligned"), out_dir=root / "aligned", jobs=1
    )
    shutil.copytree(root / "corpus", root / "texts")
    pat_tools.Tracker().write(root / "corpus", out_dir=root / "corpus", jobs=1)
    pat_tools.train_speakers(
        pat_tools.Inputs([root / "corpus"], speakers="folders"), root / "speakers", jobs=1
    )
    shutil.copytree(root / "corpus", root / "normalized")
    return root


def runnable(page):
    blocks = BLOCK.findall(page.read_text())
    lines = [
        (kind, part) for kind, code in blocks for part in (code.splitlines() if kind == "sh" else [code])
    ]
    return [(kind, code) for kind, code in lines if not ELSEWHERE.search(code)]


@pytest.mark.skipif(not shutil.which("sox"), reason="the examples use sox")
@pytest.mark.parametrize("page", list(filter(runnable, PAGES)), ids=lambda page: page.name)
def test_the_examples_run(desk, tmp_path, page):
    shutil.copytree(desk, tmp_path, dirs_exist_ok=True)
    for kind, code in runnable(page):
        program = ["bash", "-e", "-o", "pipefail"] if kind == "sh" else [sys.executable]
        done = subprocess.run([*program, "-c", code], cwd=tmp_path, env=ENVIRONMENT, capture_output=True)
        assert done.returncode == 0, f"{code}\n{done.stderr.decode()}"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings
        ]


def test_the_reference_is_current():
    assert (ROOT / "docs/reference.md").read_text() == reference(), "run: make docs"


@pytest.mark.parametrize("name", COMMANDS)
def test_bash_completes_options(name):
    variable = f"_{name.upper().replace('-', '_')}_COMPLETE"
    script = f'eval "$({variable}=bash_source {name})"; COMP_WORDS=({name} --vers); COMP_CWORD=1; '
    script += f'_{name.replace("-", "_")}_completion {name}; echo "${{COMPREPLY[@]}}"'
    assert (
        subprocess.run(["bash", "-c", script], env=ENVIRONMENT, capture_output=True, text=True).stdout
        == "--version\n"
    )
