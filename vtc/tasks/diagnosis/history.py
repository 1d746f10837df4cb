"""Cuts the history of present illness out of a case report's plain text (appendix C.5)."""

import re

# Held against a line's letters alone, since text from a PDF has stray spaces and marks.
_START = re.compile("presentationof(?:the)?case")
_END = re.compile(
    "(?:differential|clinical|final|anatomical|dr[a-z]{1,30}s)diagnos[ie]s|clinicalimpression"
    "|(?:pathological|radiological)?discussion(?:ofmanagement)?"
    "|diagnostictesting|imagingstudies|hospitalcourse|management|followup"
)
_PAGE_FURNITURE = re.compile(
    r"^[ \t]*(?:(?:\d+ +)?n ?engl ?j ?med\b.*|the new england journal of medicine"
    r"|case records of the massachusetts general hospital"
    r"|downloaded from .*|copyright ©.*)[ \t]*$\n?",
    re.IGNORECASE | re.MULTILINE,
)
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
_NOT_PROSE = re.compile(r"\s*(?:(?:Table|Figure) \d+\. |From the (?:Department|Division)|[*†‡§] )")
_COLUMNS = re.compile(r"[^\s.?!](?:\t| {3,})\s*\S")


def cut_history(report: str) -> str | None:
    """Returns the history in a case report.

    Returns None unless both ends are found, because the rest of a report gives the diagnosis
    away.
    """
    lines = report.replace("\n\f", "\n").splitlines()
    start = _heading(lines, _START, 0)
    if not (start and (end := _heading(lines, _END, start.stop))):
        return None
    text = _PAGE_FURNITURE.sub("", "\n".join(lines[start.stop : end.start]))
    paragraphs = (each for each in _PARAGRAPH_BREAK.split(text) if each.strip())
    return "\n\n".join(" ".join(each.split()) for each in paragraphs if _is_prose(each)) or None


def _heading(lines: list[str], letters: re.Pattern[str], first: int) -> range | None:
    """Finds a heading's line, or two if it wraps. Prose that looks alike starts in lower case."""
    for start in range(first, len(lines)):
        for stop in (start + 1, start + 2) if lines[start].lstrip()[:1].isupper() else ():
            if letters.fullmatch(re.sub("[^a-z]", "", "".join(lines[start:stop]).lower())):
                return range(start, stop)
    return None


def _is_prose(paragraph: str) -> bool:
    lines = paragraph.strip().split("\n")
    in_columns = sum(_COLUMNS.search(line) is not None for line in lines)
    is_table = 2 * in_columns > len(lines)
    return not (is_table or _NOT_PROSE.match(paragraph) or paragraph.strip().isdigit())
