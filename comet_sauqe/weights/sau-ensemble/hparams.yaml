class_identifier: sau_ensemble
labels:
  kind: hter
  chinese_unit: char
  best: 0.0
  worst: 1.0
thresholds:
  words: 0.47814999999999996
  gaps: 0.17740999999999998
  source_words: 0.46851999999999994
calibration:
  slope: 1.0
  intercept: 0.0
  spread_at_0: 0.14831092411515137
  spread_at_1: 0.19900488751849105
  low: -2.3561105016701243
  high: 1.6361838750403068
  skip_threshold: null
  provisional: true
weights:
- 0.963
- 0.037
provenance: {}
sauqe_format: 1
hash: ed201c19d22e
