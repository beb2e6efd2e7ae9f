"""The scale words, currencies and units of measurement that can accompany a number.

Patterns match the stems of words after `fold_text`, so that they cover inflected forms.
"""

import re
from functools import lru_cache
from math import isclose

from comet_sauqe.checks.pair import UNSPACED_SCRIPTS, fold_text

# Each pattern, with the exponents of ten that it can mean. `\b` restricts it to a whole word.
_SCALES = [
    (r"mil+[ij]?y?ard|милл?иард|мільярд|милиард|млрд|ml?rd|mld|mdr?s?\b|bn\b|bln\b|mia\b"
     r"|milyar|miliar|milijard|bilh[ao]|δισ(εκατομμ|\b)|مليار|ملايير|بليون|میلیارد|מיליארד"
     r"|t[yi]\b|अरब|बिलियन|十[亿億]|billions?\b", (9,)),
    (r"billion|bil+[ij]?[oó]+n", (12,)),
    (r"tril+[ij]?y?[oh]|tn\b|трилл?ион|трильион|трлн|τρισεκατομμ|تريليون|تریلیون"
     r"|טריליון|兆|조", (12,)),
    (r"mil+(i|j|ij|y|h)?[oa]+[nem]|millio|milhao|milij[ou]n|mio\b|mln\b|mill?j\b|mn\b|милл?и[ои]н"
     r"|мільион|млн|εκατομμ|εκ(ατ)?\b|مليون|ملايين|میلیون|מיליו[ןנ]|trieu\b|juta|ล้าน|मिलियन", (6,)),
    (r"thousand|tausend|tsd\b|duizend|tus[ei]n|mille\b|mila\b|mii\b|ezer|ezr|tis[ií]?c|tisuc|tisoc"
     r"|tys|tis\b|tuha[tn]|tukst|тысяч|тисяч|тыс\b|тис\b|хиляд|хил\b|χιλιαδ|bin(?:[ei]|den|lik)?\b"
     r"|ribu|nghin|ngan\b|[اآ]لاف|الفا?\b|هزار|אלף|אלפי|हज़?ार|พัน|[千仟천](?![米克瓦卡])", (3,)),
    (r"mil\b", (3, 6, 0)),  # also "miles" in Czech
    (r"mill\b", (6,)),
    (r"hundred|[百백](?![分貨货])|सौ\b", (2,)),
    (r"[万萬만]|หมื่น", (4,)),
    (r"lakh|लाख|แสน", (5,)),
    (r"crore|करोड", (7,)),
    (r"[亿億억]", (8,)),
]  # fmt: skip
_SCALE_PATTERNS = [(re.compile(pattern), exponents) for pattern, exponents in _SCALES]
_NOT_A_SCALE = re.compile("(?:ion|ard)(?:air|ar)")  # millionaire, Milliardär
# These are also units or parts of words: "20兆字节", "제5조", "5 m".
_AMBIGUOUS_SCALES = "兆", "조"
_ABBREVIATIONS = {"k": 3, "m": 6, "b": 9}

