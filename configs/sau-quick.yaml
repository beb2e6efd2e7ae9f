# The regressor on XLM-R base, with a word head: the config to use on a CPU, and for fine-tuning.
output: runs/sau-quick
seed_everything: 777

sau:
  train_data: data/ccmt/zh-en
  validation_data: data/ccmt/zh-en
  pretrained_model: FacebookAI/xlm-roberta-base
  variant: attention_gate_add
  dropout: 0.1
  encoder_dropout: 0.0
  frozen_layers: 3
  word_weight: 4.0
  max_length: 256
  batch_size: 16
  learning_rate: 4.0e-5
  warmup: 0.06

trainer:
  max_epochs: 2
  gradient_clip_val: 1.0
  val_check_interval: 0.5
