"""QuEst++: estimate quality from readable features, for words, sentences and documents.

Example: sauqe quest resources -s corpus.zh -t corpus.en --pair zh-en -o resources
"""

from comet_sauqe.cli.quest import features, predict, resources, train

COMMANDS = resources, features, train, predict
