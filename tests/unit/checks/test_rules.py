"""The rule checks, on model-written examples."""

import csv
import sys
import unicodedata
from dataclasses import replace
from decimal import Decimal

import pytest
from babel.numbers import format_decimal
from hypothesis import given
from hypothesis import strategies as st

from comet_sauqe.checks.verdict import MAX_FINDINGS, Checker
from comet_sauqe.errors import SauqeError
from comet_sauqe.estimate import Estimate
from comet_sauqe.segment import Segment
from tests.commands import ROOT, run_command

with (ROOT / "tests/fixtures/checks/checks.csv").open(encoding="utf-8") as file:
    CASES = list(csv.DictReader(file))


def check_pair(src, mt, **fields):
    findings = Checker().check(Segment(src, mt, fields=fields))
    for finding in findings:
        assert {"src": src, "mt": mt}[finding.side][finding.start : finding.end] == finding.text
    return findings


def list_checks(src, mt, **fields):
    return sorted({finding.check for finding in check_pair(src, mt, **fields)})


def parse_table(table):
    """Each line is `source | correct translation | incorrect translation`."""
    return [line.strip().split(" | ") for line in table.strip().splitlines()]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case["mt"])
def test_reported_cases(case):
    expected = case["expected_finding"].split()[:1]
    fields = {"language": "de"} if expected == ["language"] else {}
    assert list_checks(case["src"], case["mt"], **fields) == expected


PLACEHOLDERS = r"""
    %s of %d | %2$d的%1$s | %d的%s
    %s and %s | %s und %s | %s
    %(n)s in %(dir)s | %(dir)s: %(n)s | %(m)s in %(dir)s
    %5.2f MB | %5.2f MB | %5.2d MB
    %lld items for %@ | %2$@: %1$lld Objekte | %lld Objekte für % @
    %#@files@ left | %#@files@ übrig | %#@Dateien@ übrig
    %[1]v of %[2]q | %[2]q: %[1]v | %[1]v von %[1]q
    %<count>d left | noch %<count>d | noch %<Anzahl>d
    Width: %dpx | Breite: %d px | Breite: px
    Hi %s | 你好%s | 你好％s
    %n file(s) in %L1 | %n Datei(en) in %L1 | Datei(en) in %L1
    Copy %1 to %2 | Nach %2: %1 | 1% nach %2
    %d%% done | %d %% erledigt | %d % erledigt
    Hi :name | Salut :name :bienvenue | Salut :nom
    {n, plural, =1 {1 x} other {#}} | {n, plural, other {#}} | {m, plural, other {#}}
    Hi {{ name }} | Hallo {{name}} | Hallo {name}
    {0} of {1:N2} | {1:N2}: {0} | {0} von {1:N2
    {} files | {} Dateien | 文件
    Hi { $user } | Hallo { $user } | Hallo { $Benutzer }
    Hi ${user.name} | Hallo ${user.name} | Hallo {user.name}
    Hi \(name) | Hallo \(name) | Hallo \(Name)
    Hi $USER$ | Hallo $USER$ | Hallo $BENUTZER$
    Open %APPDATA% | Öffne %APPDATA% | Öffne %APPDATEN%
    50% of 3 < 4 | 50 %de 3 < 4 | 50 % de 3 < 4 %s
    A 5% rise | 5%-os emelkedés | 5%-os {0}
    %b %d, %Y by %(user)s | %d. %B %Y von %(user)s | %d. %B %Y
    <b>a</b> | <B>a</B> | <b>a
    <a href="x">go</a> | <a href="y">los</a> | los</a>
    <b><i>a</i></b> | <i><b>a</b></i> | <b><i>a</b></i>
    a<br>b | a<br/>b | a b
    <0>Terms</0> apply | Es gelten die <0>AGB</0> | Es gelten die <1>AGB</1>
    <a title="%s">x</a> | <a title="%s">y</a> | <a title="">y</a>
    {n, plural, one {#} other {# x}} | {n, plural, other {#个}} | {n, plural, other {个}}
    {n, plural, other {#}} | {n, plural, few {#} other {#}} | {n, plural, eins {#} other {#}}
    {n, plural, one {a} other {b}} | {n, plural, other {c}} | {n, plural, one {c}}
    {g, select, she {a} other {b}} | {g, select, other {c} she {d}} | {g, select, sie {c} other {d}}
    {n, number} of {x} | {n, number} de l''{x} | {n, number} de l'{x}
"""
NUMBERS = """
    1,234.5 items | 1 234,5 éléments | 12 345 éléments
    1,500 mg | 1.500 mg | 1,5 mg
    100,000 people | 1,00,000 लोग | 10,00,000 लोग
    25 items | ２５件 | ２６件
    2.5 percent in 2018 | ٢٫٥ بالمئة في ٢٠١٨ | ٢٥ بالمئة في ٢٠١٨
    120 million people | 1億2000万人 | 1億200万人
    25 million people | 2천500만 명 | 2천500 명
    3 billion euros | 3 Milliarden Euro | 3 Billionen Euro
    3 billion people | 3 mil millones de personas | 3 millones de personas
    £3bn | 30亿英镑 | 3亿英镑
    3 to 5 million | 300万至500万 | 30万至500万
    12 million litres | lita milioni 12 katika nchi hiyo kila mwaka kwa wastani | lita 12 kwa mwaka
    收入为 350   万 美元 | Revenue was $ 3.5 million | Revenue was $ 35 million
    It has 3 rooms. | Es hat drei Zimmer. | Es hat dreizehn Zimmer.
    It has 23 rooms. | Es hat dreiundzwanzig Zimmer. | Es hat zweiunddreißig Zimmer.
    250 Zimmer | two hundred and fifty rooms | two hundred and fifteen rooms
    350 people | 三百五十人 | 三百五十万人
    with 5 friends | с пятью друзьями | с друзьями
    the 3rd time | la troisième fois | la deuxième fois
    the 19th century | le XIXe siècle | le XXe siècle
    Take it twice. | 2回飲みます。 | 3回飲みます。
    a 2-2 draw | ein 2:2 | ein 2:
    on June 12 | 6月12日 | 7月12日
    on June 12 | am 12.6. | am 12.7.
    in the 1980s | in den 80er Jahren | in den 90er Jahren
    in the 1980s | 20世纪80年代 | 19世纪80年代
    in July, a year later | 1年後の7月 | 1年後の1月
    eight or nine hours | 8、9个小时 | 8、8个小时
    at 10:30 pm | um 22.30 Uhr | um 23.30 Uhr
    at 3 p.m. | à 15h00 | à 16h00
    at 3 pm | at 15:00 | at 3 am
    at 3 pm | 下午3点 | 上午3点
    at 3:30 pm | um 3:30 Uhr | um 03:30 Uhr
    Take three tablets. | Nehmen Sie drei Tabletten. | Nehmen Sie vier Tabletten.
    Take two tablets. | Nehmen Sie 2 Tabletten. | Nehmen Sie 1 Tablette.
    1/2 cup | eine halbe Tasse | 1/4 Tasse
    1½ cups | 1,5 Tassen | 15 Tassen
    It&#39;s 500 US dollars | 500美元 | 500元
    -5 °C | minus 5 °C | 5 °C
    $49 | 49 US-Dollar | 49 Euro
    USD 49 | 49 $ | 49 CAD
    $5 and 5% | 5 % und 5 $ | 5 % und 5 €
    within 14 days | binnen zwei Wochen | binnen 14 Monaten
    2.5 mg | 2,5 毫克 | 2,5 g
    550 pounds | 250 kg | 550 kg
    1/2 cup | ½ Tasse | ¼ Tasse
    200 miles | 320 km | 200 km
    version 1.2.3 | Version 1.2.3 | Version 1.2.4
"""
LINKS = """
    See https://example.com/a. | 见https://example.com/a。 | 见https://example.com/A。
    (https://example.com/a_(b)) | https://example.com/a_(b) | https://example.com/a_
    See https://example.com/?id=1 | https://EXAMPLE.com/?id=1 | https://example.com/?id=2
    On www.example.com | A www.example.com-on | A www.example.hu
    See https://example.com/x | Siehe https://example.com/x/ | Siehe dort
    Mail a.b@example.com. | 请写信至a.b@example.com | 请写信至a.b@example.org
    See example.de/help | Siehe example.de/help. | Siehe example.de/hilfe
    Visit example.com | Besuchen Sie Example.com | Besuchen Sie beispiel.com
"""


