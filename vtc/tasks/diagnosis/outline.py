"""Turns a reply, in Markdown or JSON, into one sequence of headings, items and lines of text."""

import re
from collections.abc import Iterator
from enum import Enum, auto
from functools import cache
from itertools import groupby, islice
from typing import NamedTuple

from markdown_it import MarkdownIt
from markdown_it.token import Token
from pydantic_core import from_json

from vtc.tasks.diagnosis.labels import (
    Role,
    diagnosis_field,
    is_measure,
    role_of_label,
    role_of_title,
)

# A reply is untrusted, and these bound the time that it can take.
MAX_CHARACTERS = 100_000
MAX_LINES = 1_000
_LINE_CHARACTERS = 400
_TABLE_COLUMNS = 20
_JSON_DEPTH = 6

# Lines that serve as headings rank below Markdown's six levels.
BOLD_LEVEL, COLON_LEVEL, SENTENCE_LEVEL = 7, 8, 9
_WORDS_OF_A_HEADING = 8

_NUMBER = re.compile(
    r"""(?P<before>(?:[-*•]\s)?[-+*_#('"\[]{0,4}|\W{0,2}(?:diagnosis|rank|no\.)\s\#?)
    (?P<number>\d{1,3})['"]?
    (?:(?P<mark>[.):\]]{1,2}(?!\d)|\+(?=\s[A-Z*])|\s[-\u2013\u2014](?=\s)|\ufe0f?\u20e3)|(?=[\s*]))""",
    re.VERBOSE | re.IGNORECASE,
)
_BULLET = re.compile(r"[-*+\u2013]\s|[•◦▪●]")
_BOLD = re.compile(r"(\*\*|__)(.+?)\1(?!\*)")
_MARKUP = re.compile(r"[*_`&\\]")
# The parser's own rules for links and tags take seconds on a page of unclosed brackets.
_LINK_OR_TAG = re.compile(r"\[([^\[\]]*)\]\([^()]*\)|</?[a-zA-Z][^<>]*>")
# Fences, rules, lone tags and the remains of JSON say nothing.
_NOISE = re.compile(r"""(?:```|~~~).*|[\W_]*|</?[\w -]+>|[\[{\s]*["'][^"']*["']\s*:\s*["'\[{].*""")
# Some models copy a prompt's "\n" as two characters.
_LINE_BREAK = re.compile(r"\r\n?|(?:^|(?<=\D[.:])) ?(?:\\n)++(?=[-+*']{0,3}\d)", re.MULTILINE)
_JSON_START = re.compile(r'(?:^|(?<=[>:])|(?<=```json))[ \t]*+([\[{])(?=\s*+["{\[])', re.MULTILINE)
_KEY_OF_DIAGNOSES = re.compile(r"(?:differentials?|diagnos[ie]s)(?:_?(?:list|ranked))?$", re.I)
_JSON_TOKEN = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|[\[\]{}]')


class Kind(Enum):
    HEADING = auto()
    NUMBERED = auto()
    BULLET = auto()
    RECORD = auto()  # a table's row, or a value in JSON
    TEXT = auto()


class Style(NamedTuple):
    """What the items of one list have in common."""

    kind: Kind
    indent: int = 0
    level: int = 0  # of a heading
    marker: str = ""  # what stands before a number


class Entry(NamedTuple):
    style: Style
    text: str  # without its marker and its markup
    number: int | None = None
    bold: str = ""  # the start of the text, if that is bold


def read_outline(reply: str) -> list[Entry]:
    """Returns the entries of a reply, as far as `MAX_CHARACTERS` and `MAX_LINES` allow."""
    return list(islice(_entries(reply.strip("\ufeff\r\n")[:MAX_CHARACTERS]), MAX_LINES))


def _entries(reply: str) -> Iterator[Entry]:
    done = position = 0
    for _ in range(MAX_LINES):
        if not (opening := _JSON_START.search(reply, position)):
            break
        start = opening.start(1)
        position = _end_of_json(reply, start)
        try:
            # A reply that the token cap cut still holds its first diagnoses.
            source = re.sub(r",(?=\s*+[\]}])", "", reply[start:position])
            value = from_json(source.encode(errors="replace"), allow_partial=True)
        except ValueError:
            continue
        yield from _markdown(reply[done:start])
        yield from _json(value, 0, 0)
        done = position
    yield from _markdown(reply[done:])


