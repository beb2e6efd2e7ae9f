import pytest
from hypothesis import given
from hypothesis import strategies as st

from comet_sauqe.data.cleaning import CorpusCleaner, normalize_pair

lines = st.binary() | st.sampled_from(["日月", "日 月", "sun", "a\tb", "&#9;", ""]).map(str.encode)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Fish &amp; chips &#8364;5 &#x41;&eacute;", "Fish & chips €5 Aé"),
        ("?a=1&amp;region=eu", "?a=1&region=eu"),
        *(
            (text, text)
            for text in ("?a=1&region=eu&copy=2", "&notes; R&D &#12", "&#" + "9" * 5000)
        ),
    ],
    ids=range(5),
)
def test_only_complete_entities_are_decoded(text, expected):
    assert normalize_pair(text, text)[:2] == (expected, expected)


@given(st.lists(st.tuples(lines, lines)))
def test_every_pair_is_kept_or_counted(pairs):
    cleaner = CorpusCleaner(("zh", "en"))
    kept = list(cleaner.clean(pairs))
    assert len(kept) + cleaner.dropped.total() == len(pairs)
    assert len(set(kept)) == len(kept)
    assert not {"\t", "\n"} & set("".join(pair.source + pair.target for pair in kept))
