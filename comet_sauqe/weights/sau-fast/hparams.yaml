class_identifier: sau_regressor
labels:
  kind: hter
  chinese_unit: char
  best: 0.0
  worst: 1.0
thresholds:
  words: 0.48
  gaps: 0.06
  source_words: 0.42
calibration:
  slope: 1.0
  intercept: 0.0
  spread_at_0: 0.15333443385471646
  spread_at_1: 0.1975882863633443
  low: -2.3707571138659653
  high: 1.670899861228501
  skip_threshold: null
  provisional: true
regressor:
  encoder:
    vocabulary_size: 250002
    width: 384
    layers: 12
    heads: 12
    feed_forward: 1536
    positions: 512
    norm_epsilon: 1.0e-05
  variant: attention_gate_add
  tags:
  - words
  - gaps
  - source_words
  label_mean: 0.38357215638018116
  label_deviation: 0.3062320227405842
  edit_rate_share: 0.5
  edit_rate_scale: 1.0937224626541138
  marks_narrow_punctuation: true
provenance:
  step: 1600
  dev:
    pearson: 0.5495896022679919
    collapsed: false
    thresholds:
      words: 0.48
      gaps: 0.06
      source_words: 0.42
    mcc:
      words: 0.5154519948701511
      gaps: 0.11951011562039039
      source_words: 0.45334292858480374
base:
  name: cross-encoder/mmarco-mMiniLMv2-L12-H384-v1
  revision: 1427fd652930e4ba29e8149678df786c240d8825
int8:
  rows: 1008
  correlation: 0.99993
  mean_difference: 0.00211
  fp32_layers: []
sauqe_format: 1
hash: c1a611f609ec