def _end_of_json(reply: str, start: int) -> int:
    depth = 0
    for token in _JSON_TOKEN.finditer(reply, start):
        depth += (token[0] in "[{") - (token[0] in "]}")
        if not depth:
            return token.end()
    return len(reply)


def _json(value: object, indent: int, depth: int) -> Iterator[Entry]:
    """Writes a value as nested items, of which an object with a diagnosis gives only that."""
    style = Style(Kind.RECORD, indent)
    if isinstance(value, str):
        yield _line(value, 0)._replace(style=style, number=None)
    elif isinstance(value, list) and depth < _JSON_DEPTH:
        for each in value[:MAX_LINES]:
            yield from _json(each, indent, depth + 1)
    elif isinstance(value, dict) and depth < _JSON_DEPTH:
        fields = _fields(value)
        groups = [key for key in fields if role_of_label(key) in (Role.DIFFERENTIAL, Role.TIER)]
        names = [key for key, each in fields.items() if isinstance(each, str)]
        is_record = not any(isinstance(fields[key], list | dict) for key in groups)
        position = diagnosis_field(names)
        # Only an array's element is sure to stand for one diagnosis.
        if is_record and position is not None and (depth or len(groups) < 2):
            yield from _json(fields[names[position]], indent, depth + 1)
            return
        # Beside a key that leads to the diagnoses, the others hold something else.
        leading = [key for key in fields if key in groups or _leads_on(key, fields[key], depth)]
        for key in leading or fields:
            each = fields[key]
            if key in groups or (key[:1].isupper() and role_of_label(key) is not Role.ASIDE):
                yield Entry(style, key)
                yield from _json(each, indent + 1, depth + 1)
            elif key.isdigit() or (key not in names and role_of_title(key) is not Role.ASIDE):
                yield from _json(each, indent, depth + 1)


def _leads_on(key: str, value: object, depth: int) -> bool:
    """Tells whether a JSON key, or one inside its value, is named for diagnoses."""
    if key[:1].isupper() or depth >= _JSON_DEPTH or role_of_title(key) is Role.ASIDE:
        return False
    if isinstance(value, list | dict) and _KEY_OF_DIAGNOSES.search(key):
        return True
    inner = value[0] if isinstance(value, list) and value else value
    return isinstance(inner, dict) and any(
        role_of_label(name) in (Role.DIFFERENTIAL, Role.TIER) or _leads_on(name, each, depth + 1)
        for name, each in _fields(inner).items()
    )


def _fields(value: dict[str, object]) -> dict[str, object]:
    return {key[:_LINE_CHARACTERS]: each for key, each in islice(value.items(), MAX_LINES)}


@cache
def _parser() -> MarkdownIt:
    # Lists are left to `_line`: most real ones, such as "+1. Gout", are not lists in Markdown.
    return MarkdownIt("zero").enable(["heading", "table", "emphasis", "entity", "escape"])


def _markdown(text: str) -> Iterator[Entry]:
    lines: list[str] = []
    for is_blank, run in groupby(_LINE_BREAK.sub("\n", text).split("\n"), lambda s: not s.strip()):
        lines += [""] if is_blank else islice(run, MAX_LINES)
        if len(lines) > 2 * MAX_LINES:
            break
    lines = [_tag_as_title(_shorten(re.sub(r"^(?: *> ?)+", "", line))) for line in lines]
    blocks: list[Token] = []
    _parser().block.parse("\n".join(lines), _parser(), {}, blocks)
    yield from _blocks(blocks, lines)


def _blocks(blocks: list[Token], lines: list[str]) -> Iterator[Entry]:
    header: list[str] = []
    column = None
    for position, token in enumerate(blocks):
        if token.type == "heading_open":
            yield _line(blocks[position + 1].content, int(token.tag[1]))
        elif token.map and token.type in ("paragraph_open", "tr_open"):
            source = lines[slice(*token.map)]
            # Markdown takes text that directly follows a table for one of its rows.
            if token.type == "paragraph_open" or "|" not in source[0]:
                yield from (_line(line, 0) for line in source if not _NOISE.fullmatch(line.strip()))
                continue
            cells = _cells(blocks, position)
            if blocks[position - 1].type == "thead_open":
                header = cells
                continue
            if blocks[position - 1].type == "tbody_open":
                column = _diagnosis_column(header, cells)
                if column is not None:
                    yield Entry(Style(Kind.TEXT), f"{_plain(header[column])}:")
            if column is not None:
                yield _line(cells[column], 0)._replace(style=Style(Kind.RECORD), number=None)


