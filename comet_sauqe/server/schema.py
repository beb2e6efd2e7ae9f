"""The bodies of requests and responses, from which FastAPI generates the OpenAPI document."""

from typing import Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from comet_sauqe.checks.locales import normalize_language_tag
from comet_sauqe.estimate import Finding, Word
from comet_sauqe.io.lines import MAX_SEGMENT_CHARACTERS
from comet_sauqe.segment import Segment


class SegmentRequest(BaseModel):
    """A source and its translation."""

    model_config = ConfigDict(extra="forbid")

    src: str = Field(max_length=MAX_SEGMENT_CHARACTERS)
    mt: str = Field(max_length=MAX_SEGMENT_CHARACTERS)
    id: str | None = Field(None, max_length=1000, description="Copied to the result")
    max_length: int | None = Field(None, ge=0, lt=10**9, description="Of `mt`, in characters")


class ScoreRequest(BaseModel):
    """The body of `POST /score`."""

    model_config = ConfigDict(extra="forbid")

    segments: list[SegmentRequest] = Field(fail_fast=True)
    words: bool = Field(False, description="Whether to tag each word OK or BAD")
    source_language: str | None = Field(None, max_length=40, examples=["en"])
    target_language: str | None = Field(None, max_length=40, examples=["de"])

    @model_validator(mode="after")
    def validate_languages(self) -> Self:
        """Reject a language that the rule checks would ignore."""
        for tag in self.source_language, self.target_language:
            if tag and not normalize_language_tag(tag):
                raise ValueError(f"{tag!r} is not a language code such as de or pt-BR")
        return self

    def build_segments(self, default_language: str) -> list[Segment]:
        """Return the segments, in `default_language` unless the request names another."""
        languages = {
            "source_language": self.source_language or "",
            "language": self.target_language or default_language,
        }
        return [
            Segment(
                item.src,
                item.mt,
                id=item.id,
                fields=languages
                | {"max_length": "" if item.max_length is None else str(item.max_length)},
            )
            for item in self.segments
        ]


class SegmentResult(BaseModel):
    """One line of `sauqe score --format jsonl`. A field that does not apply is omitted."""

    id: str | None = None
    score: float = Field(description="Higher is better")
    hter: float | None
    mqm: float | None = None
    p_critical: float | None = None
    findings: list[Finding]
    flag: str | None = None
    interval: tuple[float, float] | None = None
    calibrated: bool | None = None
    skip_review: bool | None = None
    words: list[Word] | None = None
    gaps: list[Word] | None = None
    source_words: list[Word] | None = None


class ScoreResponse(BaseModel):
    """A result for each segment of the request, in order."""

    signature: str
    results: list[SegmentResult]


class HealthResponse(BaseModel):
    """The body of `GET /health`."""

    status: str = "ok"
    queued_segments: int


class ErrorResponse(BaseModel):
    """The body of every response with an error status."""

    detail: str
