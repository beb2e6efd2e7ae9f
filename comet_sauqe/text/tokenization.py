"""The tokens in which HTER is counted."""

from collections.abc import Callable
from functools import cache

import regex

from comet_sauqe.text.languages import is_chinese
from comet_sauqe.text.segmentation import compute_chinese_ratio, find_words, normalize_text

# Japanese, Korean, Thai, Lao, Khmer and Burmese, which Moses does not segment into words.
_NON_MOSES_SCRIPT = regex.compile(r"[\p{Hiragana}\p{Katakana}\p{Hangul}\p{Line_Break=SA}]")


def tokenize_pair(
    translation: str, post_edit: str, chinese_unit: str = "char"
) -> tuple[list[str], list[str]]:
    """Return the tokens of a raw translation and of its post-edit.

    The script selects the tokenizer, so a pair has the same HTER whether or not its file states
    the language.

    Args:
        translation: The machine translation.
        post_edit: Its corrected version.
        chinese_unit: "char" or "word".
    """
    translation, post_edit = normalize_text(translation), normalize_text(post_edit)
    tokenize: Callable[[str], list[str]] = find_words
    if not _NON_MOSES_SCRIPT.search(translation + post_edit):
        language = "zh" if compute_chinese_ratio(post_edit or translation) else "en"
        tokenize = get_tokenizer(language, chinese_unit)
    return tokenize(translation), tokenize(post_edit)


@cache
def get_tokenizer(language: str, unit: str = "char") -> Callable[[str], list[str]]:
    """Return the tokenizer that the CCMT and WMT organizers use for `language`.

    Chinese is split into characters, or into jieba's words if `unit` is "word". Other languages
    use Moses.
    """
    if not is_chinese(language):
        from sacremoses import MosesTokenizer

        moses = MosesTokenizer(language)
        return lambda text: moses.tokenize(text, escape=False)
    if unit == "word":
        import rjieba

        return lambda text: [token for word in rjieba.cut(text) for token in word.split()]
    from sacrebleu.tokenizers.tokenizer_zh import TokenizerZh

    tokenizer = TokenizerZh()
    return lambda text: tokenizer(text).split()
