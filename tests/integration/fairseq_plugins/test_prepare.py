import json

import numpy as np
import pytest
from fairseq.data import Dictionary, data_utils
from sentencepiece import SentencePieceProcessor

from comet_sauqe.data.parallel import check_corpus, find_corpora, read_raw_pairs
from comet_sauqe.data.sentence_keys import compute_sentence_key
from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.registry import open_aligned_document
from tests import toy
from tests.commands import call_command, get_error_message

CCMT_FILES = [
    ("casia2015/casia2015/casia2015_ch.txt", "casia2015/casia2015/casia2015_en.txt"),
    ("casict2015/casict2015_ch.txt", "casict2015/casict2015_en.txt"),
    ("datum2017/Book11_cn.txt", "datum2017/Book11_en.txt"),
    ("datum2017/Book1_cn.txt", "datum2017/Book1_en.txt"),
    ("neu2017/NEU_cn.txt", "neu2017/NEU_en.txt"),
]
SOURCE_XML = """<?xml version="1.0" encoding="UTF-8"?>
<srcset setid="dev" srclang="zh">
<DOC docid="a"><p><seg id="1">日月</seg><seg id="2">水火</seg></p></DOC>
<DOC docid="b"><seg id="1">山木</seg></DOC>
</srcset>"""
REFERENCE_SGML = """<refset>
<DOC docid=b site=1><seg id=1>hill & tree < 3</seg></DOC>
<DOC docid=a site=1><seg id=1>sun &amp; moon</seg><seg id=2>water fire</seg></DOC>
<DOC docid=a site=2><seg id=1>sun moon</seg><seg id=2><![CDATA[fire water]]></seg></DOC>
</refset>"""


def test_the_ccmt_layouts_are_found(write, tmp_path):
    expected = [tuple(write(name, "") for name in files) for files in CCMT_FILES]
    write("neu2017/readme.txt", "")
    assert find_corpora(tmp_path, ("zh", "en")) == expected
    assert find_corpora(tmp_path / "neu2017/NEU", ("en", "zh")) == [expected[-1][::-1]]
    expected[0][1].unlink()
    with pytest.raises(SauqeError, match="casia2015 needs one file in en, but has 0"):
        find_corpora(tmp_path, ("zh", "en"))


def test_dev_sets_are_joined_by_document_and_segment(write):
    def read_dev_pairs(*files):
        return [
            (segment.src, segment.mt) for segment in open_aligned_document(files).read_segments()
        ]

    source = write("src.xml", SOURCE_XML)
    assert read_dev_pairs(source, write("ref.sgm", REFERENCE_SGML)) == [
        ("山木", "hill & tree < 3"),
        ("日月", "sun & moon"),
        ("水火", "water fire"),
        ("日月", "sun moon"),
        ("水火", "fire water"),
    ]
    with pytest.raises(SauqeError, match=r"ref\.sgm lacks segment 1 of document b"):
        read_dev_pairs(source, write("ref.sgm", REFERENCE_SGML.replace("docid=b", "docid=c")))


def test_prepare_cleans_and_binarizes_a_corpus(write, tmp_path):
    pairs = [
        ("鱼 鸟\x1e雨", "Fish &amp; bird\x1erain"),
        ("鱼鸟雨", "fish & bird rain"),
        ("马\udcff", "horse"),
        ("", "nothing"),
        ("OK", "ok"),
        ("horse", "fish"),
        ("马", "马鱼"),
        ("日月", "held out"),
        ("火火", "Post-edit!"),
        ("日" * 999, "sun " * 999),
        ("山", "hill " * 30),
    ]
    for name, side in zip(CCMT_FILES[0], zip(*pairs, strict=True), strict=True):
        write(f"text/{name}", "\r\n".join(side).encode(errors="surrogateescape"))
    toy.write_parallel(tmp_path / "text", 200)
    output_directory = tmp_path / "out"
    result = call_command(
        *(
            "sauqe",
            "prepare",
            tmp_path / "text",
            "--pair=zh-en",
            toy.VOCABULARY_FLAG,
            "-o",
            output_directory,
        ),
        *("--dev", write("src.xml", SOURCE_XML), write("ref.sgm", REFERENCE_SGML)),
        *("--exclude", write("qe.csv", "src,mt,pe,hter\na,b,post - edit,0\n")),
    )
    report = json.loads(result.stdout)
    assert report["dropped"] == {
        "duplicate": 1,
        "invalid UTF-8": 1,
        "empty or no words": 1,
        "same on both sides": 1,
        "wrong language": 2,
        "in the dev set": 1,
        "in the excluded QE data": 1,
        "too long": 1,
        "lengths too different": 2,  # one is in the dev set
    }
    assert (report["train"], report["valid"]) == (201, 4)

    dictionary = Dictionary.load(str(output_directory / "dict.en.txt"))
    english = data_utils.load_indexed_dataset(str(output_directory / "train.zh-en.en"), dictionary)
    pieces = SentencePieceProcessor(str(output_directory / "sentencepiece.model"))
    assert len(english) == 201
    assert english[0].tolist() == [*pieces.encode("fish & bird rain"), dictionary.eos()]
    assert dictionary.symbols == pieces.id_to_piece(list(range(len(pieces))))
    seen = np.load(output_directory / "seen.npy")
    assert compute_sentence_key("鱼鸟雨") in seen
    assert compute_sentence_key("日月") not in seen


def test_a_rejected_run_writes_nothing(write, tmp_path):
    files = "-s", write("in/a", ["日", "月"]), "-t", write("in/b", ["sun"])
    prepare = "sauqe", "prepare", *files, "--pair", "zh-en", "-o"
    assert "has 2 lines but" in get_error_message(*prepare, tmp_path / "out")
    assert "not an empty" in get_error_message(*prepare, tmp_path / "in")
    assert [path.name for path in tmp_path.iterdir()] == ["in"]


def test_a_corpus_in_another_encoding_is_rejected_unless_the_encoding_is_given(write):
    files = write("a.zh", "1\n日月\n".encode("gb18030")), write("a.en", ["1", "sun moon"])
    with pytest.raises(SauqeError, match=r"a\.zh, line 2: not UTF-8.*--encoding"):
        check_corpus(*files, None)
    assert list(read_raw_pairs(*files, "gb18030"))[1] == ("日月\n".encode(), b"sun moon\n")
