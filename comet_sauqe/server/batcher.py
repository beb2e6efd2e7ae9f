"""Combining concurrent requests into batches for one inference thread."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from comet_sauqe.estimate import Estimate
from comet_sauqe.segment import Segment

MAX_BATCH_SEGMENTS = 2048
MAX_QUEUE_CHARACTERS = 20_000_000

ScoreFunction = Callable[[Sequence[Segment], bool], list[Estimate]]  # the flag is `words`


class QueueFullError(Exception):
    """A request would exceed the capacity of the queue."""


class _Request(NamedTuple):
    segments: Sequence[Segment]
    words: bool
    character_count: int
    future: Future[list[Estimate]]


class RequestBatcher:
    """Scores all waiting requests together whenever the model is idle, so none waits for a timer.

    Args:
        score_segments: Called on the batcher's own thread only.
        max_queue_segments: The capacity of the queue, which includes the batch in progress.
    """

    def __init__(self, score_segments: ScoreFunction, max_queue_segments: int) -> None:
        self.max_queue_segments = max_queue_segments
        self.segment_count = self._character_count = 0
        self._score_segments = score_segments
        self._requests: deque[_Request] = deque()
        self._condition = threading.Condition()
        self._is_closed = False
        self._thread = threading.Thread(
            target=self._process_requests, name="inference", daemon=True
        )
        self._thread.start()

    def submit_request(self, segments: Sequence[Segment], words: bool) -> Future[list[Estimate]]:
        """Queue `segments`, and return the future of their estimates, which may be cancelled.

        Raises:
            QueueFullError: If the queue has no capacity for them.
        """
        character_count = sum(len(segment.src) + len(segment.mt) for segment in segments)
        request = _Request(segments, words, character_count, Future())
        with self._condition:
            if (
                self.segment_count + len(segments) > self.max_queue_segments
                or self._character_count + character_count > MAX_QUEUE_CHARACTERS
            ):
                raise QueueFullError
            self.segment_count += len(segments)
            self._character_count += character_count
            self._requests.append(request)
            self._condition.notify()
        return request.future

    def close(self) -> None:
        """Finish the queued requests, and stop the thread."""
        with self._condition:
            self._is_closed = True
            self._condition.notify()
        self._thread.join()

    def _process_requests(self) -> None:
        while batch := self._dequeue_batch():
            active = [request for request in batch if request.future.set_running_or_notify_cancel()]
            outcomes = self._score_requests(active) if active else []
            with self._condition:  # before any client can send its next request
                self.segment_count -= sum(len(request.segments) for request in batch)
                self._character_count -= sum(request.character_count for request in batch)
            for request, outcome in zip(active, outcomes, strict=True):
                if isinstance(outcome, Exception):
                    request.future.set_exception(outcome)
                else:
                    request.future.set_result(outcome)

    def _dequeue_batch(self) -> list[_Request]:
        """Wait for a request, and return it with the later ones that have the same `words`."""
        with self._condition:
            self._condition.wait_for(lambda: self._requests or self._is_closed)
            batch: list[_Request] = []
            deferred, count = deque[_Request](), 0
            for request in self._requests:
                if count < MAX_BATCH_SEGMENTS and (not batch or request.words == batch[0].words):
                    batch.append(request)
                    count += len(request.segments)
                else:
                    deferred.append(request)
            self._requests = deferred
            return batch

    def _score_requests(self, requests: list[_Request]) -> list[list[Estimate] | Exception]:
        """If a batch fails, each request is retried alone, so that one cannot fail the others."""
        segments = [segment for request in requests for segment in request.segments]
        try:
            estimates = iter(self._score_segments(segments, requests[0].words))
        except Exception as error:
            return [self._score_requests([r])[0] for r in requests] if requests[1:] else [error]
        return [[next(estimates) for _ in request.segments] for request in requests]
