"""The manual's commands and Python, run in order on each page, with toy data and tiny models."""

import gzip
import re
import shutil
import subprocess

import pandas as pd
import pytest

from comet_sauqe.storage.names import BUILT_IN_MODELS
from scripts.write_command_reference import REFERENCE_PATH, format_reference
from tests import toy
from tests.commands import ROOT, build_environment, call_command, run_command
from tests.integration.report.test_report import XLIFF

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]
# These install, serve, download, take hours or need a cluster. Other tests cover most of them.
NOT_RUN = re.compile(
    r"(make|uv|hf|curl|pip|python|git|torchrun|\.|sauqe serve|sauqe download)( |$)"
    r"|MASTER_ADDR|scripts/chain.sh|.* --ray "
)


def find_code_blocks(page, language):
    return re.findall(f"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def find_commands(page):
    lines = "".join(find_code_blocks(page, "sh")).replace("\\\n", " ").splitlines()
    stripped = (re.sub(r"(^|\s)#.*", "", line).strip() for line in lines)
    return [line for line in stripped if line and not NOT_RUN.match(line)]


@pytest.fixture
def docs_workspace(tmp_path, monkeypatch, write, models, qe_data):
    """A directory with every file that the manual names. The toy models hide the built-in ones."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SAUQE_HOME", str(tmp_path))
    for name in BUILT_IN_MODELS:
        shutil.copytree(models["ensemble" if "ensemble" in name else "regressor"], f"models/{name}")
    for name in "configs", "fairseq_plugins", "examples":
        (tmp_path / name).symlink_to(ROOT / name)
    shutil.copytree(qe_data, "data/ccmt/zh-en")
    shutil.copytree(qe_data, ".", dirs_exist_ok=True)
    shutil.copytree(models["estimator"], "runs/given/model")
    toy.write_parallel(write("data/parallel/toy.zh", "").parent)
    rows = list(toy.generate_rows(100, "manual"))
    source, mt, pe, _ = map(list, zip(*rows, strict=True))

    def format_sgml(root, lines):
        segments = "".join(f'<seg id="{n}">{line}</seg>' for n, line in enumerate(lines))
        return f'<{root}><doc docid="d">{segments}</doc></{root}>'

    files = {
        "source.txt": source,
        "translation.txt": mt,
        "a.txt": mt,
        "b.txt": pe,
        **{
            f"corpus.{side}": (tmp_path / f"data/parallel/toy.{side}").read_bytes()
            for side in ("zh", "en")
        },
        "corpus.tsv.gz": gzip.compress("".join(f"{row[0]}\t{row[1]}\n" for row in rows).encode()),
        "candidates.txt": [line for line in mt for _ in range(5)],
        "edits.csv": ["src,mt,pe", *(",".join(row[:3]) for row in rows)],
        "ids.txt": [n // 5 for n in range(100)],
        "mqm.txt": list(range(20)),
        "dev-src.xml": format_sgml("srcset", source[:3]),
        "dev-ref.xml": format_sgml("refset", pe[:3]),
        **dict.fromkeys(["job.xlf", "jobs/1.xlf", "jobs/2.xlf"], XLIFF),
    }
    for name, content in files.items():
        write(name, content)
    pd.DataFrame({"source": source, "translation": mt}).to_excel("job.xlsx", index=False)


def get_tiny_model_flags(words, encoder):
    """The flags that swap in a tiny network and a few steps."""
    if words[0] == "comet-train":
        regressor = "qe-brain" not in words[2]
        return [*(toy.build_regressor_flags(encoder) if regressor else []), "--trainer.max_steps=3"]
    return {
        "fairseq-train": [*toy.PREDICTOR_FLAGS, "--max-update=2"],
        "prepare": [toy.VOCABULARY_FLAG],
        "synthesise": ["--masked-lm", encoder],
    }.get(words[words[0] == "sauqe"], [])


@pytest.mark.parametrize("page", list(filter(find_commands, PAGES)), ids=lambda page: page.name)
def test_the_commands_of_a_page(page, docs_workspace, encoder, tmp_path):
    if page.name == "training.md":  # the estimator of its ensemble is trained on another page
        shutil.copytree("runs/given", "runs/qe-brain")
    for line in find_commands(page):
        if " | " in line:
            assert run_command("bash", "-o", "pipefail", "-c", line).stdout
            continue
        command, _, output = line.partition(" > ")
        expanded = subprocess.check_output(
            ["bash", "-c", f"printf '%s\\0' {command}"], env=build_environment(), text=True
        )
        words = expanded.split("\0")[:-1]
        result = (run_command if words[0] == "fairseq-train" else call_command)(
            *words, *get_tiny_model_flags(words, encoder)
        )
        if output:
            (tmp_path / output).write_text(result.stdout)
        for flag in {"-o", "--to_json", "--output", "--plot"} & set(words):
            assert (tmp_path / words[words.index(flag) + 1]).exists(), line
    for code in find_code_blocks(page, "python"):
        if "import" in code:  # the other is part of a module
            exec(code, {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_has_a_target(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        file = page.parent / target if target else page
        assert file.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).replace(" ", "-").lower() for h in headings]


def test_the_command_reference_is_up_to_date(monkeypatch):
    monkeypatch.setenv("COLUMNS", "100")
    monkeypatch.setenv("NO_COLOR", "1")
    assert REFERENCE_PATH.read_text(encoding="utf-8") == format_reference()
