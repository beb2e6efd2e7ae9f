# The main member of the best system on CCMT: both directions, with tags. See docs/ccmt.md.
output: runs/sau-best
seed_everything: 1

sau:
  train_data: [data/ccmt/en-zh, data/ccmt/zh-en]
  validation_data: [data/ccmt/en-zh, data/ccmt/zh-en]
  pretrained_model: FacebookAI/xlm-roberta-large
  variant: attention_gate_add
  dropout: 0.1
  encoder_dropout: 0.0
  layers: 18
  frozen_layers: 13
  frozen_states: runs/large.sqlite
  adapter_rank: 16
  adapter_boost: 10
  word_weight: 4.0
  edit_rate_share: 0.7
  max_length: 256
  batch_size: 16
  learning_rate: 1.3e-4
  warmup: 0.06

trainer:
  max_epochs: 3
  gradient_clip_val: 1.0
  check_val_every_n_epoch: 3 # the last weights are kept
