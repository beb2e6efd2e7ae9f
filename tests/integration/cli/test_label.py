import tarfile
import unicodedata
from pathlib import Path

import pytest

from comet_sauqe.data.qe_data import read_corpus
from comet_sauqe.io.lines import read_lines
from tests.commands import call_command, get_error_message


@pytest.mark.parametrize(
    ("mt", "pe", "flags", "expected"),
    [
        ("The cat sat.", "the cat sat.", "--lang en", 0),
        ("The dog sat.", "The cat sat.", "--lang en-GB", 1 / 4),
        ("c d a b", "a b c d", "--lang en", 1 / 4),  # one shift
        ("a b c d e", "x", "--lang en", 1),  # capped
        ("", "a b", "--lang en", 1),
        ("a b", "", "--lang en", 1),
        ("", "", "--lang en", 0),
        ("我爱南京", "我爱北京", "--lang zh", 1 / 4),
        ("我 爱 南京", "我爱北京", "--lang zh-CN", 1 / 4),
        ("我爱南京", "我爱北京", "--lang zh --unit word", 1 / 3),
        ("我爱 南京", "我爱 北京", "--lang zh --tokenized", 1 / 2),
        ("用GPU算2019年", "用CPU算2019年", "--lang zh", 1 / 5),
        ("a b . <EOS>", "a c .", "--lang en", 1 / 3),
        ("a b . <EOS>", "a c . <EOS>", "--tokenized", 1 / 3),
        ("e\u0301 b", "é c", "--tokenized", 1 / 2),
    ],
)
def test_hter(write, mt, pe, flags, expected):
    result = call_command(
        "sauqe", "label", "-t", write("t", [mt]), "-p", write("p", [pe]), *flags.split()
    )
    assert result.stdout == f"{expected:.6f}\n"


def format_xliff(target, language):
    return (
        '<xliff version="1.2" xmlns="urn:oasis:names:tc:xliff:document:1.2">'
        f'<file original="f" source-language="es" target-language="{language}">'
        f'<body><trans-unit id="1"><source>Hola</source><target>{target}</target></trans-unit>'
        "</body></file></xliff>"
    )


@pytest.mark.parametrize("form", ["NFC", "NFD"])
@pytest.mark.parametrize(
    ("language", "mt", "pe", "expected"),
    [
        (
            "ja",
            "私は昨日、東京の大きな図書館で本を三冊借りました。",
            "私は昨日、東京の大きな図書館で本を二冊借りました。",
            1 / 25,
        ),
        ("ja", "ボタンをおす", "ボタンをけす", 1 / 6),
        ("ja", "東京駅", "京都駅", 2 / 3),
        ("ko", "나는 책 세 권을 빌렸다.", "나는 책 두 권을 빌렸다.", 1 / 6),
        ("th", "ฉันชอบแมว", "ฉันชอบหมา", 1 / 3),
        ("lo", "ຂ້ອຍມັກແມວ", "ຂ້ອຍມັກປາ", 1 / 3),
        ("km", "ខ្ញុំស្រឡាញ់ឆ្មា។", "ខ្ញុំស្រឡាញ់ឆ្កែ។", 1 / 4),
        ("my", "ကျွန်တော်ခွေးကိုချစ်တယ်။", "ကျွန်တော်ကြောင်ကိုချစ်တယ်။", 1 / 6),
        ("vi", "Hôm nay trời xấu.", "Hôm nay trời đẹp.", 1 / 5),
        ("de", "Am 3. Mai kam er.", "Am 3. Mai ging er.", 1 / 7),
    ],
)
def test_hter_is_the_same_from_lines_a_table_and_xliff(write, language, mt, pe, expected, form):
    mt = unicodedata.normalize(form, mt)
    files = "-t", write("t", [mt]), "-p", write("p", [pe])
    assert call_command("sauqe", "label", *files, "--lang", language).stdout == f"{expected:.6f}\n"
    table = write("table.csv", ["src,mt,pe", f"Hola,{mt},{pe}"])
    before = write("mt.xlf", format_xliff(mt, language))
    after = write("pe.xlf", format_xliff(pe, language))
    for path in table, Path(f"{before}+{after}"):
        assert [row.label for row in read_corpus(path, "train").rows] == [expected]


@pytest.mark.parametrize(
    ("side", "links", "source"),
    [("pe", "0-0 1-1 2-3", "OK BAD BAD"), ("mt", "0-0 1-1 2-2", "OK BAD OK")],
)
def test_tag_files(write, tmp_path, side, links, source):
    kinds = "word-tags", "gap-tags", "tags", "source-tags", "tokens"
    call_command(
        *("sauqe", "label", "--lang", "en", "--aligned-to", side),
        *("-t", write("t", ["the dog sat."]), "-p", write("p", ["the cat sat down."])),
        *("-s", write("s", ["die Katze saß"]), "--alignments", write("a", [links])),
        *(f"--{kind}={tmp_path / kind}" for kind in kinds),
    )
    assert [read_lines(tmp_path / kind) for kind in kinds] == [
        ["OK BAD OK OK"],
        ["OK OK OK BAD OK"],
        ["OK OK OK BAD OK OK BAD OK OK"],
        [source],
        ["the dog sat ."],
    ]


def test_invalid_input_is_rejected(write, tmp_path):
    chinese, tags = write("zh", ["我爱北京"]), tmp_path / "tags"
    label = "sauqe", "label", "-t", chinese, "-p", chinese
    assert "is in Chinese" in get_error_message(*label, "--lang", "en")
    long = "-p", write("long", ["字" * 1001])
    assert "long, line 1: 1,001 tokens" in get_error_message(*label, "--lang", "zh", *long)
    assert "already used" in get_error_message(*label, "--lang", "zh", "--tags", chinese)
    source = "-s", write("s", ["a"]), "--alignments", write("a", ["0-9"]), "--aligned-to", "pe"
    outputs = "--tags", tags, "--source-tags", tmp_path / "source"
    assert "a, line 1: 0-9 is outside" in get_error_message(
        *label, "--lang", "zh", *source, *outputs
    )
    assert not tags.exists()


def compute_agreement(actual, expected):
    return sum(a == b for a, b in zip(actual, expected, strict=True)) / len(expected)


@pytest.mark.parametrize("pair", ["en-zh", "zh-en"])
def test_ccmt_labels_are_reproduced_from_raw_text(public_data, pair):
    dev = public_data / "ccmt" / pair / "dev"
    result = call_command(
        "sauqe", "label", "-t", f"{dev}.target", "-p", f"{dev}.pe", "--lang", pair[-2:]
    )
    assert compute_agreement(result.stdout.split(), read_lines(dev.with_suffix(".hter"))) >= 0.99


@pytest.mark.parametrize("pair", ["en-de", "en-zh", "et-en", "ne-en", "ro-en", "ru-en", "si-en"])
def test_mlqe_pe_labels_and_tags_are_reproduced(public_data, pair, tmp_path):
    with tarfile.open(public_data / f"mlqe-pe/dev/{pair}-dev.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    dev, tags = tmp_path / f"{pair}-dev/dev", tmp_path / "tags"
    files = "-t", f"{dev}.mt", "-p", f"{dev}.pe", "--tags", tags
    result = call_command("sauqe", "label", *files, "--tokenized")
    assert compute_agreement(result.stdout.split(), read_lines(dev.with_suffix(".hter"))) >= 0.99
    assert compute_agreement(read_lines(tags), read_lines(dev.with_suffix(".tags"))) >= 0.99
