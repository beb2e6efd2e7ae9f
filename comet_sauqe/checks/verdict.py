"""Running the rule checks, and combining their findings with a model's estimate."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Self
from unicodedata import normalize

from comet_sauqe.checks import placeholders
from comet_sauqe.checks.language import check_language
from comet_sauqe.checks.length import check_length
from comet_sauqe.checks.links import check_links
from comet_sauqe.checks.locales import normalize_language_tag
from comet_sauqe.checks.numbers import check_numbers
from comet_sauqe.checks.pair import CheckInput, restore_offsets
from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate, Finding
from comet_sauqe.segment import Segment

if TYPE_CHECKING:
    from comet_sauqe.checks.glossary import Glossary

TAGS_DIFFER = "tags differ"
CRITICAL_PROBABILITY = 0.5  # from this `p_critical`, a segment never skips review
MAX_FINDINGS = 50  # for one segment

_UNCHECKED = "untranslated", "no text", "no source", "duplicate key"  # values of `Segment.skipped`
_INLINE_TAG_FINDING = Finding(placeholders.CHECK, "the inline tags differ from the source's")


@dataclass(frozen=True)
class Checker:
    """The rule checks and their settings."""

    target_language: str = ""  # a normalized tag, which overrides the one in a file
    glossary: "Glossary | None" = None

    @classmethod
    def load(cls, target_language: str | None = None, glossary: str | Path | None = None) -> Self:
        """Return a checker for a language tag such as `pt-BR`, and a CSV, TSV or TBX glossary.

        Raises:
            SauqeError: If the language is unknown, or the glossary is malformed or lacks it.
        """
        language = normalize_language_tag(target_language or "")
        if target_language and not language:
            raise SauqeError(f"{target_language!r} is not a language code such as de or pt-BR")
        if glossary is None:
            return cls(language)
        from comet_sauqe.checks.glossary import Glossary

        terms = Glossary(Path(glossary))
        if language and not terms.has_language(language):
            raise SauqeError(f"the glossary {glossary} has no terms in {target_language}")
        return cls(language, terms)

    def get_identity(self) -> dict[str, object]:
        """Return the settings that findings depend on."""
        digest = self.glossary and self.glossary.digest
        return {"--target-language setting": self.target_language or None, "glossary": digest}

    def check(self, segment: Segment) -> list[Finding]:
        """Return the findings of every rule check, with offsets into the segment's own text.

        A skipped segment that is untranslated or has no text has none.

        Raises:
            SauqeError: If the segment's `max_length` is not a whole number.
        """
        if segment.skipped and (segment.skipped in _UNCHECKED or not segment.mt.strip()):
            return []
        fields = segment.fields
        pair = CheckInput(
            normalize("NFC", segment.src),
            normalize("NFC", segment.mt),
            normalize_language_tag(fields.get("source_language", "")),
            self.target_language or normalize_language_tag(fields.get("language", "")),
            fields.get("plural_count", ""),
        )
        findings = [_INLINE_TAG_FINDING] if segment.tags_differ else []
        if pair.mt.strip():
            findings += self._check_text(pair, segment.skipped)
        findings += check_length(pair, fields.get("max_length", ""), segment.location)
        return restore_offsets(findings[:MAX_FINDINGS], segment) if findings else findings

    def _check_text(self, pair: CheckInput, skipped: str | None) -> list[Finding]:
        """Each check masks what it has compared, so the digits of `%1$s` are not a number."""
        findings, without_placeholders = placeholders.check_placeholders(pair)
        link_findings, masked = check_links(pair, without_placeholders)
        findings += link_findings + check_numbers(masked)
        if not (skipped and skipped != "approved" and pair.src == pair.mt):  # a deliberate copy
            findings += check_language(masked)
            findings += self.glossary.check(masked) if self.glossary else ()
        return findings

    def apply(self, segment: Segment, estimate: Estimate) -> Estimate:
        """Return `estimate` with the findings and flag of `segment`, and its final verdict."""
        if findings := self.check(segment):
            tags_differ = any(finding.check == placeholders.CHECK for finding in findings)
            estimate = replace(
                estimate, findings=findings, flag=TAGS_DIFFER if tags_differ else None
            )
        if estimate.skip_review and requires_review(estimate):
            return replace(estimate, skip_review=False)
        return estimate


def requires_review(estimate: Estimate) -> bool:
    """Return whether a finding or a likely critical error overrides any score."""
    return bool(estimate.findings) or (estimate.p_critical or 0) >= CRITICAL_PROBABILITY
