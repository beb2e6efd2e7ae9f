# Retrain a system on CCMT and rewrite its predictions. From the repository's root:
#
#   make -f benchmarks/ccmt/Makefile sau        # or qe-brain, ensemble, best, small
#
# The same command continues after an interruption. With OMP_NUM_THREADS=1, -j 2 fills two cores.

DATA ?= data
RUNS ?= runs/ccmt
OUT := benchmarks/predictions/ccmt

export PATH := $(CURDIR)/.venv/bin:$(PATH)
export SAUQE_HOME := $(RUNS)
# Keep freed memory, in huge pages, or every step of training faults its tensors in again.
# A run on XLM-R large then holds about 11 GB.
MALLOC := hugetlb=1 mmap_threshold=4000000000 trim_threshold=4000000000 top_pad=200000000
export GLIBC_TUNABLES := $(shell echo $(MALLOC:%=glibc.malloc.%) | tr ' ' :)
.SECONDARY:
.PHONY: sau qe-brain ensemble best small

PAIRS := en-zh zh-en
CCMT := $(PAIRS:%=$(DATA)/ccmt/%)
BOTH := [$(DATA)/ccmt/en-zh,$(DATA)/ccmt/zh-en]
CONFIG_en-zh := configs/sau.yaml
CONFIG_zh-en := configs/sau-zh-en.yaml
STATES := --sau.frozen_states $(RUNS)/large.sqlite
files = $(foreach pair,$(PAIRS),$(patsubst %,$(OUT)/$(pair)/%.hter,$1))
data = --$1.train_data $2 --$1.validation_data $2

sau: $(call files,sau.dev sau.test)
qe-brain: $(call files,qe-brain.dev qe-brain.test)
ensemble: $(call files,ensemble.dev ensemble.test)
best: $(call files,best.dev best.test best.blind2021 joint.dev)
small:
	python -m benchmarks.ccmt.small_runs $(DATA) $(RUNS)

# The paper's system. A step's `done` file marks that it ran to its end.

$(RUNS)/%/sau/done:
	comet-train --cfg $(CONFIG_$*) --cfg benchmarks/ccmt/on-a-cpu.yaml $(STATES) \
		$(call data,sau,$(DATA)/ccmt/$*) --output $(@D)
	touch $@

$(RUNS)/%/parallel/report.json:
	sauqe prepare $(DATA)/parallel --pair $* --exclude $(CCMT) --vocabulary-size 12000 -o $(@D)

$(RUNS)/%/predictor/done: $(RUNS)/%/parallel/report.json
	fairseq-train $(<D) --user-dir fairseq_plugins $$(cat benchmarks/ccmt/predictor.args) \
		--save-dir $(@D)
	touch $@

$(RUNS)/%/qe-brain/done: $(RUNS)/%/predictor/done
	comet-train --cfg configs/qe-brain.yaml $(call data,qe_brain,$(DATA)/ccmt/$*) \
		--qe_brain.predictor $(<D)/checkpoint_best.pt --output $(@D)
	touch $@

# The best on dev, in steps of 0.1.
WEIGHTS_en-zh := 0.7:0.3
WEIGHTS_zh-en := 0.8:0.2
$(RUNS)/models/ensemble-%/hparams.yaml: $(RUNS)/%/sau/done $(RUNS)/%/qe-brain/done
	sauqe ensemble $(^:done=model) --weights $(WEIGHTS_$*) --name $(notdir $(@D)) --replace

# Ours.

$(RUNS)/joint/done:
	comet-train --cfg configs/sau-best.yaml $(STATES) $(call data,sau,$(BOTH)) --output $(@D)
	touch $@

BEST_en-zh := 0.5:0.2:0.3
BEST_zh-en := 0.4:0.4:0.2
$(RUNS)/models/best-%/hparams.yaml: $(RUNS)/joint/done $(RUNS)/%/sau/done $(RUNS)/%/qe-brain/done
	sauqe ensemble $(^:done=model) --weights $(BEST_$*) --name $(notdir $(@D)) --replace

# Predictions. A run keeps its model in model/, and an ensemble is a model directory itself.

score = sauqe score --model $(if $(filter %/done,$<),$(<D)/model,$(<D)) \
	-s $(DATA)/ccmt/$1/$2.source -t $(DATA)/ccmt/$1/$2.target --format hter -o $@

define PREDICTIONS
$(OUT)/$1/sau.%.hter: $(RUNS)/$1/sau/done ; $$(call score,$1,$$*)
$(OUT)/$1/qe-brain.%.hter: $(RUNS)/$1/qe-brain/done ; $$(call score,$1,$$*)
$(OUT)/$1/ensemble.%.hter: $(RUNS)/models/ensemble-$1/hparams.yaml ; $$(call score,$1,$$*)
$(OUT)/$1/joint.%.hter: $(RUNS)/joint/done ; $$(call score,$1,$$*)
$(OUT)/$1/best.%.hter: $(RUNS)/models/best-$1/hparams.yaml ; $$(call score,$1,$$*)
endef
$(foreach pair,$(PAIRS),$(eval $(call PREDICTIONS,$(pair))))
