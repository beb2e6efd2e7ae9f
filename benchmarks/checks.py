"""Measure the rule checks.

python -m benchmarks.checks accuracy DATA SPHINX_WHEEL
python -m benchmarks.checks accuracy DATA DJANGO_WHEEL --development
python -m benchmarks.checks post-edits DATA
python -m benchmarks.checks speed DATA
python -m benchmarks.checks skip-review DATA MODEL

DATA holds ntrex/, ccmt/ and mlqe-pe/. `pip download --no-deps sphinx` fetches a wheel.
"""

import gzip
import json
import os
import random
import re
import subprocess
import sys
import time
from argparse import ArgumentParser, Namespace
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from zipfile import ZipFile

from babel.messages.mofile import read_mo

from benchmarks.markdown import print_table
from comet_sauqe.checks.verdict import Checker
from comet_sauqe.data.examples import write_examples
from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.segment import Segment

NTREX_HELD_OUT_LINES = 197
CALIBRATION_ROWS = 1000
SPEED_SEGMENTS = 50_000
LINKS = ["https://example.com/help/a7?lang=en", "www.example.org/news", "support@example.com"]
# These patterns locate what to corrupt, independently of the checks' own parsers.
NUMBER = re.compile(r"(?<![%{\d])\d+(?:[.,]\d+)*")
PLACEHOLDER = re.compile(r"(?<![\d%])%(?:\(\w+\))?[sdr]|\{\w*(?:![rs])?\}|</?(?:a|b|em|code)>")
LINK = re.compile(r"(?:https?://|www\.|\w+@)[\w./?=-]+\w", re.ASCII)


def read_ntrex(data: Path, lines: slice) -> Iterator[Segment]:
    """Yield the `lines` of each translation in NTREX, with their language."""
    texts = {
        path.stem: gzip.decompress(path.read_bytes()).decode().rstrip().split("\n")[lines]
        for path in sorted((data / "ntrex").glob("*.gz"))
    }
    sources = texts.pop("eng")
    for language, translations in texts.items():
        fields = {"source_language": "en", "language": language}
        for src, mt in zip(sources, translations, strict=True):
            yield Segment(src.strip(), mt.strip(), fields=fields)


def read_catalogs(wheel: Path) -> Iterator[Segment]:
    """Yield the translated messages of a wheel. Of plural forms, the last is used."""
    with ZipFile(wheel) as archive:
        for name in archive.namelist():
            if not (match := re.search(r"([^/]+)/LC_MESSAGES/.*\.mo$", name)):
                continue
            fields = {"source_language": "en", "language": match[1]}
            with archive.open(name) as stream:
                for message in read_mo(stream):
                    src, mt = (
                        t if isinstance(t, str) else t[-1]
                        for t in (message.id, message.string or "")
                    )
                    if src and mt:
                        yield Segment(src, mt, fields=fields)


def change_digit(number: str, rng: random.Random) -> str:
    """Return `number` with one digit replaced by another of the same script."""
    index = rng.choice([i for i, character in enumerate(number) if character.isdecimal()])
    zero = ord(number[index]) - int(number[index])
    digit = rng.choice([d for d in range(10) if d != int(number[index])])
    return number[:index] + chr(zero + digit) + number[index + 1 :]


def change_letter(text: str, rng: random.Random) -> str:
    """Return `text` with one ASCII letter replaced, or with one inserted if it has none."""
    letters = [i for i, character in enumerate(text) if character.isalpha()]
    if not letters:
        return f"{text[0]}x{text[1:]}"
    index = rng.choice(letters)
    return text[:index] + ("d" if text[index] != "d" else "s") + text[index + 1 :]


Corruption = Callable[[str, random.Random], str]
CORRUPTIONS: list[tuple[str, str, re.Pattern[str], Corruption]] = [
    ("numbers", "digit changed", NUMBER, change_digit),
    ("numbers", "digit added", NUMBER, lambda text, rng: str(rng.randint(1, 9)) + text),
    ("numbers", "removed", NUMBER, lambda text, rng: ""),
    ("placeholders", "letter changed", PLACEHOLDER, change_letter),
    ("placeholders", "space inserted", PLACEHOLDER, lambda text, rng: f"{text[0]} {text[1:]}"),
    ("placeholders", "removed", PLACEHOLDER, lambda text, rng: ""),
    ("links", "letter changed", LINK, change_letter),
    ("links", "removed", LINK, lambda text, rng: ""),
]


def corrupt_segment(
    segment: Segment, pattern: re.Pattern[str], corrupt: Corruption, rng: random.Random
) -> Segment | None:
    """Apply `corrupt` to one match of `pattern` in the translation, if both sides have one."""
    if not pattern.search(segment.src) or not (matches := list(pattern.finditer(segment.mt))):
        return None
    match = rng.choice(matches)
    mt = segment.mt[: match.start()] + corrupt(match[0], rng) + segment.mt[match.end() :]
    return segment._replace(mt=mt)


