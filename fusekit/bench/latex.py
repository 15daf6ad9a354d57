"""Tables for a paper. They need no package, and the file is plain ASCII."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from fusekit import __version__
from fusekit.bench.columns import BLANK, Column
from fusekit.bench.tables import Table, glossary

# About how many characters fit across a page in \footnotesize. A wider table is split.
LINE_CHARACTERS = 108
# A longer name wraps.
NAME_CHARACTERS = 40

# LaTeX sets \@nodocument to \relax at \begin{document}, which tells an \input from a compilation.
_OPENING = rf"""% Made by fusekit {__version__}. Compile this file alone, or \input it in a paper.
\expandafter\ifx\csname @nodocument\endcsname\relax\def\fusekitend{{}}\else
\documentclass{{article}}\textwidth=17cm\oddsidemargin=-3mm\begin{{document}}
\def\fusekitend{{\end{{document}}}}\fi
"""
_CLOSING = "\\fusekitend\n"

_SPECIAL = {character: f"\\{character}" for character in "#$%&_{}"} | {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r'\texttt{"}',
    "`": r"\`{}",
    "±": r"$\pm$",
    "×": r"$\times$",
    "µ": r"$\mu$",
    "ß": r"\ss{}",
    "ø": r"\o{}",
    "æ": r"\ae{}",
    "ł": r"\l{}",
    # Unicode spells it "lamda". The other Greek letters have LaTeX's names.
    "λ": r"$\lambda$",
}
# Combining marks, and the commands that put them on a letter.
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_ARROWS = {"higher": r"\uparrow", "lower": r"\downarrow", "nearer zero": r"{\to}\,0"}


def document(tables: Sequence[Table]) -> str:
    floats = [_float(table, part) for table in tables for part in _parts(table)]
    return "\n".join([_OPENING, *floats, _CLOSING])


def escaped(text: str) -> str:
    r"""Text that LaTeX prints as it is. A letter that its fonts lack becomes a code point.

    >>> print(escaped("a_b--é α 花"))
    a\_b-{}-\'{e} $\alpha$ U+82B1
    """
    commands = "".join(map(_character, unicodedata.normalize("NFC", text)))
    return re.sub(r"([-'])(?=\1)", r"\1{}", commands)  # Otherwise they would form ligatures.


def _character(character: str) -> str:
    if character.isascii() or character in _SPECIAL:
        return _SPECIAL.get(character, character)
    parts = unicodedata.normalize("NFD", character)
    if parts[0].isascii() and parts[1:] in _ACCENTS:
        return f"\\{_ACCENTS[parts[1:]]}{{{parts[0]}}}"
    if "α" <= character <= "ω" and character not in "ος":
        return f"$\\{unicodedata.name(character).split()[-1].lower()}$"
    return f"U+{ord(character):04X}"


def _parts(table: Table) -> list[list[Column]]:
    """The scores and then the costs, in groups that fit on a page beside the labels."""

    def span(columns: Sequence[Column]) -> int:
        return sum(min(_width(column), NAME_CHARACTERS) + 2 for column in columns)

    parts: list[list[Column]] = [[]]
    for column in (*table.scores, *table.effort):
        if parts[-1] and span([*table.labels, *parts[-1], column]) > LINE_CHARACTERS:
            parts.append([])
        parts[-1].append(column)
    return parts


def _width(column: Column) -> int:
    return max(map(len, [column.heading, *column.cells])) + max(map(len, column.asides), default=0)


def _float(table: Table, numbers: list[Column]) -> str:
    shown = table._replace(effort=numbers, scores=numbers)
    directions = {column.heading for column in numbers if column.metric}
    terms = {term: text for term, text in glossary([shown]).items() if term not in directions}
    bold = ["The best is in bold."] if any(column.best for column in numbers) else []
    sentences = [
        *map(escaped, (f"{table.title}.", *bold, *table.caveats, *table.notes[:1])),
        *(rf"\mbox{{\emph{{{escaped(term)}}}}}: {escaped(text)}." for term, text in terms.items()),
    ]
    layout = [
        *("l" if _width(c) <= NAME_CHARACTERS else "p{20em}" for c in table.labels),
        *("r@{\\ }l" if column.asides else "r" for column in numbers),
    ]
    headings = [escaped(column.heading) for column in table.labels]
    headings += [_heading(column, table.directed) for column in numbers]
    lines = [
        r"\begin{table*}",
        r"\centering\footnotesize\setlength{\tabcolsep}{4pt}\renewcommand{\arraystretch}{1.15}",
        rf"\caption{{{' '.join(sentences)}}}",
        rf"\medskip\begin{{tabular}}{{{' '.join(layout)}}}",
        r"\hline",
        " & ".join(headings) + r" \\",
        r"\hline",
        *(" & ".join(_cells(table.labels, numbers, at)) + r" \\" for at in range(len(table.rows))),
        r"\hline",
        r"\end{tabular}",
        r"\end{table*}",
    ]
    return "\n".join(lines) + "\n"


def _heading(column: Column, directed: bool) -> str:
    text = escaped(column.heading)
    if metric := column.metric:
        letter, _, subscript = map(escaped, metric.symbol.partition("_"))
        text = (letter or text) + (rf"\textsubscript{{{subscript}}}" if subscript else "")
        text += rf" ${_ARROWS[metric.better]}$" if directed else ""
    return rf"\multicolumn{{2}}{{c}}{{{text}}}" if column.asides else text


def _cells(labels: Sequence[Column], numbers: Sequence[Column], at: int) -> Iterator[str]:
    for column in labels:
        text = "--" if column.cells[at] == BLANK else escaped(column.cells[at])
        # The line before would take a leading [ or * as its argument.
        yield f"{{}}{text}" if text.lstrip().startswith(("[", "*")) else text
    for column in numbers:
        cell = column.cells[at]
        text = "--" if cell == BLANK else escaped(cell).replace("-", "$-$")
        yield rf"\textbf{{{text}}}" if at in column.best else text
        if column.asides:
            yield escaped(column.asides[at])
