"""Line-aligned files and atomic writes."""

import gzip

import pytest
from hypothesis import given
from hypothesis import strategies as st

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.atomic import check_outputs, replace_atomically
from comet_sauqe.io.lines import read_aligned, read_lines

line_texts = st.text(st.characters(codec="utf-8", exclude_characters="\n\r\0\ufeff"), min_size=1)


@given(st.lists(line_texts, min_size=1), st.sampled_from(["\n", "\r\n"]), *[st.booleans()] * 3)
def test_terminator_bom_and_gzip_do_not_change_lines(
    tmp_path_factory, lines, terminator, has_bom, has_final_terminator, is_compressed
):
    content = (
        "\ufeff" * has_bom + terminator.join(lines) + terminator * has_final_terminator
    ).encode()
    path = tmp_path_factory.getbasetemp() / ("lines.gz" if is_compressed else "lines")
    path.write_bytes(gzip.compress(content) if is_compressed else content)
    assert read_lines(path) == lines


@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("", []),
        ("\n\n", ["", ""]),
        ("a\rb\nc\x1ed\u2028e\x85f\n", ["a\rb", "c\x1ed\u2028e\x85f"]),
    ],
)
def test_only_a_line_feed_ends_a_line(write, content, lines):
    assert read_lines(write("text", content)) == lines


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("gb", b"ok\n" + "中文".encode("gb18030"), "gb, line 2: not UTF-8.*--encoding"),
        ("wide", "text".encode("utf-16"), "wide, line 1: not UTF-8"),
        ("wide", "text".encode("utf-16-le"), "wide, line 1: a NUL byte"),
        ("long", b"a\n" + b"a" * 100_001, "long, line 2: above the limit of 100,000"),
        ("mac", b"a\rb\r", "mac, line 1: carriage returns but no line feed"),
        ("cut.gz", gzip.compress(b"abc\n" * 99)[:-9], "cut.gz: truncated or invalid gzip"),
    ],
    ids=range(6),
)
def test_error_names_file_line_and_cause(write, name, content, message):
    with pytest.raises(SauqeError, match=message):
        read_lines(write(name, content))


def test_unequal_line_counts_are_rejected(write):
    with pytest.raises(SauqeError, match=r"a has 3 lines but .*b has 1"):
        read_aligned(write("a", ["1", "2", "3"]), write("b", ["1"]))


def test_surplus_blank_lines_are_ignored(write):
    assert read_aligned(write("a", ["1", "", " "]), write("b", ["2", ""])) == [["1", ""], ["2", ""]]
    with pytest.raises(SauqeError, match=r"a has 3 lines but .*b has 1"):
        read_aligned(write("a", ["1", "", "3"]), write("b", ["1"]))


def test_failed_write_keeps_old_directory_and_removes_temporaries(write, tmp_path):
    old = write("model/file", "old")
    with pytest.raises(OSError, match="disk full"), replace_atomically(old.parent) as temporary:
        temporary.mkdir()
        (temporary / "file").write_text("new")
        raise OSError("disk full")
    assert old.read_text() == "old"
    assert list(tmp_path.iterdir()) == [old.parent]


def test_output_that_links_to_an_input_is_rejected(write, tmp_path):
    (tmp_path / "link").symlink_to(write("input", "text"))
    with pytest.raises(SauqeError, match="already used"):
        check_outputs([tmp_path / "link"], [tmp_path / "input"])
