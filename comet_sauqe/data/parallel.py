"""Finding and streaming parallel corpora, such as the four that CCMT distributes."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from pathlib import Path

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.inputs import MAX_IN_MEMORY_BYTES, InputFile
from comet_sauqe.io.lines import check_line_counts
from comet_sauqe.text.languages import parse_language_code

# news.en, news.zh.gz, casia2015_ch.txt, Book7_cn.txt
_FILE_NAME = re.compile(r"(?P<stem>[^.].*?)[._](?P<language>[a-z]{2,3})(\.txt)?(\.gz)?", re.I)


def find_corpora(path: Path, languages: tuple[str, str]) -> list[tuple[Path, Path]]:
    """Return the (source, target) files under the directory `path`, or with `path` as a prefix.

    Raises:
        SauqeError: If there are none, or a corpus lacks exactly one file in each of `languages`.
    """
    files = path.rglob("*") if path.is_dir() else path.parent.glob("*")
    files_by_stem: dict[Path, dict[str, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for file in sorted(files):
        name = _FILE_NAME.fullmatch(file.name)
        if not name or not file.is_file() or not (path.is_dir() or name["stem"] == path.name):
            continue
        if (language := parse_language_code(name["language"])) in languages:
            files_by_stem[file.parent / name["stem"]][language].append(file)
    if not files_by_stem:
        source, target = languages
        raise SauqeError(
            f"{path} is not a directory or prefix of files named like NAME.{source} and "
            f"NAME.{target}, or NAME_{source}.txt and NAME_{target}.txt; "
            "name other files with -s and -t"
        )
    for stem, sides in files_by_stem.items():
        for language in languages:
            if len(sides[language]) != 1:
                count = len(sides[language])
                raise SauqeError(f"{stem} needs one file in {language}, but has {count}")
    return [(sides[languages[0]][0], sides[languages[1]][0]) for sides in files_by_stem.values()]


def check_corpus(source: Path, target: Path, encoding: str | None) -> None:
    """Raise `SauqeError` if the files differ in line count or are in another encoding."""
    counts = []
    for path in source, target:
        validity = Counter(map(_is_utf8, _read_utf8_lines(path, encoding)))
        if validity[False] > validity.total() / 5:  # too many to be isolated corrupt lines
            deque(InputFile(path).read_raw_lines(MAX_IN_MEMORY_BYTES), 0)  # raises at the first one
        counts.append((path, validity.total()))
    check_line_counts(counts)


def _is_utf8(line: bytes) -> bool:
    return b"\0" not in line and line.decode(errors="ignore").encode() == line


def read_raw_pairs(
    source: Path, target: Path, encoding: str | None
) -> Iterator[tuple[bytes, bytes]]:
    """Return pairs of lines as UTF-8 bytes, so that an invalid line drops only its own pair."""
    return zip(_read_utf8_lines(source, encoding), _read_utf8_lines(target, encoding), strict=True)


def _read_utf8_lines(path: Path, encoding: str | None) -> Iterator[bytes]:
    if encoding:
        yield from map(str.encode, InputFile(path, encoding).read_raw_lines(MAX_IN_MEMORY_BYTES))
        return
    with InputFile(path).open() as stream:
        yield from stream
