"""Labelled QE data: the CCMT layout, MLQE-PE's directories and archives, and users' own files."""

import math
import re
import tarfile
import zlib
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from comet_sauqe.data.examples import (
    Corpus,
    Example,
    read_annotated_examples,
    select_labelled_examples,
)
from comet_sauqe.data.mqm import read_mqm_corpus
from comet_sauqe.data.post_edits import compute_edit_rates, join_post_edits
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.document import ReadOptions
from comet_sauqe.io.formats.registry import detect_format, open_document
from comet_sauqe.io.lines import decode_lines, read_lines, zip_aligned_lines
from comet_sauqe.segment import Segment
from comet_sauqe.text.numbers import parse_hter, parse_number
from comet_sauqe.text.tags import SOURCE_WORDS, TAG_FILES, TagLabels, parse_tags

QE_DATA_HELP = (
    "QE data is a CCMT directory (train.source, .target, .pe, .hter; from the CCMT organisers), an "
    "MLQE-PE directory or archive, a table with the columns src, mt and hter, score or pe, or two "
    "localisation files as MT_FILE+POST_EDITED_FILE. For open data, run `sauqe download mlqe-pe` "
    "and train with configs/sau-mlqe-pe.yaml"
)
_LABEL_READERS = {"hter": parse_hter, "score": parse_number}
_ANNOTATION_READERS: dict[str | None, Callable[[Path, str | None], Corpus | None]] = {
    "jsonl": read_annotated_examples,
    "tsv": read_mqm_corpus,
}


@dataclass(frozen=True)
class _FileSuffixes:
    source: str
    translation: str
    unit: str


_SUFFIX_SETS = (_FileSuffixes(".source", ".target", "char"), _FileSuffixes(".src", ".mt", "word"))


def read_corpus(
    path: Path,
    split: str,
    encoding: str | None = None,
    *,
    require_labels: bool = True,
    allow_unlabelled: bool = False,
) -> Corpus:
    """Read labelled examples in any supported layout.

    Args:
        path: A table, an archive, a directory, the prefix of line-aligned files or one of them.
        split: "train" or "dev", to choose among several sets in one directory or archive.
        encoding: The encoding of text files, if it is not UTF-8.
        require_labels: Whether to drop examples that have no main label.
        allow_unlabelled: Whether to accept a table with no column of labels.

    Raises:
        SauqeError: If `path` is missing, empty, malformed or in an unknown layout.
    """
    corpus = _read_any_layout(path, split, encoding, allow_unlabelled)
    if not corpus.rows:
        raise SauqeError(f"{path} has no rows")
    return select_labelled_examples(corpus) if require_labels else corpus


def read_sentences(path: Path) -> list[str]:
    """Return every source and post-edit of some QE data: of all its sets, if it is a directory.

    A `.txt` file is the sentences themselves.
    """
    if path.suffix == ".txt":
        return read_lines(path)
    suffixes = {".pe", *(layout.source for layout in _SUFFIX_SETS)}
    if path.is_dir() and _find_sets(_list_file_names(path)):
        files = (file for file in path.glob("[!.]*") if file.suffix in suffixes)
        return [line for file in files for line in read_lines(file)]
    return [text for row in read_corpus(path, "train").rows for text in (row.src, row.pe) if text]


def _read_any_layout(
    path: Path, split: str, encoding: str | None, allow_unlabelled: bool
) -> Corpus:
    options = ReadOptions(encoding)
    if path.is_dir():
        return _read_directory(path, _select_set(_list_file_names(path), split, path), encoding)
    if files := split_joined_path(path):
        return _read_segments(
            str(path), join_post_edits(*(open_document(file, options) for file in files))
        )
    if path.is_file() and detect_format(path):
        read_annotations = _ANNOTATION_READERS.get(detect_format(path))
        if read_annotations and (corpus := read_annotations(path, encoding)):
            return corpus
        segments = list(open_document(path, options).read_segments())
        if (
            allow_unlabelled
            and segments
            and not segments[0].fields.keys() & {"pe", *_LABEL_READERS}
        ):
            return Corpus(str(path), [Example(s.src, s.mt, math.nan) for s in segments], None)
        return _read_segments(str(path), segments)
    if path.is_file() and path.name.endswith((".tar.gz", ".tgz", ".tar")):
        return _read_archive(path, split, encoding)
    stem = path.stem if path.is_file() else path.name
    if path.parent.is_dir() and stem in _find_sets(_list_file_names(path.parent)):
        return _read_directory(path.parent, stem, encoding)
    problem = "is not in a known layout" if path.exists() else "does not exist"
    raise SauqeError(f"{path} {problem}. {QE_DATA_HELP}.")


