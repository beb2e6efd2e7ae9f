# The regressor on public data: English to Chinese in MLQE-PE, with adapters over XLM-R base.
# Get the data with `sauqe download mlqe-pe`. Its other pairs are en-de, et-en, ne-en, ro-en, ru-en
# and si-en; `train_data` and `validation_data` also take a list of archives.
output: runs/sau-mlqe-pe
seed_everything: 777

sau:
  train_data: data/mlqe-pe/train/en-zh-train.tar.gz
  validation_data: data/mlqe-pe/dev/en-zh-dev.tar.gz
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
