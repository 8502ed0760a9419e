PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin
# The folder of public corpora; docs/benchmarks.md gives its layout.
CORPORA = $(or $(PAT_CORPORA),../shared/corpora)
DEMO = build/demo

.PHONY: demo test lint bench-pitch bench-synth bench-cluster bench-voice bench-scale model examples
.DELETE_ON_ERROR:

demo: $(VENV)/.installed
	mkdir -p $(DEMO)
	$(BIN)/pat-pitch docs/examples --out-dir $(DEMO)/pitch --force
	sed -n '1p;42,46p' $(DEMO)/pitch/synthetic-john.f0.csv
	$(BIN)/pat-train docs/examples --voiced-clusters 8 --unvoiced-clusters 4 -o $(DEMO)/pat.h5
	$(BIN)/pat-info $(DEMO)/pat.h5 | grep -A3 '^training'
	$(BIN)/pat-pitch docs/examples -m $(DEMO)/pat.h5 | $(BIN)/pat-eval - --reference $(DEMO)/pitch | cut -d, -f1-7
	$(BIN)/pat-cluster docs/examples -m $(DEMO)/pat.h5 --format textgrid --out-dir $(DEMO)/clusters --force
	$(BIN)/pat-synth docs/examples --pitch-shift 4 --out-dir $(DEMO)/higher --force
	$(BIN)/pat-cluster docs/examples | $(BIN)/pat-synth --params - --out-dir $(DEMO)/coded --force
	$(BIN)/lsp-train docs/examples/synthetic-ljspeech.flac -o $(DEMO)/voice.h5
	$(BIN)/lsp-normalize docs/examples/synthetic-john.flac -m $(DEMO)/voice.h5 -o $(DEMO)/john-as-ljspeech.wav
	for who in john ljspeech; do $(BIN)/gmm-train docs/examples/synthetic-$$who.flac --components 8 -o $(DEMO)/$$who.h5; done
	$(BIN)/gmm-score docs/examples/synthetic-john.flac $(DEMO)/john-as-ljspeech.wav -m $(DEMO)/john.h5 -m $(DEMO)/ljspeech.h5
	@echo "The tracks, the models, the TextGrids and the audio are in $(DEMO)."

test: $(VENV)/.installed-dev
	$(BIN)/pytest

lint: $(VENV)/.installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

bench-pitch bench-synth bench-cluster bench-voice bench-scale: bench-%: $(VENV)/.installed-bench
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m scripts.benchmark $* $(CORPORA) $(PARTS)

bench-voice: $(VENV)/.installed-judges
bench-scale: $(VENV)/.installed-align

# Resemblyzer's own requirements include a backport that hides the standard library's typing.
$(VENV)/.installed-judges: $(VENV)/.installed-bench
	$(BIN)/pip install --quiet --editable '.[align,judges]'
	$(BIN)/pip install --quiet --no-deps resemblyzer==0.1.4
	touch $@

model: $(VENV)/.installed
	OPENBLAS_NUM_THREADS=1 $(BIN)/python -m scripts.build_model $(CORPORA) -o pat_tools/data/default.h5 $(FLAGS)

examples: $(VENV)/.installed-examples
	$(BIN)/python -m scripts.make_examples docs/examples

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.installed-%: $(VENV)/.installed
	$(BIN)/pip install --quiet --editable '.[$*]'
	touch $@
