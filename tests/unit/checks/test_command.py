"""`sauqe check` without a model."""

import json
import re
from xml.etree import ElementTree

import pytest
import yaml

from tests.commands import ROOT, call_command

PO = """msgid ""
msgstr "Language: de\\nContent-Type: text/plain; charset=UTF-8\\n"

msgid "Open %s"
msgstr "%s öffnen"

msgid "Wait 5 minutes"
msgstr "Warten Sie 50 Minuten"

msgid "Not yet translated: %s"
msgstr ""
"""


def run_check(*arguments):
    return call_command("sauqe", "check", *arguments, check=False)


def test_the_exit_status_and_the_text_format(write):
    clean, broken = write("clean.po", PO.replace("50", "5")), write("de.po", PO)
    result = run_check(clean)
    assert (result.returncode, result.stdout) == (0, "")
    result = run_check(clean, broken)
    expected = f'{broken}:8: numbers: found "50 Minuten" where the source has "5 minutes"\n'
    assert (result.returncode, result.stdout) == (1, expected)
    result = run_check(write("bad.po", "msgid"), broken, clean.with_name("absent.po"))
    assert (result.returncode, result.stdout) == (2, expected)
    assert "bad.po, line 1" in result.stderr and "absent.po: No such file" in result.stderr


@pytest.mark.parametrize(
    "flags",
    [["-s", "a"], ["--target-language=xx"], ["--glossary=absent.csv"], ["--max-hter=2"]],
)
def test_invalid_flags_exit_with_2(write, flags):
    result = run_check(write("de.po", PO), *flags)
    assert (result.returncode, result.stdout) == (2, "")
    assert result.stderr.startswith("sauqe check: error: ")


def test_json_for_several_translations(write):
    source = write("en.json", '{"a": {"b": "Hi {name}"}}')
    german = write("de.json", '{"a": {"b": "Hallo {name}"}}')
    french = write("fr.json", '{"a":\n{"b": "Salut {nom}"}}')
    (finding,) = json.loads(run_check("-s", source, "-t", german, french, "--format=json").stdout)
    assert finding == {
        "file": str(french),
        "line": 2,
        "id": "a.b",
        "check": "placeholders",
        "message": 'found "{nom}" where the source has "{name}"',
        "side": "mt",
        "text": "{nom}",
        "start": 6,
        "end": 11,
    }


def test_junit_is_well_formed_whatever_the_text(write):
    broken = write("a.csv", ["src,mt", "{{ a }},{{ <&\x1b }}"])
    result = run_check(
        broken, write("b.csv", ["src,mt", "a,b"]), write("c.csv", ""), "--format=junit"
    )
    suites = ElementTree.fromstring(result.stdout.encode())
    assert [(s.get("tests"), s.get("failures"), s.get("errors")) for s in suites] == [
        ("1", "1", "0"),
        ("1", "0", "0"),
        ("1", "0", "1"),
    ]
    assert "<&\\x1b" in suites.find(".//failure").get("message")


def test_the_pre_commit_hook_runs_the_command(write):
    (hook,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    path = write("de.po", PO)
    assert re.search(hook["files"], path.name) and not re.search(hook["files"], "repo.py")
    assert call_command(*hook["entry"].split(), path, check=False).returncode == 1