@pytest.mark.parametrize(
    ("check", "src", "correct", "incorrect"),
    [
        (check, *row)
        for check, table in [("placeholders", PLACEHOLDERS), ("numbers", NUMBERS), ("links", LINKS)]
        for row in parse_table(table)
    ],
)
def test_only_the_incorrect_translation_has_a_finding(check, src, correct, incorrect):
    assert check_pair(src, correct) == []
    assert check in list_checks(src, incorrect)


def test_a_turkish_percentage_is_not_a_qt_placeholder():
    assert check_pair("Save 20%", "%20 indirim") == check_pair("%20 indirim", "Save 20%") == []


def test_a_plural_form_for_one_count_may_omit_the_count():
    assert check_pair("%d files", "ملفان", plural_count="2") == []
    assert list_checks("%d files", "ملفان") == ["placeholders"]
    assert list_checks("%(n)d in %(dir)s", "%(n)d", plural_count="2") == ["placeholders"]


def test_a_known_language_decides_the_decimal_separator():
    assert check_pair("1,500 mg", "1,500 mg Wirkstoff") == []
    (finding,) = check_pair("1,500 mg", "1,500 mg Wirkstoff", language="de")
    assert "decimal separator" in finding.message


@given(
    st.integers(2, 10**9),
    st.integers(0, 2),
    st.sampled_from(["de", "fr", "de_CH", "hi", "ru", "zh"]),
    st.booleans(),
)
def test_a_number_equals_itself_in_any_locale_and_no_other(digits, decimals, locale, is_stated):
    fields = {"source_language": "en", "language": locale} if is_stated else {}
    value = Decimal(digits).scaleb(-decimals)
    src = f"x {format_decimal(value, locale='en')}"
    assert check_pair(src, f"y {format_decimal(value, locale=locale)}", **fields) == []
    for other in value * 10, value + 1:
        assert list_checks(src, f"y {format_decimal(other, locale=locale)}", **fields)


