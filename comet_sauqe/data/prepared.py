"""The files that `sauqe prepare` adds to fairseq's own."""

VOCABULARY_FILE = "sentencepiece.model"
EMBEDDINGS_FILE = "embeddings.npy"  # with --pretrained: a row for each piece of the vocabulary
SEEN_KEYS_FILE = "seen.npy"  # the sorted `compute_sentence_key` of every training sentence
