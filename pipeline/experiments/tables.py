"""Write a report's tables as CSV and as LaTeX, in English."""

import re
from collections.abc import Iterable, Mapping
from pathlib import Path

from ..corpus.writers import write_rows
from ..evaluation.sections.section import Section
from ..readers.own_export import guarded

NUMBER = re.compile(r"[-+]?[\d,]+(\.\d+)?%?")
ESCAPES = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*"}  # after a row's end, these would be its options
    | {chr(code): " " for code in (*range(32), 127)}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"±": r"$\pm$", "×": r"$\times$", "−": "$-$", "–": "--", "“": "``", "”": "''"}
    | {"▲": r"$\uparrow$", "▼": r"$\downarrow$"}
)
MINUS = re.compile(r"(?<![\w-])-(?=\d)")
PREAMBLE = r"""\documentclass{article}
\usepackage[landscape,margin=15mm]{geometry}
\usepackage{graphicx}
\newcommand{\fitted}[1]{\sbox0{\input{#1}}%
  \ifdim\wd0>\linewidth\resizebox{\linewidth}{!}{\usebox0}\else\usebox0\fi}
\setlength{\parindent}{0pt}
\begin{document}
"""


def write_tables(sections: Mapping[str, Section], folder: Path) -> None:
    """Write NAME.csv and NAME.tex for each, and `all.tex`, a document that pdflatex compiles.

    That document leaves out the tables of the corpus's text, which need a Chinese font.
    """
    folder.mkdir(parents=True, exist_ok=True)
    tables = {name: section for name, section in sections.items() if section.rows}
    for name, section in tables.items():
        write_rows(csv_rows(section), folder / f"{name}.csv")
        (folder / f"{name}.tex").write_text(tabular(section), "utf-8", newline="\n")
    body = "".join(
        f"\\section*{{{escaped(section.title)}}}\n\\fitted{{{name}}}\n\n"
        for name, section in tables.items()
        if section.style != "corpus"
    )
    (folder / "all.tex").write_text(PREAMBLE + body + "\\end{document}\n", "utf-8", newline="\n")


def cells_of(section: Section) -> list[list[str]]:
    """The header, and then the rows."""
    return [list(section.rows[0]), *(list(row.values()) for row in section.rows)]


def csv_rows(section: Section) -> list[list[str]]:
    """A spreadsheet may read a figure as a number. All else stays text."""

    def cell(text: str) -> str:
        return text if section.style != "corpus" and NUMBER.fullmatch(text) else guarded(text)

    return [[*map(cell, row)] for row in cells_of(section)]


def escaped(text: str) -> str:
    return MINUS.sub("$-$", text.translate(ESCAPES))


def tabular(section: Section) -> str:
    """A bare `tabular`, which needs no package."""

    def line(cells: Iterable[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    header, *rows = cells_of(section)
    columns = "l" + ("r" if section.style == "figures" else "l") * (len(header) - 1)
    lines = [f"% {section.title}. {section.note}", f"\\begin{{tabular}}{{{columns}}}", r"\hline"]
    lines += [line(header), r"\hline", *map(line, rows), r"\hline", r"\end{tabular}"]
    return "\n".join(lines) + "\n"