FRAGMENTS = (
    "%s|%1|{|}|{n, plural, other {|<b>|</b>|é|한|1|0|,|.| |  |万|$|-|http://|@|a.com|pm|%|\u0301"
)
TEXTS = st.lists(st.sampled_from(FRAGMENTS.split("|")) | st.characters(codec="utf-8")).map("".join)


@given(TEXTS, TEXTS)
def test_equivalent_unicode_gives_equal_findings(src, mt):
    composed, decomposed = (
        check_pair(*(unicodedata.normalize(form, text) for text in (src, mt)), language="de")
        for form in ("NFC", "NFD")
    )
    assert [(f.check, f.message) for f in composed] == [(f.check, f.message) for f in decomposed]


@given(TEXTS)
def test_a_copy_of_the_source_has_no_findings(text):
    assert check_pair(text, text) == []


def test_offsets_refer_to_decomposed_text():
    (finding,) = check_pair("5 rooms", unicodedata.normalize("NFD", "객실은 6개"))
    assert (finding.text, finding.start) == ("6", 10)


def test_the_number_of_findings_is_limited():
    assert len(check_pair("a", " x ".join(map(str, range(2, 5000))))) == MAX_FINDINGS


SENTENCE = "Your payment could not be processed, so please try again later."


@pytest.mark.parametrize(
    ("mt", "language", "expected"),
    [
        ("Ihre Zahlung konnte nicht verarbeitet werden.", "de-AT", []),
        (SENTENCE, "de", ["language"]),
        (SENTENCE, "en_GB", []),
        (SENTENCE, "", []),
        (SENTENCE, "x-pseudo", []),
        ("Paiement refusé", "de", []),
        ("お支払いを処理できませんでした。もう一度お試しください。", "zh-CN", ["language"]),
        ("无法处理您的付款，请稍后再试一次。", "ko", ["language"]),
    ],
)
def test_language(mt, language, expected):
    assert list_checks(SENTENCE, mt, language=language) == expected


def test_the_target_language_setting_overrides_the_file():
    segment = Segment(SENTENCE, SENTENCE, fields={"language": "en"})
    (finding,) = Checker.load("deu").check(segment)
    assert finding.message == "the translation is in English, not German"
    with pytest.raises(SauqeError, match="'German' is not a language code"):
        Checker.load("German")


def test_length():
    assert check_pair("Open", unicodedata.normalize("NFD", "Öffnen"), max_length="6") == []
    (finding,) = check_pair("Open", "Öffnen", max_length="4")
    assert (finding.check, finding.text) == ("length", "en")
    assert list_checks("Open %s", " ") == ["length"]
    with pytest.raises(SauqeError, match="max_length is 'ten'"):
        check_pair("Open", "Öffnen", max_length="ten")


@pytest.mark.parametrize(
    ("segment", "p_critical", "skip_review", "flag"),
    [
        (Segment("5 %s", "%s 5"), 0.49, True, None),
        (Segment("5 %s", "%s 5"), 0.5, False, None),
        (Segment("5 %s", "%s 6"), None, False, None),
        (Segment("5 %s", "5"), None, False, "tags differ"),
        (Segment("a", "b", tags_differ=True), None, False, "tags differ"),
    ],
)
def test_the_verdict(segment, p_critical, skip_review, flag):
    estimate = Estimate(skip_review=True, p_critical=p_critical)
    result = Checker().apply(segment, estimate)
    assert (result.skip_review, result.flag) == (skip_review, flag)
    assert Checker().apply(segment, replace(estimate, skip_review=None)).skip_review is None


def test_skipped_units_are_checked_only_if_they_have_a_translation():
    for reason, mt in ("untranslated", "%d"), ("no text", ""), ("locked", ""):
        estimate = Estimate(skipped=reason)
        assert (
            Checker().apply(Segment("%s", mt, skipped=reason, tags_differ=True), estimate)
            == estimate
        )
    assert Checker().check(Segment("%s", "%d", skipped="approved"))
    assert not Checker("de").check(Segment(SENTENCE, SENTENCE, skipped="not to be translated"))


def test_checks_import_neither_torch_nor_numpy():
    code = """import sys
from comet_sauqe.checks.verdict import Checker, Segment
assert Checker("de").check(Segment("It has 3 rooms.", "Votre paiement n'a pas pu être traité."))
print(*sys.modules)"""
    assert {"torch", "numpy"}.isdisjoint(run_command(sys.executable, "-c", code).stdout.split())