def swap_languages(segments: Sequence[Segment], rng: random.Random) -> dict[str, list[Segment]]:
    """Return samples whose translation is a copy of the source, or is labelled as German."""
    sample = rng.sample([s for s in segments if s.fields["language"][:2] not in ("de", "en")], 1000)
    return {
        "source copied": [s._replace(mt=s.src) for s in sample],
        "not German": [s._replace(fields={"language": "de"}) for s in sample],
    }


def format_rate(count: int, total: int) -> str:
    """Return `count` out of `total`, with the percentage."""
    return f"{count:,} of {total:,} ({count / max(1, total):.2%})"


def count_findings(name: str, segments: Sequence[Segment], verbose: bool) -> list[str]:
    """Return a table row with the number of `segments` that have findings, by check."""
    checker, counts, total = Checker(), Counter[str](), 0
    for segment in segments:
        if findings := checker.check(segment):
            total += 1
            counts.update({finding.check for finding in findings})
            if verbose:
                language = segment.fields.get("language")
                print(
                    findings[0].check, language, findings[0].message, segment[:2], file=sys.stderr
                )
    by_check = ", ".join(f"{check} {count:,}" for check, count in counts.most_common())
    return [name, format_rate(total, len(segments)), by_check]


def remove_languages(segments: Sequence[Segment]) -> list[Segment]:
    """Return `segments` as a plain table gives them, with no language."""
    return [segment._replace(fields={}) for segment in segments]


def measure_accuracy(args: Namespace) -> None:
    """Print the findings on human translations, and the share of synthetic errors found."""
    lines = (
        slice(0, -NTREX_HELD_OUT_LINES, 3)
        if args.development
        else slice(-NTREX_HELD_OUT_LINES, None)
    )
    sets = {
        "NTREX": list(read_ntrex(args.data, lines)),
        args.wheel.name: list(read_catalogs(args.wheel)),
    }
    checker, rng, false_rows, recall_rows = Checker(), random.Random(0), [], []
    for name, segments in sets.items():
        label = f"{name}, {len({segment.fields['language'] for segment in segments})} locales"
        false_rows.append(count_findings(label, segments, args.verbose))
        false_rows.append(
            count_findings("with no language given", remove_languages(segments), False)
        )
        # A segment that already has a finding would count as found whatever the error.
        clean = [segment for segment in segments if not checker.check(segment)]
        for segment in rng.sample(clean, 500):  # few segments have a link of their own
            link = rng.choice(LINKS)
            clean.append(segment._replace(src=f"{segment.src} {link}", mt=f"{segment.mt} {link}"))
        for check, kind, pattern, corrupt in CORRUPTIONS:
            candidates = clean if check == "links" else clean[:-500]
            errors = list(
                filter(None, (corrupt_segment(s, pattern, corrupt, rng) for s in candidates))
            )
            missed = [segment for segment in errors if not checker.check(segment)]
            for segment in missed if args.verbose else ():
                print("missed", kind, segment[:2], file=sys.stderr)
            if errors:
                recall_rows.append(
                    [name, f"{check}: {kind}", format_rate(len(errors) - len(missed), len(errors))]
                )
        for kind, errors in swap_languages(clean[:-500], rng).items():
            found = sum(any(f.check == "language" for f in checker.check(s)) for s in errors)
            recall_rows.append([name, f"language: {kind}", format_rate(found, len(errors))])
    print_table(["Human translations", "Segments with a finding", "By check"], false_rows)
    print_table(["Text", "Synthetic error", "Found"], recall_rows)


def measure_post_edits(args: Namespace) -> None:
    """Print the findings on the post-edits of CCMT (raw) and MLQE-PE (tokenized)."""
    paths = [*sorted(args.data.glob("ccmt/*")), *sorted(args.data.glob(f"mlqe-pe/{args.split}/*"))]
    rows = []
    for path in paths:
        pairs = dict.fromkeys((row.src, row.pe or "") for row in read_corpus(path, args.split).rows)
        name = str(path.relative_to(args.data))
        rows.append(count_findings(name, [Segment(*pair) for pair in pairs], args.verbose))
    print_table(["Post-edits", "Segments with a finding", "By check"], rows)


