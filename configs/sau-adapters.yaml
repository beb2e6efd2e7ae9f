# sau-quick.yaml with low-rank adapters in place of the encoder's own weights: the fastest to train.
# The encoder collapsed at rank 32 with a rate of 5e-4, so raise either with care.
output: runs/sau-adapters
seed_everything: 777

sau:
  train_data: data/ccmt/zh-en
  validation_data: data/ccmt/zh-en
  pretrained_model: FacebookAI/xlm-roberta-base
  variant: attention_gate_add
  dropout: 0.1
  encoder_dropout: 0.0
  frozen_layers: 3
  adapter_rank: 16
  word_weight: 4.0
  max_length: 256
  batch_size: 16
  learning_rate: 2.0e-4
  warmup: 0.06

trainer:
  max_epochs: 2
  gradient_clip_val: 1.0
  val_check_interval: 0.5
