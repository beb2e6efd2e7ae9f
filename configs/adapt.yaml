# Adapt the built-in sau-base to some hundreds or thousands of your own post-edits:
#   comet-train --cfg adapt.yaml --sau.train_data edits.csv --name ours
load_from_checkpoint: sau-base
seed_everything: 777

sau:
  dropout: 0.1
  encoder_dropout: 0.0
  frozen_layers: 6
  adapter_rank: 8
  word_weight: 4.0
  edit_rate_share: 0.5
  max_length: 256
  batch_size: 16
  learning_rate: 2.0e-4

trainer:
  max_epochs: 2
  gradient_clip_val: 1.0
