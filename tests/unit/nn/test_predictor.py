"""QE Brain's networks."""

import pytest
import torch

from comet_sauqe.nn.estimator import LstmEstimator
from comet_sauqe.nn.features import extract_features
from comet_sauqe.nn.packing import pack_ids
from comet_sauqe.nn.predictor import Predictor, PredictorConfig

CPU = torch.device("cpu")
SOURCES = [[5, 6, 7, 2], [8, 2]]
TARGETS = [[0, 9, 10, 11, 12, 13, 2], [0, 14, 2]]


@pytest.fixture(params=[False, True], ids=["untied", "tied"])
def predictor(request):
    torch.manual_seed(0)
    return Predictor(PredictorConfig(20, 16, 2, 2, 16, tied=request.param)).eval()


def compute_states(predictor, sources=SOURCES, targets=TARGETS):
    return predictor(predictor.encode(*pack_ids(sources, CPU)), *pack_ids(targets, CPU))


@pytest.mark.parametrize("gradients", [False, True])  # attention has a kernel for each
@pytest.mark.parametrize(("row", "k"), [(r, k) for r in (0, 1) for k in range(len(TARGETS[r]))])
def test_position_k_sees_every_token_of_its_row_but_token_k(predictor, row, k, gradients):
    changed = [list(target) for target in TARGETS]
    changed[row][k] = 19
    with torch.set_grad_enabled(gradients):
        before = predictor.compute_logits(compute_states(predictor).context)
        after = predictor.compute_logits(compute_states(predictor, targets=changed).context)
    moved = (before != after).any(dim=1).tolist()
    assert moved == [r == row and i != k for r in (0, 1) for i in range(len(TARGETS[r]))]


def test_reduced_precision_computes_the_same_function(predictor):
    with torch.no_grad():
        reference = compute_states(predictor).context
        with torch.autocast("cpu", torch.bfloat16):
            torch.testing.assert_close(
                compute_states(predictor).context, reference, atol=0.05, rtol=0
            )


def test_every_position_sees_its_own_source_alone(predictor):
    other = compute_states(predictor, sources=[[5, 6, 19, 2], SOURCES[1]])
    assert (compute_states(predictor).context != other.context).any(1).tolist() == [True] * 7 + [
        False
    ] * 3


def test_features_follow_their_definitions(predictor):
    tokens, result = pack_ids(TARGETS, CPU)[0], compute_states(predictor)
    logits = predictor.compute_logits(result.context)
    tokens[0] = logits[0].argmax()
    latent, mismatch = extract_features(predictor, result, tokens)
    own, best = logits[range(10), tokens], logits.max(dim=1).values
    is_best = (logits.argmax(dim=1) == tokens).float()
    torch.testing.assert_close(mismatch, torch.stack([own, best, best - own, is_best], dim=1))
    assert 0 < is_best.sum() < 10
    assert latent.shape == (10, 6 * 16)
    torch.testing.assert_close(latent[:, : 4 * 16].sum(dim=1), own)


@pytest.mark.parametrize("mismatch_only", [False, True])
def test_the_estimator_reads_what_it_should_and_no_padding(predictor, mismatch_only):
    estimator = LstmEstimator(16, 8, mismatch_only)

    def run_estimator(sources, targets, scale=1):
        tokens, packing = pack_ids(targets, CPU)
        features = extract_features(predictor, compute_states(predictor, sources, targets), tokens)
        return estimator(
            features._replace(latent=features.latent * scale), packing, torch.zeros(len(targets), 0)
        )[0]

    together = run_estimator(SOURCES, TARGETS)
    torch.testing.assert_close(run_estimator(SOURCES[1:], TARGETS[1:]), together[1:])
    assert torch.equal(run_estimator(SOURCES, TARGETS, scale=2), together) == mismatch_only


def test_a_shortlist_that_holds_the_best_token_gives_the_same_features(predictor):
    tokens, result = pack_ids(TARGETS, CPU)[0], compute_states(predictor)
    logits = predictor.compute_logits(result.context)
    tokens[0], tokens[1] = logits[0].argmax(), logits[1].argmin()
    found = extract_features(predictor, result, tokens, lambda _: logits.topk(3).indices)
    torch.testing.assert_close(found, extract_features(predictor, result, tokens))
