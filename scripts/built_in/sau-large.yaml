# The built-in sau-large, which is the teacher of the others. The Makefile supplies the data.
seed_everything: 777

sau:
  pretrained_model: FacebookAI/xlm-roberta-large
  variant: attention_gate_add
  chinese_unit: char
  dropout: 0.1
  encoder_dropout: 0.0
  layers: 20
  frozen_layers: 10
  adapter_rank: 24
  adapter_boost: 6.0
  word_weight: 4.0
  edit_rate_share: 0.5
  mark_narrow_punctuation: true
  ignore_punctuation_spacing: true
  max_length: 320
  batch_size: 16
  learning_rate: 1.0e-4
  warmup: 0.05

trainer:
  max_epochs: 1
  gradient_clip_val: 1.0
