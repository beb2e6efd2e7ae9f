# QE Brain's Bi-LSTM estimator, over a predictor from fairseq-train. See docs/qe-brain.md.
output: runs/qe-brain
seed_everything: 777

qe_brain:
  predictor: runs/predictor/checkpoint_best.pt
  train_data: data/ccmt/en-zh
  validation_data: data/ccmt/en-zh
  units: 128
  mismatch_only: false
  word_weight: 1.0
  batch_size: 64
  learning_rate: 1.0e-3
  patience: 4

trainer:
  max_epochs: 5
  gradient_clip_val: 5.0
  val_check_interval: 0.5
