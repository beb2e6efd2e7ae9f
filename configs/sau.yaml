# SAU's regressor for English to Chinese, with the paper's settings (Li, Ye and Cai, 2021).
# Where the paper is silent, they are MonoTransQuest's. See docs/training.md.
output: runs/sau-en-zh
seed_everything: 777

sau:
  train_data: data/ccmt/en-zh
  validation_data: data/ccmt/en-zh
  pretrained_model: FacebookAI/xlm-roberta-large
  variant: attention_gate_add
  dropout: 0.4
  encoder_dropout: 0.1
  max_length: 80
  batch_size: 8
  learning_rate: 2.0e-6
  warmup: 0.06
  patience: 10

trainer:
  max_epochs: 3
  gradient_clip_val: 1.0
  val_check_interval: 0.1666 # about 300 steps
