class_identifier: qe_brain_estimator
labels:
  kind: hter
  chinese_unit: char
  best: 0.0
  worst: 1.0
thresholds:
  words: 0.43
  gaps: 0.11
  source_words: 0.43
calibration: null
predictor:
  vocabulary_size: 12000
  width: 128
  layers: 2
  heads: 4
  feed_forward: 256
  dropout: 0.0
  tied: true
estimator:
  units: 128
  mismatch_only: false
  tags:
  - words
  - gaps
  - source_words
provenance:
  step: 657
  dev:
    pearson: 0.24301690436032233
    collapsed: false
    thresholds:
      words: 0.43
      gaps: 0.11
      source_words: 0.43
    mcc:
      words: 0.39419472130575184
      gaps: 0.10402839268577874
      source_words: 0.3579772258254975
sauqe_format: 1
hash: ef69e712e56f