def _tag_as_title(line: str) -> str:
    """Reads a lone tag such as "<answer>" as the title "answer:"."""
    tag = re.fullmatch(r"\s*<(\w+)>\s*", line)
    return f"{tag[1]}:" if tag and role_of_label(tag[1]) is not Role.UNKNOWN else line


def _shorten(line: str) -> str:
    """Shortens each of a row's first cells, and any other line as a whole."""
    return "|".join(map(_ends, line.expandtabs(4).split("|", _TABLE_COLUMNS)[:_TABLE_COLUMNS]))


def _ends(text: str) -> str:
    """Keeps the start, which may name a diagnosis, and the end, which may lead into a list."""
    if len(text) <= _LINE_CHARACTERS:
        return text
    return f"{text[: _LINE_CHARACTERS - 101]} {text[-100:]}"


def _cells(blocks: list[Token], row: int) -> list[str]:
    end = next(n for n in range(row, len(blocks)) if blocks[n].type == "tr_close")
    return [token.content for token in blocks[row:end] if token.type == "inline"]


def _diagnosis_column(header: list[str], first_row: list[str]) -> int | None:
    """Returns the column named for diagnoses, or else the first after the ranks and grades."""
    if (named := diagnosis_field(header)) is not None:
        return named
    for position, (name, cell) in enumerate(zip(header, first_row, strict=True)):
        if role_of_title(name) is Role.ASIDE:
            break
        if not is_measure(name, cell):
            return position
    return None


def _line(source: str, level: int) -> Entry:
    line = _ends(source.strip())
    indent = (len(source) - len(source.lstrip())) // 2  # numbers may be aligned to the right
    if numbered := _numbered(line):
        marker, rest = numbered["before"], line[numbered.end() :].replace("\\n", "").strip()
        if (again := _numbered(rest)) and "+" in again["before"]:  # as in "1. +1 Gout"
            rest = rest[again.end() :].strip()
        rest = rest.lstrip("+ ")
        if opened := re.search(r"\*\*|__", marker):
            rest = rest[2:].lstrip(". ") if rest.startswith(opened[0]) else opened[0] + rest
        style = Style(Kind.NUMBERED, indent, level, marker.replace("-", "+"))
        return Entry(style, _plain(rest), int(numbered["number"]), _bold(rest))
    if not level and (bullet := _BULLET.match(line)):
        rest = line[bullet.end() :].strip()
        return Entry(Style(Kind.BULLET, indent), _plain(rest), bold=_bold(rest))
    text, bold = _plain(line), _bold(line)
    if not level and len(text.split()) <= _WORDS_OF_A_HEADING:
        is_bold = bold and bold.rstrip(":") == text.rstrip(":")
        level = BOLD_LEVEL if is_bold else COLON_LEVEL if text.endswith(":") else 0
    return Entry(Style(Kind.HEADING if level else Kind.TEXT, indent, level), text, bold=bold)


def _numbered(line: str) -> re.Match[str] | None:
    if (match := _NUMBER.match(line)) and not match["mark"] and "+" not in match["before"]:
        # A bare number is a rank in "1 Gout", but not in "2 days of fever" or "46 XX male".
        rest = line[match.end() :].lstrip(" *_")
        return match if int(match["number"]) <= 10 and rest[:1].isupper() else None
    return match


def _bold(line: str) -> str:
    return _plain(match[2]) if (match := _BOLD.match(line)) else ""


def _plain(markdown: str) -> str:
    text = _LINK_OR_TAG.sub(r"\1", re.sub(r"<br ?/?>", ": ", markdown))
    if _MARKUP.search(text):
        text = "".join(each.content for each in _parser().parseInline(text)[0].children or [])
    # Models leave marks unpaired, or pair them where Markdown does not.
    return re.sub(r"[*`]", "", text).strip().strip("_")
