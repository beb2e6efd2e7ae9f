"""The resources of one language pair: a directory with `resources.json` and a file per table."""

import json
import shutil
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from comet_sauqe.data.sentence_keys import match_sentences
from comet_sauqe.errors import SauqeError
from comet_sauqe.quest.resources.linguistics import load_pipeline
from comet_sauqe.quest.resources.tables import LookupTable, load_arrays, save_arrays
from comet_sauqe.text.segmentation import is_mostly_chinese

FORMAT_VERSION = 1
MAX_OVERLAP_RATIO = 0.01  # of training rows; sentences such as "Yes." occur in any corpus
MANIFEST = "resources.json"
SIDES = "source", "target"
CORPUS_SOURCES = "corpus sources"


@dataclass
class Resources:
    """Lookup tables by name, and the names of the spaCy pipelines."""

    languages: Mapping[str, str]  # by side
    pipelines: Mapping[str, str] = field(default_factory=dict)  # spaCy's, by side
    parsed: Collection[str] = ()  # the sides whose pipeline has a parser
    tables: dict[str, LookupTable | Path] = field(
        default_factory=dict
    )  # a file is read on first use

    @property
    def available(self) -> set[str]:
        """The feature requirements that these resources satisfy."""
        taggers = (f"{side} tagger" for side in self.pipelines)
        return {*self.tables, *taggers, *(f"{side} parser" for side in self.parsed)}

    def __getitem__(self, name: str) -> LookupTable:
        table = self.tables[name]
        if isinstance(table, Path):
            table = self.tables[name] = LookupTable(**load_arrays(table))
        return table

    def preload_required(self, requirements: Collection[str]) -> None:
        """Load the tables and pipelines in `requirements`, or raise `SauqeError`."""
        self.tables |= {name: self[name] for name in requirements if name in self.tables}
        for name in self.select_required(requirements).pipelines.values():
            load_pipeline(name)

    def check_languages(self, pairs: Sequence[Sequence[str]]) -> None:
        """Raise `SauqeError` if a side of `pairs` is unexpectedly Chinese, as in swapped files."""
        for index, side in enumerate(SIDES):
            language = self.languages[side]
            if language not in ("zh", "ja") and is_mostly_chinese([pair[index] for pair in pairs]):
                raise SauqeError(f"the {side} is in Chinese, but should be in {language}")

    def check_unseen(self, sources: Sequence[str]) -> None:
        """Raise `SauqeError` if more than MAX_OVERLAP_RATIO of `sources` are in the corpus.

        The features of such sentences are distributed differently from those of new text.
        """
        if CORPUS_SOURCES in self.tables:
            overlap = match_sentences(sources, self[CORPUS_SOURCES].keys.view(np.int64)).sum()
            if overlap > len(sources) * MAX_OVERLAP_RATIO:
                raise SauqeError(
                    f"the resources' corpus has the sources of {overlap} of the {len(sources)} "
                    "training rows. Build them again with --exclude."
                )

    def select_required(self, requirements: Collection[str]) -> "Resources":
        """Return a copy with only the tables and pipelines in `requirements`."""
        sides = [side for side in SIDES if {f"{side} tagger", f"{side} parser"} & set(requirements)]
        return Resources(
            self.languages,
            {side: name for side, name in self.pipelines.items() if side in sides},
            [side for side in self.parsed if f"{side} parser" in requirements],
            {name: table for name, table in self.tables.items() if name in requirements},
        )

    def save(self, directory: Path) -> None:
        """Create `directory`, and write the manifest and the tables to it."""
        directory.mkdir()
        for name, table in self.tables.items():
            if isinstance(table, Path):
                shutil.copyfile(table, _get_table_path(directory, name))
            else:
                save_arrays(_get_table_path(directory, name), vars(table))
        manifest = {
            "format": FORMAT_VERSION,
            "languages": self.languages,
            "pipelines": self.pipelines,
            "parsed": list(self.parsed),
            "tables": sorted(self.tables),
        }
        (directory / MANIFEST).write_text(json.dumps(manifest, indent=2) + "\n", encoding="utf-8")

    @classmethod
    def load(cls, directory: Path) -> Self:
        """Open `directory`, or raise `SauqeError` if its manifest is missing or unreadable."""
        if not (directory / MANIFEST).is_file():
            raise SauqeError(f"{directory} has no {MANIFEST}; run `sauqe quest resources`")
        try:
            manifest = json.loads((directory / MANIFEST).read_bytes())
            if manifest["format"] != FORMAT_VERSION:
                raise SauqeError(
                    f"{directory} is in format {manifest['format']}, and this version of "
                    f"comet-sauqe reads format {FORMAT_VERSION}; upgrade the package"
                )
            files = {
                name: _get_table_path(directory.absolute(), name) for name in manifest["tables"]
            }
            present: dict[str, LookupTable | Path] = {k: f for k, f in files.items() if f.is_file()}
            return cls(manifest["languages"], manifest["pipelines"], manifest["parsed"], present)
        except (ValueError, KeyError, TypeError):
            raise SauqeError(f"{directory / MANIFEST} is truncated or corrupt") from None


def _get_table_path(directory: Path, name: str) -> Path:
    return directory / f"{Path(name).name.replace(' ', '-')}.safetensors"