def _list_file_names(directory: Path) -> set[str]:
    return {file.name for file in directory.iterdir()}


def _find_sets(names: Collection[str]) -> dict[str, _FileSuffixes]:
    """Return the prefixes that have a source file among `names`."""
    return {
        name.removesuffix(layout.source): layout
        for name in sorted(names)
        for layout in _SUFFIX_SETS
        if name.endswith(layout.source) and not Path(name).name.startswith(".")
    }


def _select_set(names: Collection[str], split: str, path: Path) -> str:
    stems = list(_find_sets(names))
    chosen = [stem for stem in stems if Path(stem).name == split] or stems
    if len(chosen) != 1:
        found = f"the sets {', '.join(stems)}; name one" if stems else "no QE data"
        raise SauqeError(f"{path} holds {found}. {QE_DATA_HELP}.")
    return chosen[0]


def _read_directory(directory: Path, stem: str, encoding: str | None) -> Corpus:
    return _read_set(
        directory, stem, _list_file_names(directory), lambda n: read_lines(directory / n, encoding)
    )


def _read_archive(path: Path, split: str, encoding: str | None) -> Corpus:
    def read_member(name: str) -> list[str]:
        stream = archive.extractfile(name)
        assert stream is not None
        return list(decode_lines(stream, path / name, encoding))

    try:
        with tarfile.open(path) as archive:
            names = {member.name for member in archive if member.isfile()}
            return _read_set(path, _select_set(names, split, path), names, read_member)
    except (tarfile.TarError, EOFError, zlib.error):
        raise SauqeError(f"{path}: not a whole tar archive") from None


def _read_set(
    parent: Path, stem: str, names: Collection[str], read: Callable[[str], list[str]]
) -> Corpus:
    layout = _find_sets(names)[stem]
    endings = [layout.source, layout.translation, ".hter"]
    for ending in endings:
        if stem + ending not in names:
            raise SauqeError(f"{parent / stem}{ending} is missing")
    endings += [ending for ending in (".pe", *TAG_FILES) if stem + ending in names]
    prefix, rows = str(parent / stem), []
    files = [(prefix + ending, read(stem + ending)) for ending in endings]
    for number, (src, mt, label, *others) in enumerate(zip_aligned_lines(files), 1):
        lines = dict(zip(endings[3:], others, strict=True))
        tags: dict[str, TagLabels] = {}
        for ending, kinds in TAG_FILES.items():
            if ending in lines:
                text = src if SOURCE_WORDS in kinds else mt
                tags |= parse_tags(lines[ending], kinds, text, f"{prefix}{ending}, line {number}")
        hter = parse_hter(label, f"{prefix}.hter, line {number}")
        rows.append(Example(src, mt, hter, lines.get(".pe"), tags))
    return Corpus(prefix, rows, "hter", layout.unit)


def _read_segments(name: str, segments: Sequence[Segment]) -> Corpus:
    """Labels are the `hter` column, or else the `score` column, or else from the post-edits."""
    if not segments:
        return Corpus(name, [], "hter")
    if kind := next((kind for kind in _LABEL_READERS if kind in segments[0].fields), None):
        labels = [_LABEL_READERS[kind](s.fields.get(kind, ""), s.location) for s in segments]
    elif "pe" in segments[0].fields:
        for segment in segments:
            if segment.mt.strip() and not segment.fields.get("pe", "").strip():
                raise SauqeError(f"{segment.location}: no post-edit; repeat the MT where it stands")
        labels = compute_edit_rates([s._replace(fields={"pe": "", **s.fields}) for s in segments])
    else:
        raise SauqeError(
            f"{name} has no hter, score or pe column. If the post-edits are in another file, "
            f"give {name}+THAT_FILE."
        )
    rows = [
        Example(segment.src, segment.mt, label, segment.fields.get("pe") or None)
        for segment, label in zip(segments, labels, strict=True)
    ]
    return Corpus(name, rows, kind or "hter", None if kind else "char")


def split_joined_path(path: Path) -> tuple[Path, Path] | None:
    """Return the two files of `MT_FILE+POST_EDITED_FILE`, or None for any other path."""
    text = str(path)
    for plus in re.finditer(r"\+", "" if path.exists() else text):
        first, second = Path(text[: plus.start()]), Path(text[plus.end() :]).expanduser()
        if detect_format(first) and detect_format(second):
            return first, second
    return None
