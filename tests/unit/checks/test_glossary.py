"""Reading glossaries, and matching their terms."""

import csv
import io
import pickle

import pytest
from hypothesis import given
from hypothesis import strategies as st

from comet_sauqe.checks.glossary_files import read_concepts
from comet_sauqe.checks.verdict import Checker
from comet_sauqe.errors import SauqeError
from comet_sauqe.segment import Segment

TABLE = """source,target,note
account,Konto,
user account,Benutzerprofil,
file,Datei,
save,speichern,
save,sichern,a synonym
settings,Einstellungen,
folder,папка,
用户,user,
cart,购物车,
Apple,,a brand
"""
TBX_2 = """<martif type="TBX" xml:lang="en"><text><body><termEntry>
<langSet xml:lang="de"><tig><term>Konto</term></tig><tig><term>Account</term>
<termNote type="administrativeStatus">deprecatedTerm-admn-sts</termNote></tig></langSet>
<langSet xml:lang="en"><ntig><termGrp><term>account</term></termGrp></ntig></langSet>
<langSet xml:lang="fr"><tig><term>compte</term></tig></langSet>
</termEntry></body></text></martif>"""
TBX_3 = """<tbx xmlns="urn:iso:std:iso:30042:ed-2" xml:lang="en"><text><body><conceptEntry>
<langSec xml:lang="en-US"><termSec><term>account</term></termSec></langSec>
<langSec xml:lang="de-DE"><termSec><term>Konto</term></termSec></langSec>
<langSec xml:lang="fr"><termSec><term>compte</term></termSec></langSec>
</conceptEntry></body></text></tbx>"""


@pytest.mark.parametrize(
    ("src", "mt", "expected"),
    [
        ("Your accounts", "Ihre Konten", []),
        ("Your accounts", "Ihre Kontakte", ["accounts"]),
        ("A user account", "Ein Benutzerprofil", []),
        ("A user account", "Ein Benutzerkonto", ["user account"]),
        ("Files saved", "Textdateien gespeichert", []),
        ("Files saved", "Dateien gesichert", []),
        ("Saving the file", "Akte wird abgelegt", ["Saving", "file"]),
        ("Set a filter", "Filter setzen", []),
        ("No folders", "Нет папок", []),
        ("No folders", "Нет каталогов", ["folders"]),
        ("所有用户", "All users", []),
        ("所有用户", "All customers", ["用户"]),
        ("Add to cart", "加入 购物 车", []),
        ("Add to cart", "加入推车", ["cart"]),
        ("Ask Apple", "Fragen Sie Apple", []),
        ("Ask Apple", "Fragen Sie Apfel", ["Apple"]),
        ("An apple", "Ein Apfel", []),
        ("Open {file}", "Öffne {file}", []),
    ],
)
def test_terms(write, src, mt, expected):
    checker = Checker.load(glossary=write("terms.csv", TABLE))
    assert [finding.text for finding in checker.check(Segment(src, mt))] == expected


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terms.tbx", TBX_2),
        ("terms.tbx", TBX_3),
        ("terms.csv", "\ufeffOur terms\r\n\r\nid;en;de;fr\r\n1;account;Konto;compte\r\n"),
        ("terms.tsv", "English\tGerman\tFrench\naccount\tKonto\tcompte\n"),
    ],
)
def test_the_target_language_selects_the_terms(write, name, content):
    path = write(name, content)
    checker = pickle.loads(pickle.dumps(Checker.load("de", path)))  # as a Ray worker receives it
    (finding,) = checker.check(Segment("An account", "Ein Account"))
    assert finding.message == '"account" must be translated as "Konto"'
    french = Segment("An account", "Un compte", fields={"language": "fr-CA"})
    assert checker.check(french) and not Checker.load(glossary=path).check(french)
    with pytest.raises(SauqeError, match="has no terms in it"):
        Checker.load("it", path)


def test_a_column_marks_terms_that_must_not_be_translated(write):
    checker = Checker.load(glossary=write("t.csv", "en,de,Do not translate\nCloud,,yes\nsky,,\n"))
    (finding,) = checker.check(Segment("Cloud and sky", "Wolke und Himmel"))
    assert finding.message == '"Cloud" must not be translated'


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("t.csv", "", "has no header"),
        ("t.csv", "account,Konto\n", "has no header"),
        ("t.csv", "source,target\n", "has no terms"),
        ("t.csv", "source,target\na,b,c\n", "line 2: .* 3 cells"),
        ("t.csv", 'source,target\n"a,b\n', "line 2: not a valid"),
        ("t.csv", b"source,target\nx,\xe4\n", "line 2: not UTF-8"),
        ("t.tbx", "<tbx>", "not well-formed"),
        ("t.tbx", "<tmx/>", "the root is <tmx>"),
    ],
)
def test_an_invalid_glossary_is_rejected(write, name, content, message):
    with pytest.raises(SauqeError, match=message):
        Checker.load(glossary=write(name, content))


TERMS = st.text('ab,;"ü用', min_size=1, max_size=6)


@given(st.lists(st.tuples(TERMS, TERMS), min_size=1, max_size=5), st.sampled_from(",;\t"))
def test_a_table_round_trips(tmp_path_factory, rows, delimiter):
    content, path = io.StringIO(), tmp_path_factory.getbasetemp() / "terms.csv"
    csv.writer(content, delimiter=delimiter).writerows([("Source term", "Target term"), *rows])
    path.write_bytes(content.getvalue().encode())
    concepts, _ = read_concepts(path)
    assert [(*c.terms["source"], *c.terms["target"]) for c in concepts] == rows
