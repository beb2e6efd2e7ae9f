# What the built-in sau-base changes in sau-large.yaml. The Makefile supplies the teacher.
sau:
  pretrained_model: FacebookAI/xlm-roberta-base
  layers: 7
  frozen_layers: 0
  adapter_rank: 64
  adapter_boost: 4.0
  teacher_weight: 0.6
  learning_rate: 1.5e-4
  warmup: 0.03
