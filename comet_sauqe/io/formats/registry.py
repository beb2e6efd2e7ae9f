"""Selecting the reader for a file. A format's libraries are imported on first use."""

from collections.abc import Sequence
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.document import Document, ReadOptions
from comet_sauqe.io.inputs import STDIN, InputFile, is_gzip


class FileFormat(NamedTuple):
    """An entry of the registry."""

    reader: str  # "module:Class", relative to this package
    suffixes: tuple[str, ...] = ()
    is_keyed: bool = False  # whether a source file and a translation file are joined by key


# A format without suffixes shares that of another: see `_refine_format`.
FORMATS = {
    "csv": FileFormat("delimited:Csv", (".csv",)),
    "tsv": FileFormat("delimited:Tsv", (".tsv", ".tab")),
    "jsonl": FileFormat("json_lines:JsonLines", (".jsonl", ".ndjson", ".json")),
    "json": FileFormat("json_lines:JsonArray"),
    "parquet": FileFormat("parquet:Parquet", (".parquet",)),
    "xlsx": FileFormat("workbook:Workbook", (".xlsx", ".xlsm")),
    "xliff": FileFormat("xml.xliff:Xliff", (".xlf", ".xliff", ".sdlxliff", ".mqxliff", ".mxliff")),
    "tmx": FileFormat("xml.tmx:Tmx", (".tmx",)),
    "xml": FileFormat("xml.evaluation_sets:EvaluationSet", (".xml", ".sgm", ".sgml"), True),
    "po": FileFormat("catalogs.po:Po", (".po", ".pot")),
    "nested-json": FileFormat("catalogs.nested_json:NestedJson", (".arb",), True),
    "android": FileFormat("catalogs.android:AndroidResources", (), True),
    "properties": FileFormat("catalogs.properties:Properties", (".properties",), True),
}
_FORMATS_BY_XML_ROOT = {"xliff": "xliff", "tmx": "tmx", "resources": "android"}


def get_suffix(path: Path) -> str:
    """Return the suffix of `path` in lower case, ignoring a final `.gz`."""
    return (path.with_suffix("") if is_gzip(path) else path).suffix.lower()


def detect_format(path: Path) -> str | None:
    """Return the key of FORMATS for the suffix of `path`, or None. The file is not opened."""
    suffix = get_suffix(path)
    return next((name for name, entry in FORMATS.items() if suffix in entry.suffixes), None)


def open_document(path: Path, options: ReadOptions | None = None) -> Document:
    """Open a table or a localisation file. A pipe or a `.txt` file is read as TSV by default.

    Raises:
        SauqeError: If `path` is a directory, or its format is unknown or needs two files.
        FileNotFoundError: If its format is unknown and it does not exist.
    """
    options = options or ReadOptions()
    if path.is_dir():
        raise SauqeError(f"{path} is a directory; name the files in it")
    file = InputFile(path, options.encoding)
    is_plain_text = file.is_pipe or get_suffix(path) == ".txt"
    name = options.format or _refine_format(file, options, "json") or (is_plain_text and "tsv")
    if not name:
        path.stat()  # a missing file is the likelier mistake
        raise SauqeError(
            f"{path}: its name does not end in a known format. Give --input-format "
            f"({', '.join(FORMATS)}), or line-aligned files with -s and -t."
        )
    return _load_reader(FORMATS[name].reader)([file], options)


def open_aligned_document(paths: Sequence[Path], options: ReadOptions | None = None) -> Document:
    """Open a source file and its translations, which are aligned by line or joined by key.

    Raises:
        SauqeError: If the files are neither plain text nor a pair in one keyed format.
    """
    options = options or ReadOptions()
    if paths.count(STDIN) > 1:
        raise SauqeError("only one file can be standard input")
    files = [InputFile(path, options.encoding) for path in paths]
    override = options.format if options.format and FORMATS[options.format].is_keyed else None
    names = [override or _refine_format(file, options, "nested-json") for file in files]
    if set(names) == {"android", "xml"}:  # the Android reader says what is wrong with the other
        names = ["android"] * len(names)
    if (name := names[0]) and FORMATS[name].is_keyed and names == [name, name]:
        return _load_reader(FORMATS[name].reader)(files, options)
    for path, name in zip(paths, names, strict=True):
        if name not in (None, "csv", "tsv"):  # a table with one column is also plain text
            is_keyed = name and FORMATS[name].is_keyed
            usage = "it with one other file in that format" if is_keyed else "it without -s or -t"
            raise SauqeError(
                f"{path} is {name}, and not text with one segment a line; give {usage}"
            )
    return _load_reader("aligned:Aligned")(files, options)


def _load_reader(name: str) -> type[Document]:
    reader: type[Document] = resolve_name(f"{__package__}.{name}")
    return reader


def _refine_format(file: InputFile, options: ReadOptions, json_format: str) -> str | None:
    """Return the format of an input: `json_format` for `.json`, and for XML that of its root."""
    name = detect_format(file.path)
    if get_suffix(file.path) == ".json":
        return json_format
    if name != "xml" or file.is_pipe:
        return name
    from comet_sauqe.io.formats.markup import read_root_name

    return _FORMATS_BY_XML_ROOT.get(read_root_name(file, options.encoding), name)
