# What changes in configs/sau.yaml and sau-zh-en.yaml, so that a core trains them in under an hour.
sau:
  layers: 18
  frozen_layers: 13
  adapter_rank: 16
  adapter_boost: 10
  learning_rate: 7.0e-5
  encoder_dropout: 0.0
  max_length: 256
  batch_size: 16

trainer:
  max_epochs: 2
  val_check_interval: 1.0
  check_val_every_n_epoch: 2 # the last weights are kept