_DOLLARS = "USD CAD AUD NZD HKD SGD TWD"
_CURRENCIES = [
    (r"us ?\$|\$ ?us\b|usd\b|美元|美金|米ドル", "USD"),
    (r"港[元币幣]|hk\$|hkd\b", "HKD"),
    (r"澳[元币幣]|au?\$|aud\b", "AUD"),
    (r"加[元币幣]|ca?\$|cad\b", "CAD"),
    (r"r\$|brl\b", "BRL"),
    (r"\$", f"{_DOLLARS} MXN ARS CLP COP BRL"),
    (r"dol+[ae]r|долл?ар|δολαρ|دولار|دلار|דולר|डॉलर|ดอลลาร์|ドル|달러|đo la", _DOLLARS),
    (r"€|euro(?!p)|eur\b|eiro|евро(?!п)|євро(?!п)|ευρω\b|يورو|یورو|ユーロ|유로|欧元|歐元", "EUR"),
    (r"£|gbp\b|sterlin|英[镑鎊]", "GBP"),
    (r"pounds?\b|pfund|livres?\b|libras?\b|фунт|ポンド|파운드", "GBP pound"),
    (r"¥", "JPY CNY"),
    (r"jpy\b|yens?\b|иен[аы]?\b|円|日[元圆圓]|엔", "JPY"),
    (r"cny\b|rmb\b|yuan|юан|人民[币幣元]|위안", "CNY"),
    (r"元(?![件素])", "CNY"),
    (r"₩|krw\b|韩元|韓元|ウォン", "KRW"),
    (r"₽|rub\b|ro?ubles?\b|rubel|руб(л|\b)|卢布|盧布", "RUB"),
    (r"₹|inr\b|rupees?\b|rupien|卢比|盧比", "INR"),
    (r"chf\b|franken\b|francs?\b", "CHF XOF XAF"),
    (r"pln\b|zł", "PLN"),
    (r"₺", "TRY"),
    (r"₴|uah\b|грн\b|грив", "UAH"),
    (r"₪|ils\b(?=\s*\d)", "ILS"),
    (r"sek\b(?=\s*\d)", "SEK"),
    (r"kr\b|kron[eo]r", "SEK NOK DKK ISK"),
    (r"%|٪|percent|prozent|pour ?cent|процент", "%"),
]
# Each pattern, with the dimension of its unit and its size in seconds, metres, hectares, grams,
# litres or bytes.
_MEASURES = {
    "second": (r"seconds\b|sekunden?\b|secondes\b|segundos\b|секунд|秒", "time", 1),
    "minute": (r"minut|минут|分[钟鐘]", "time", 60),
    "hour": (r"hours?\b|stunde|heures?\b|horas?\b|час(?:а|ов)?\b|[个個]? ?小[时時]|時間",
             "time", 3600),
    "day": (r"days?\b|tag(?:en?)?\b|jours?\b|dias?\b|giorn[oi]\b|dagen\b|дн(?:я|еи)\b|天|日間",
            "time", 86_400),
    "week": (r"weeks?\b|wochen?\b|semaines?\b|semanas?\b|settiman|weken\b|недел|周(?![年岁])|週間",
             "time", 604_800),
    "month": (r"months?\b|monat(?:en?)?\b|mois\b|mes(?:es|[ei])\b|maand(?:en)?\b|месяц"
              r"|[个個かヶ] ?月|개월", "time", 2_629_800),
    "year": (r"years?\b|jahr(?:en?)?\b|ans\b|anos?\b|anni\b|jaar\b|лет\b|年", "time", 31_557_600),
    "mm": (r"mm\b|mill?imet|мм\b|毫米", "length", 0.001),
    "cm": (r"cm\b|[cz]entimet|см\b|厘米", "length", 0.01),
    "m": (r"met(?:er[ns]?|res?|ros?)\b|метр|米(?!ドル)", "length", 1),
    "km": (r"km\b(?!/)|[kq]u?ilomet|км\b(?!/)|километр|公里|千米", "length", 1000),
    "inch": (r"inch|英寸", "length", 0.0254),
    "foot": (r"f(?:oo|ee)?t\b|英尺", "length", 0.3048),
    "yard": (r"y(?:ar)?ds?\b", "length", 0.9144),
    "mile": (r"miles?\b(?! de)|meilen?\b|mph\b|英里", "length", 1609.344),
    "acre": (r"acres?\b", "area", 0.4047),
    "hectare": (r"ha\b|he[ck]tar", "area", 1),
    "microgram": (r"[μu]g\b|mcg\b|мкг\b|微克", "mass", 1e-6),
    "mg": (r"mg\b|milligram|мг\b|毫克", "mass", 0.001),
    "g": (r"g\b(?!\.)|gramm?(?:e?s)?\b|克(?!拉)", "mass", 1),
    "kg": (r"kg\b|kilogram|кг\b|公斤|千克", "mass", 1000),
    "ounce": (r"oz\b|ounces?\b", "mass", 28.35),
    "pound": (r"lbs?\b", "mass", 453.6),
    "ml": (r"ml\b|мл\b|毫升", "volume", 0.001),
    "l": (r"l\b(?!')|lit(?:er[ns]?|res?|ros?)\b", "volume", 1),
    "gallon": (r"gallons?\b", "volume", 3.785),
    "kB": (r"kb\b", "data", 1e3),
    "MB": (r"mb\b", "data", 1e6),
    "GB": (r"gb\b", "data", 1e9),
    "TB": (r"tb\b", "data", 1e12),
    "°C": (r"° ?c\b", "temperature", 1),
    "°F": (r"° ?f\b", "temperature", 1),
}  # fmt: skip
_IMPERIAL_UNITS = {"inch", "foot", "yard", "mile", "acre", "ounce", "pound", "gallon"}
_UNIT_PATTERNS = [
    *((re.compile(pattern), frozenset(codes.split())) for pattern, codes in _CURRENCIES),
    *((re.compile(pattern), frozenset([name])) for name, (pattern, *_) in _MEASURES.items()),
]
_LETTER = rf"(?:[^\W\d{UNSPACED_SCRIPTS}]|[\u0900-\u0963])"
_WORD_ENDING = re.compile(f"(?<={_LETTER}){_LETTER}+")
_PREPOSITION = re.compile(r"(?:de|di|of) |u\.?s\.?[ -](?=d)|d['’]")


