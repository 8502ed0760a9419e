# Takes a folder of speakers through training, pitch, normalization and scoring:
#
#     make -j2 -f corpus.mk CORPUS=speakers VOICE=anna OUT=results
#
# CORPUS has a folder for each speaker, with audio and any phone labels. VOICE is the speaker whom all are to sound
# like. Files may have any names, but these three may not hold spaces, and OUT must lie outside CORPUS.

CORPUS ?= corpus
OUT ?= results
VOICE ?= $(notdir $(patsubst %/.,%,$(firstword $(sort $(wildcard $(CORPUS)/*/.)))))
# The folder of the commands, ending in /, where it is not on the PATH, as under cron.
BIN ?=
# For every command, such as -j 4 or --scheduler ADDRESS; and for one each. After changing them, use make -B.
FLAGS ?=
PAT_FLAGS ?=
PITCH_FLAGS ?=
VOICE_FLAGS ?=
GMM_FLAGS ?=

ifeq ($(wildcard $(CORPUS)/$(VOICE)/.),)
$(error $(CORPUS)/$(VOICE) is not a folder; set CORPUS and VOICE)
endif
ifneq ($(filter $(abspath $(CORPUS))/%,$(abspath $(OUT))/),)
$(error OUT must lie outside CORPUS, or the outputs would be taken for speakers)
endif

.PHONY: all FORCE
.DELETE_ON_ERROR:

all: $(OUT)/pitch/.done $(OUT)/pitch.csv $(OUT)/scores-before.csv $(OUT)/scores.csv

# Make cannot list names with spaces, and is slow with millions. So a stamp stands for each folder, and is out of date
# once anything in it has been changed, added, moved or removed.
changed = $(if $(wildcard $2),$(if $(shell find -L $1/ ! -name '.*' -cnewer $2 -print -quit),FORCE))

$(OUT)/.corpus: $(call changed,$(CORPUS),$(OUT)/.corpus)
$(OUT)/.voice-$(VOICE): $(call changed,$(CORPUS)/$(VOICE),$(OUT)/.voice-$(VOICE))
$(OUT)/.corpus:
	mkdir -p $(OUT) && touch $@
$(OUT)/.voice-$(VOICE):
	mkdir -p $(OUT) && rm -f $(OUT)/.voice-* && touch $@

# A model of the voice, for pat-cluster and pat-synth too. One speaker is too few to improve on the tube.
$(OUT)/pat.h5: $(OUT)/.voice-$(VOICE)
	$(BIN)pat-train $(CORPUS)/$(VOICE) --keep-tube $(FLAGS) $(PAT_FLAGS) -o $@

$(OUT)/voice.h5: $(OUT)/.voice-$(VOICE)
	$(BIN)lsp-train $(CORPUS)/$(VOICE) $(FLAGS) $(VOICE_FLAGS) -o $@

# Under --out-dir, each command redoes only the files that need it, and removes those of recordings that are gone.
$(OUT)/pitch/.done: $(OUT)/.corpus $(OUT)/pat.h5
	$(BIN)pat-pitch $(CORPUS) -m $(OUT)/pat.h5 $(FLAGS) $(PITCH_FLAGS) --prune --out-dir $(@D)
	touch $@

$(OUT)/pitch.csv: $(OUT)/.corpus $(OUT)/pat.h5
	$(BIN)pat-pitch $(CORPUS) -m $(OUT)/pat.h5 --summary $(FLAGS) $(PITCH_FLAGS) -o $@

$(OUT)/speakers/.done: $(OUT)/.corpus
	$(BIN)gmm-train $(CORPUS) --speakers folders $(FLAGS) $(GMM_FLAGS) --prune --out-dir $(@D)
	touch $@

$(OUT)/normalized/.done: $(OUT)/.corpus $(OUT)/voice.h5
	$(BIN)lsp-normalize $(CORPUS) -m $(OUT)/voice.h5 --speakers folders $(FLAGS) --prune --out-dir $(@D)
	touch $@

SCORE = $(BIN)gmm-score -m $(OUT)/speakers --against-own --speakers folders $(FLAGS) -o $@

$(OUT)/scores-before.csv: $(OUT)/speakers/.done
	$(SCORE) $(CORPUS)

$(OUT)/scores.csv: $(OUT)/speakers/.done $(OUT)/normalized/.done
	$(SCORE) $(OUT)/normalized
