class_identifier: sau_regressor
labels:
  kind: hter
  chinese_unit: char
  best: 0.0
  worst: 1.0
thresholds:
  words: 0.48
  gaps: 0.18
  source_words: 0.47
calibration:
  slope: 1.0
  intercept: 0.0
  spread_at_0: 0.14681509717701918
  spread_at_1: 0.20233513801850672
  low: -2.378923153206332
  high: 1.6076191101951842
  skip_threshold: null
  provisional: true
regressor:
  encoder:
    vocabulary_size: 250002
    width: 768
    layers: 12
    heads: 12
    feed_forward: 3072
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
  step: 3062
  dev:
    pearson: 0.5786505491931562
    collapsed: false
    thresholds:
      words: 0.48
      gaps: 0.18
      source_words: 0.47
    mcc:
      words: 0.5344832424291216
      gaps: 0.1550133467255445
      source_words: 0.46361556179138197
base:
  name: FacebookAI/xlm-roberta-base
  revision: e73636d4f797dec63c3081bb6ed5c7b0bb3f2089
int8:
  rows: 1008
  correlation: 0.99971
  mean_difference: 0.00443
  fp32_layers: []
sauqe_format: 1
hash: f4f067bc7ab8
