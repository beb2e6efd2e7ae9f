from dataclasses import replace

import pytest
import torch

from benchmarks.speed.exports import convert_to_transformers
from benchmarks.speed.worker import Peer, apply_heads
from comet_sauqe.inference.engine import InferenceEngine
from comet_sauqe.models.registry import load_component
from comet_sauqe.models.regressor import Regressor


@torch.no_grad()
def test_exact_peer_gives_the_scores_of_the_engine():
    model = load_component("sau-fast", Regressor)
    model.config, model.calibration = replace(model.config, edit_rate_share=0.5), None
    encoder = convert_to_transformers(model.network.encoder, model.config.encoder)

    def encode_batch(batch):
        inputs = {name: torch.from_numpy(array) for name, array in batch.items()}
        return encoder(**inputs).last_hidden_state.detach()

    pairs = [("Good morning.", "Guten Morgen."), ("The train leaves at nine.", "Der Zug kommt an.")]
    encoded = Peer(model.tokenizer, encode_batch, (1, 512))(pairs)
    expected = [estimate.value for estimate in InferenceEngine(model, "fp32").estimate_pairs(pairs)]
    assert apply_heads(model, pairs, encoded) == pytest.approx(expected, abs=1e-4)
