"""The routes, limits and batching of the service, in process and with a fake model."""

import json
import threading
from contextlib import closing

import pytest
from fastapi.testclient import TestClient

from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate
from comet_sauqe.segment import Segment
from comet_sauqe.server.access import MAX_BODY_BYTES, validate_token
from comet_sauqe.server.app import build_app
from comet_sauqe.server.batcher import RequestBatcher

TOKEN = "0123456789abcdef"
SEGMENT = {"src": "a", "mt": "bc"}
JSON = {"Content-Type": "application/json"}


class FakeModel:
    """Scores a segment by its length, and blocks while `is_released` is clear."""

    def __init__(self):
        self.batches = []
        self.is_entered, self.is_released = threading.Event(), threading.Event()
        self.is_released.set()

    def score_segments(self, segments, words):
        self.is_entered.set()
        assert self.is_released.wait(30)
        self.batches.append([segment.mt for segment in segments])
        if "fail" in self.batches[-1]:
            raise SauqeError("invalid segment")
        return [Estimate(score=len(segment.mt)) for segment in segments]


@pytest.fixture
def model():
    return FakeModel()


@pytest.fixture
def batcher(model):
    with closing(RequestBatcher(model.score_segments, max_queue_segments=6)) as batcher:
        yield batcher
        model.is_released.set()


def build_client(batcher, token=""):
    return TestClient(build_app(batcher, "signature", token=token), "http://127.0.0.1:8000")


def submit_texts(batcher, *texts, words=False):
    return batcher.submit_request([Segment("", text) for text in texts], words)


def block_model(model, batcher):
    model.is_released.clear()
    future = submit_texts(batcher, "first")
    assert model.is_entered.wait(30)
    return future


def test_waiting_requests_are_batched_and_get_their_own_results(model, batcher):
    block_model(model, batcher)
    assert submit_texts(batcher, "cancelled").cancel()
    futures = [
        submit_texts(batcher, "a", "bb"),
        submit_texts(batcher, "ccc", words=True),
        submit_texts(batcher, "dddd"),
    ]
    model.is_released.set()
    assert [[e.score for e in future.result(30)] for future in futures] == [[1, 2], [3], [4]]
    assert model.batches == [["first"], ["a", "bb", "dddd"], ["ccc"]]
    assert batcher.segment_count == 0


def test_a_failing_request_does_not_fail_its_batch(model, batcher):
    block_model(model, batcher)
    failing, valid = submit_texts(batcher, "fail"), submit_texts(batcher, "ok")
    model.is_released.set()
    assert isinstance(failing.exception(30), SauqeError) and valid.result(30)[0].score == 2


def test_a_full_queue_is_rejected_while_the_model_is_busy(model, batcher):
    first, client = block_model(model, batcher), build_client(batcher)
    response = client.post("/score", json={"segments": [SEGMENT] * 6})
    assert (response.status_code, response.headers["Retry-After"]) == (503, "1")
    assert client.get("/health").json() == {"status": "ok", "queued_segments": 1}
    model.is_released.set()
    first.result(30)
    assert client.post("/score", json={"segments": [SEGMENT] * 6}).status_code == 200


@pytest.mark.parametrize(
    ("body", "status", "detail"),
    [
        ({"segments": [SEGMENT] * 7}, 413, "7 segments"),
        ({"segments": [{"src": "a"}]}, 422, "segments.0.mt"),
        ({"segments": [{"src": "a", "mt": "\ud800"}]}, 422, "segments.0.mt"),
        ({"segments": [{"src": "a", "mt": "b" * 100_001}]}, 422, "at most 100000"),
        ({"segments": [], "word": True}, 422, "word"),
        ({"segments": [], "target_language": "German"}, 422, "not a language code"),
        ({"segments": [{"src": "a", "mt": "fail"}]}, 422, "invalid segment"),
    ],
)
def test_an_invalid_request_gets_a_short_message(batcher, body, status, detail):
    response = build_client(batcher).post("/score", content=json.dumps(body), headers=JSON)
    assert response.status_code == status
    assert detail in response.json()["detail"] and len(response.content) < 300


def test_the_body_must_be_json_within_the_size_limit(batcher):
    client, body = build_client(batcher), b" " * (MAX_BODY_BYTES + 1)
    for content in body, iter([body]):  # the second has no Content-Length
        assert client.post("/score", content=content, headers=JSON).status_code == 413
    assert client.post("/score", content="{", headers=JSON).status_code == 422
    response = client.post(
        "/score", content='{"segments": []}', headers={"Content-Type": "text/plain"}
    )
    assert "application/json" in response.json()["detail"]


def test_a_token_protects_scoring_only(batcher):
    client = build_client(batcher, TOKEN)
    for authorization, status in ("", 401), (f"Bearer {TOKEN}x", 401), (f"Bearer {TOKEN}", 200):
        headers = {"Authorization": authorization}
        assert client.post("/score", json={"segments": []}, headers=headers).status_code == status
    assert client.get("/health").status_code == 200
    assert set(client.get("/openapi.json").json()["paths"]) == {"/score", "/health"}


def test_without_a_token_the_host_header_must_be_loopback(batcher):
    for host, status in ("localhost:8000", 200), ("[::1]:8000", 200), ("site.invalid", 403):
        assert build_client(batcher).get("/health", headers={"Host": host}).status_code == status


def test_an_address_other_than_loopback_needs_a_strong_token():
    for host in "127.0.0.1", "::1", "localhost":
        validate_token(host, "")
    for host in "0.0.0.0", "::", "", "site.invalid":  # nothing is bound or resolved
        validate_token(host, TOKEN)
        for token in "", "short":
            with pytest.raises(SauqeError, match="SAUQE_TOKEN"):
                validate_token(host, token)
