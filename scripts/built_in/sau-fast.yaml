# What the built-in sau-fast changes in sau-large.yaml and sau-base.yaml.
sau:
  pretrained_model: cross-encoder/mmarco-mMiniLMv2-L12-H384-v1
  layers: 12
  adapter_rank: 56
  learning_rate: 2.5e-4