def run_sauqe(*arguments: object, home: str = "") -> str:
    """Run `sauqe`, with `home` as SAUQE_HOME if given, and return its standard output."""
    command = [str(Path(sys.executable).with_name("sauqe")), *map(str, arguments), "--quiet"]
    environment = os.environ | ({"SAUQE_HOME": home} if home else {})
    result = subprocess.run(command, env=environment, capture_output=True, text=True)
    if result.returncode and (arguments[0], result.returncode) != ("check", 1):
        sys.exit(result.stderr)
    return result.stdout


def write_segments(path: Path, segments: Sequence[Segment]) -> Path:
    """Write `segments` to `path` as JSON Lines."""
    lines = (json.dumps({"src": s.src, "mt": s.mt}) + "\n" for s in segments)
    path.write_text("".join(lines), encoding="utf-8")
    return path


def measure_speed(args: Namespace) -> None:
    """Print the start-up time of `sauqe check`, and its throughput on news in one language."""
    german = [s for s in read_ntrex(args.data, slice(None)) if s.fields["language"] == "deu"]
    segments = (german * (SPEED_SEGMENTS // len(german) + 1))[:SPEED_SEGMENTS]
    rows = []
    with TemporaryDirectory() as directory:
        for flags in [], ["--target-language=de"]:
            seconds = []
            for count in 1, SPEED_SEGMENTS:
                path = write_segments(Path(directory, "segments.jsonl"), segments[:count])
                start = time.perf_counter()
                run_sauqe("check", path, *flags)
                seconds.append(time.perf_counter() - start)
            rows.append(
                [
                    " ".join(["sauqe check", *flags]),
                    f"{seconds[0]:.2f}",
                    f"{SPEED_SEGMENTS / seconds[1]:,.0f}",
                ]
            )
    print_table(["Command", "Seconds for one segment", "Segments a second"], rows)


def measure_skip_review(args: Namespace) -> None:
    """Calibrate on CCMT's training set, and count corrupted dev post-edits that skip review."""
    rng, rows = random.Random(0), []
    for path in sorted(args.data.glob("ccmt/*")):
        dev = read_corpus(path, "dev").rows
        post_edits = [Segment(*pair) for pair in dict.fromkeys((r.src, r.pe or "") for r in dev)]
        originals, corrupted = [], []
        for segment in post_edits:  # the source may spell the number out
            if matches := list(NUMBER.finditer(segment.mt)):
                start, end = rng.choice(matches).span()
                mt = (
                    segment.mt[:start] + change_digit(segment.mt[start:end], rng) + segment.mt[end:]
                )
                originals.append(segment)
                corrupted.append(segment._replace(mt=mt))
        with TemporaryDirectory() as home:
            sample = Path(home, "sample.jsonl")
            write_examples(sample, rng.sample(read_corpus(path, "train").rows, args.rows))
            limits = "--limit", args.limit, "--allow", args.allow
            print(
                run_sauqe(
                    "calibrate", sample, "--model", args.model, "--name=ccmt", *limits, home=home
                )
            )
            cells = [path.name]
            for segments in originals, corrupted:
                file = write_segments(Path(home, "segments.jsonl"), segments)
                output = run_sauqe("score", file, "--model=ccmt", "--format=jsonl", home=home)
                verdicts = [
                    json.loads(line).get("skip_review") for line in output.rstrip("\n").split("\n")
                ]
                cells.append(
                    "No threshold"
                    if None in verdicts
                    else format_rate(sum(verdicts), len(verdicts))
                )
        rows.append(cells)
    print_table(
        ["Pair", "Post-edits with a digit that skip review", "With one digit changed"], rows
    )


def main() -> None:
    """Run the measurement that the command line names."""
    parser = ArgumentParser(description=__doc__)
    commands = parser.add_subparsers(required=True)
    parsers = {}
    for measure in measure_accuracy, measure_post_edits, measure_speed, measure_skip_review:
        name = measure.__name__.removeprefix("measure_").replace("_", "-")
        parsers[name] = commands.add_parser(name, help=measure.__doc__)
        parsers[name].add_argument("data", type=Path)
        parsers[name].set_defaults(measure=measure)
    parsers["accuracy"].add_argument("wheel", type=Path)
    parsers["accuracy"].add_argument(
        "--development", action="store_true", help="use every third of NTREX's first 1,800 lines"
    )
    parsers["post-edits"].add_argument("--split", choices=["train", "dev"], default="dev")
    for name in "accuracy", "post-edits":
        parsers[name].add_argument("--verbose", action="store_true", help="list each failure")
    parsers["skip-review"].add_argument("model", help="a built-in model or a directory")
    parsers["skip-review"].add_argument("--limit", default="0.3")
    parsers["skip-review"].add_argument("--allow", default="0.25")
    parsers["skip-review"].add_argument("--rows", type=int, default=CALIBRATION_ROWS)
    args = parser.parse_args()
    args.measure(args)


if __name__ == "__main__":
    main()
