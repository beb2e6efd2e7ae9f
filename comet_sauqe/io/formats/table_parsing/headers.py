"""Finding a table's header among its first rows, and choosing a column for each role."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from comet_sauqe.errors import SauqeError
from comet_sauqe.io.formats.document import ReadOptions
from comet_sauqe.io.formats.table_parsing.column_names import (
    METADATA_ROLES,
    TEXT_ROLES,
    parse_column_name,
    parse_language_header,
)

MAX_HEADER_SEARCH_ROWS = 50
SAMPLE_ROW_COUNT = 2 * MAX_HEADER_SEARCH_ROWS  # includes rows below the lowest possible header

Table = Sequence[Sequence[str]]

_LABEL_ROLES = "hter", "score", "sauqe_hter", "sauqe_score"
_ROLE_DESCRIPTIONS = {"src": "the source", "mt": "the translation"}
_MIN_SIMILARITY = 0.45  # of two translations of one source, by normalized Indel similarity


def find_header(tables: Sequence[Table], options: ReadOptions) -> tuple[int, int] | None:
    """Return the indices of the table and of the row that has the header, or None.

    Args:
        tables: Alternative parses of a file's first rows, such as one for each delimiter.
        options: With `columns`, the header is the first row that has those names.
    """
    for is_header in _is_named_header, _is_language_header, _has_required_columns:
        matches = [
            (row_index, -len(rows[row_index]), table_index)
            for table_index, rows in enumerate(tables)
            for row_index in range(min(len(rows), MAX_HEADER_SEARCH_ROWS))
            if is_header(rows, row_index, options)
        ]
        if matches:
            row_index, _, table_index = min(matches)
            return table_index, row_index
    return None


def choose_columns(
    header: Sequence[str], sample: Table, options: ReadOptions, location: str
) -> dict[str, int]:
    """Return the column index of each role in `header`. `sample` has some of the rows below it.

    Raises:
        SauqeError: If two columns could have the same role.
    """
    candidates = _list_candidates(header, options)
    if not (options.labels_only or all(map(candidates.get, TEXT_ROLES))):
        candidates |= _list_language_candidates(header, candidates)
    chosen = {}
    for role, ((priority, index), *rivals) in candidates.items():
        is_tie = bool(rivals) and rivals[0][0] == priority
        if role in TEXT_ROLES and not options.labels_only:
            rivals = [r for r in rivals if is_tie or _is_plausible_rival(sample, index, r[1])]
        elif role in METADATA_ROLES and is_tie:
            continue
        elif role in ("id", *TEXT_ROLES) or not is_tie:
            rivals = []
        if rivals:
            names = " and ".join(repr(header[i]) for i in sorted([index, rivals[0][1]]))
            hint = ", or choose with --columns SOURCE TRANSLATION" if role in TEXT_ROLES else ""
            description = _ROLE_DESCRIPTIONS.get(role, role)
            raise SauqeError(f"{location}: {names} could each be {description}; rename one{hint}")
        chosen[role] = index
    if chosen.get("id") in map(chosen.get, TEXT_ROLES):  # as with --columns en id
        chosen.pop("id", None)
    return chosen


def _list_candidates(
    cells: Sequence[str], options: ReadOptions
) -> dict[str, list[tuple[int, int]]]:
    """Return the sorted (priority, column index) pairs of each role that `cells` name."""
    candidates = defaultdict(list)
    for index, (role, priority, _) in enumerate(map(parse_column_name, cells)):
        if role:
            candidates[role].append((priority, index))
    for role, name in zip(TEXT_ROLES, options.columns or (), strict=False):
        candidates[role] = [(0, i) for i, cell in enumerate(cells) if _is_same_name(cell, name)]
    return {role: sorted(pairs) for role, pairs in candidates.items() if pairs}


def _is_same_name(cell: str, name: str) -> bool:
    """Compare without case, spacing or the apostrophe of the formula guard."""
    return cell.lstrip("'").casefold().split() == name.lstrip("'").casefold().split()


def _list_language_candidates(
    cells: Sequence[str], named: dict[str, list[tuple[int, int]]]
) -> dict[str, list[tuple[int, int]]]:
    """Return the columns headed by a language, for the text roles that `named` lacks."""
    missing_roles = [role for role in TEXT_ROLES if role not in named]
    columns = [(0, index) for index, cell in enumerate(cells) if parse_language_header(cell)]
    if len(columns) < len(missing_roles):
        return {}
    groups = [columns[:1], columns[1:]] if len(missing_roles) == 2 else [columns]
    return dict(zip(missing_roles, groups, strict=False))


def _is_plausible_rival(sample: Table, preferred_index: int, rival_index: int) -> bool:
    """Return whether a column with a lower-priority name could hold the role's text.

    It cannot if it has no letters, or if it is a variant of the preferred column's text, as a
    reference translation named `target` is of `mt`.
    """
    from rapidfuzz.distance.Indel import normalized_similarity

    pairs = [(_get_cell(row, preferred_index), _get_cell(row, rival_index)) for row in sample]
    pairs = [(text[:500], rival[:500]) for text, rival in pairs if any(map(str.isalpha, rival))]
    return bool(pairs) and fmean(normalized_similarity(*pair) for pair in pairs) < _MIN_SIMILARITY


def _get_cell(row: Sequence[str], index: int) -> str:
    return row[index].strip() if index < len(row) else ""


def _find_text_indices(cells: Sequence[str], options: ReadOptions) -> list[int]:
    """Return the best source and translation index, or [] unless `cells` name both."""
    candidates = _list_candidates(cells, options)
    has_both = all(map(candidates.get, TEXT_ROLES))
    return [candidates[role][0][1] for role in TEXT_ROLES] if has_both else []


def _has_required_columns(rows: Table, row_index: int, options: ReadOptions) -> bool:
    if options.labels_only:
        return any(map(_list_candidates(rows[row_index], options).get, _LABEL_ROLES))
    return bool(_find_text_indices(rows[row_index], options))


def _is_named_header(rows: Table, row_index: int, options: ReadOptions) -> bool:
    """Return whether a row names the required columns and is not a title that resembles one."""
    if options.labels_only or options.columns:
        return _has_required_columns(rows, row_index, options)
    cells = rows[row_index]
    indices = _find_text_indices(cells, options)
    if not indices or any(":" in cells[index] for index in indices):
        return False
    values = [_get_cell(cells, index + 1) for index in indices]
    if not any(parse_column_name(value).role for value in values) and all(
        value and parse_language_header(value) for value in values
    ):  # key-value pairs, as in `Source,English,Target,German`
        return False
    first_row = next((r for r in rows[row_index + 1 :] if _fills_columns(r, indices)), ())
    return sorted(_find_text_indices(first_row, options)) in ([], sorted(indices))


def _is_language_header(rows: Table, row_index: int, options: ReadOptions) -> bool:
    """Return whether a row has languages instead of names, and is not a data row with languages."""
    if options.labels_only or options.columns:
        return False
    cells = rows[row_index]
    named = _list_candidates(cells, options)
    inferred = _list_language_candidates(cells, named)
    if not inferred:
        return False
    above = rows[row_index - 1] if row_index else ()
    text_indices = [(named | inferred)[role][0][1] for role in TEXT_ROLES]
    if _fills_columns(above, text_indices) and not any(cell.endswith(":") for cell in above):
        return False
    return not any(
        all(parse_language_header(_get_cell(row, pairs[0][1])) for pairs in inferred.values())
        for row in (above, *rows[row_index + 1 : row_index + 2])
    )


def _fills_columns(row: Sequence[str], indices: Sequence[int]) -> bool:
    return all(_get_cell(row, index) for index in indices)
