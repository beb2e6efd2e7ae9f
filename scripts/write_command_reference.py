"""Write docs/commands.md from the argument parsers: python -m scripts.write_command_reference"""

import os
from pathlib import Path

from comet_sauqe.cli.main import build_parsers

REFERENCE_PATH = Path(__file__).parents[1] / "docs/commands.md"
_INTRODUCTION = """# Command reference

This page is generated from the argument parsers. `comet-train --cfg CONFIG --help` lists the
training settings.
"""


def format_reference() -> str:
    """Return the page, with the help of each command. The caller sets the terminal's width."""
    sections = (f"## `{p.prog}`\n\n```text\n{p.format_help()}```\n" for p in build_parsers()[1])
    return "\n".join([_INTRODUCTION, *sections])


if __name__ == "__main__":
    os.environ |= {"COLUMNS": "100", "NO_COLOR": "1"}
    REFERENCE_PATH.write_text(format_reference(), encoding="utf-8")
