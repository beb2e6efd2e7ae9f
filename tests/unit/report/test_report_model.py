"""The report's scale, and the recognition of files as systems."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from comet_sauqe.data.labels import LabelScale
from comet_sauqe.report.scale import ReportScale
from comet_sauqe.report.systems import assign_file_roles
from comet_sauqe.segment import Segment


@pytest.mark.parametrize(
    ("scores", "limits", "decimals"),
    [([0, 100], [20, 40, 60, 80], 1), ([-25, 0], [-20, -15, -10, -5], 2), ([3, 3], [3.5], 2)],
)
def test_default_bands_of_a_score_have_round_limits(scores, limits, decimals):
    scale = ReportScale.from_labels(LabelScale.from_scores(scores, True))
    assert (scale.band_limits, scale.decimals) == (limits, decimals)


@given(st.lists(st.integers(-(10**6), 10**6).map(lambda n: n / 1000), min_size=1, max_size=3))
def test_the_range_covers_every_score(scores):
    scale = ReportScale.from_labels(LabelScale.from_scores(scores, True))
    assert scale.minimum <= min(scores) <= max(scores) <= scale.maximum
    assert all(scale.minimum < limit < scale.maximum for limit in scale.band_limits)


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        ([("a", "xy", "de"), ("b", "yx", "de-DE")], [("a", ""), ("b", "")]),
        ([("a", "xy", "de"), ("b", "xy", "")], [("a", ""), ("b", "")]),
        ([("a", "xy", "de"), ("b", "xy", "fr")], [("", "a"), ("", "b")]),
        ([("a", "xy", ""), ("b", "xz", "")], [("", "a"), ("", "b")]),
        ([("a", [""], ""), ("b", [""], "")], [("", "a"), ("", "b")]),
        (
            [("a/1", "x", ""), ("a/2", "y", ""), ("b/2", "y", ""), ("b/1", "x", "")],
            [("a", "1"), ("a", "2"), ("b", "2"), ("b", "1")],
        ),
    ],
)
def test_files_with_the_same_sources_and_language_are_systems(files, expected):
    inputs = [
        (name, [Segment(source, "", fields={"language": language}) for source in sources])
        for name, sources, language in files
    ]
    assert assign_file_roles(inputs) == expected
