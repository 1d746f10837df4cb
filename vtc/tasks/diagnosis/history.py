"""Cuts the history of present illness out of a case report's plain text (appendix C.5)."""

import re

_START = re.compile(r"^[ \t]*presentation of case[ \t]*$", re.IGNORECASE | re.MULTILINE)
_END = re.compile(
    r"^[ \t]*(?:(?:differential|clinical|final|anatomical|dr\. [^\n]{1,60}) diagnos[ie]s"
    r"|(?:pathological |radiological )?discussion(?: of management)?|clinical impression"
    r"|diagnostic testing|imaging studies|hospital course|management|follow-up)[ \t]*$",
    re.IGNORECASE | re.MULTILINE,
)
_PAGE_FURNITURE = re.compile(
    r"^[ \t]*(?:(?:\d+ +)?n ?engl ?j ?med\b.*|the new england journal of medicine"
    r"|case records of the massachusetts general hospital"
    r"|downloaded from .*|copyright ©.*)[ \t]*$\n?",
    re.IGNORECASE | re.MULTILINE,
)
_PARAGRAPH_BREAK = re.compile(r"\n\s*\n")
_NOT_PROSE = re.compile(r"\s*(?:(?:Table|Figure) \d+\. |From the (?:Department|Division)|[*†‡§] )")
_COLUMNS = re.compile(r"\S(?:\t| {3,})\s*\S")


def cut_history(report: str) -> str | None:
    """None unless both ends are found: the rest of a report gives the diagnosis away."""
    report = report.replace("\r\n", "\n").replace("\n\f", "\n").replace("\f", "\n")
    start = _START.search(report)
    if not (start and (end := _END.search(report, start.end()))):
        return None
    text = _PAGE_FURNITURE.sub("", report[start.end() : end.start()])
    paragraphs = (each for each in _PARAGRAPH_BREAK.split(text) if each.strip())
    return "\n\n".join(" ".join(each.split()) for each in paragraphs if _is_prose(each)) or None


def _is_prose(paragraph: str) -> bool:
    lines = paragraph.strip().split("\n")
    in_columns = sum(_COLUMNS.search(line) is not None for line in lines)
    return not (
        _NOT_PROSE.match(paragraph) or 2 * in_columns > len(lines) or paragraph.strip().isdigit()
    )