@lru_cache(maxsize=4096)
def parse_scale(word: str) -> tuple[int, tuple[int, ...]]:
    """Return the length of the scale word that starts `word`, and its possible exponents.

    The length is 0 if there is none. An exponent of 0 means that it may not be a scale word.
    """
    folded = fold_text(word)
    if folded in _ABBREVIATIONS:
        return len(word), (0, _ABBREVIATIONS[folded])
    for pattern, exponents in () if _NOT_A_SCALE.search(folded) else _SCALE_PATTERNS:
        if match := pattern.match(folded):
            is_ambiguous = folded.startswith(_AMBIGUOUS_SCALES)
            return _find_word_end(word, match.end()), exponents + (0,) * is_ambiguous
    return 0, ()


def _find_word_end(text: str, stem_end: int) -> int:
    """Return the end of the word whose stem ends at `stem_end`."""
    ending = _WORD_ENDING.match(text, stem_end)
    return min(ending.end() if ending else stem_end, len(text))


@lru_cache(maxsize=4096)
def parse_unit(text: str) -> tuple[int, frozenset[str]]:
    """Return the length of the currency or unit that starts `text`, and its possible names.

    A currency is named by its ISO code, so `$` has several. There are none for any other text.
    """
    folded = fold_text(text)
    start = preposition.end() if (preposition := _PREPOSITION.match(folded)) else 0
    for pattern, names in _UNIT_PATTERNS:
        if match := pattern.match(folded, start):
            return _find_word_end(text, match.end()), names
    return 0, frozenset()


def is_conversion(
    value: float, units: frozenset[str], other_value: float, other_units: frozenset[str]
) -> bool:
    """Return whether `other_value` is `value` converted to another unit, and rounded.

    If `other_units` is empty, as for an unlisted language, an imperial unit may have been converted
    to any metric one.
    """
    unit, other_unit = (min(u & _MEASURES.keys() or u, default="") for u in (units, other_units))
    if unit == other_unit or unit not in _MEASURES:
        return False
    _, dimension, size = _MEASURES[unit]
    if dimension == "temperature":
        return unit == "°F" and abs((value - 32) / 1.8 - other_value) <= 1
    if other_unit:
        _, other_dimension, other_size = _MEASURES.get(other_unit, ("", "", 0))
        sizes = [other_size] if other_dimension == dimension else []
    else:
        sizes = [0.001, 0.01, 1, 1000] if unit in _IMPERIAL_UNITS else []
    # Translators round: 1 inch is 2.5 cm, and 385 miles are almost 600 km.
    tolerance = 0.07 if len(f"{other_value:f}".strip("0.")) == 1 else 0.02
    return any(isclose(value * size, other_value * s, rel_tol=tolerance) for s in sizes)
