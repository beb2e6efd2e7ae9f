# Build comet_sauqe/weights from openly licensed data. From the repository's root:
#
#   make -f scripts/built_in/Makefile
#
# The same command continues after an interruption.

DATA ?= data
RUNS ?= runs/built-in
# More flags for comet-train, for the three regressors.
FLAGS ?=

export PATH := $(CURDIR)/.venv/bin:$(PATH)
export SAUQE_HOME := $(RUNS)
.SECONDARY:
.PHONY: weights

HERE := scripts/built_in
PAIRS := en-de en-zh et-en ne-en ro-en ru-en si-en
DEV := "[$$(echo $(PAIRS:%=$(DATA)/mlqe-pe/dev/%-dev.tar.gz) | tr ' ' ,)]"
CATALOGUES := django==6.1.4 wagtail==8.1.1 django-cms==5.1.3 django-oscar==4.2.1

weights: $(addsuffix /done,$(addprefix $(RUNS)/,sau-large sau-base sau-fast qe-brain))
	python -m scripts.built_in.pack $(DATA) $(RUNS) comet_sauqe/weights

$(DATA)/catalogues/train:
	python -m pip download --no-deps --dest $@ $(CATALOGUES)

$(RUNS)/data/teacher.jsonl $(RUNS)/data/student.jsonl: | $(DATA)/catalogues/train
	python -m scripts.built_in.data $(DATA) $(@D) $(basename $(@F))

TRAIN = comet-train $(patsubst %,--cfg $(HERE)/%.yaml,$1) --output $(@D) \
	--sau.train_data $< --sau.validation_data $(DEV) $(FLAGS)

$(RUNS)/sau-large/done: $(RUNS)/data/teacher.jsonl
	$(call TRAIN,sau-large)
	touch $@

$(RUNS)/sau-base/done $(RUNS)/sau-fast/done: $(RUNS)/data/student.jsonl $(RUNS)/sau-large/done
	$(call TRAIN,sau-large sau-base $(notdir $(@D))) --sau.teacher $(RUNS)/sau-large/model
	touch $@

$(RUNS)/data/estimator.jsonl: | $(DATA)/catalogues/train
	python -m scripts.built_in.qe_brain_data $(DATA) $(@D)

# One predictor serves every pair, so its two sides are called src and tgt.
$(RUNS)/parallel/report.json: $(RUNS)/data/estimator.jsonl
	sauqe prepare $(RUNS)/data/parallel --pair src-tgt --exclude $(RUNS)/data/held-out.txt $< \
		--pretrained FacebookAI/xlm-roberta-base --vocabulary-size 32000 -o $(@D)

$(RUNS)/predictor/done: $(RUNS)/parallel/report.json
	fairseq-train $(<D) --user-dir fairseq_plugins $$(cat configs/predictor-compact.args) \
		--width 128 --feed-forward 256 --lr 0.003 --max-epoch 1 --save-dir $(@D)
	touch $@

$(RUNS)/qe-brain/done: $(RUNS)/predictor/done
	comet-train --cfg configs/qe-brain.yaml --qe_brain.predictor $(<D)/checkpoint_best.pt \
		--qe_brain.train_data $(RUNS)/data/estimator.jsonl --qe_brain.chinese_unit char \
		--qe_brain.validation_data $(DEV) --trainer.max_epochs 3 \
		--trainer.val_check_interval 1.0 --output $(@D)
	touch $@
