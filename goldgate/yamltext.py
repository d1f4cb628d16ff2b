"""YAML as JSON values, built from the parser's events.

`yaml.safe_load` would turn `007` into 7, `no` into False and `12:30` into 750, keep the last of two equal keys,
and follow nesting and aliases without limit.
"""

import re
from collections.abc import Iterator
from typing import Any

import yaml

from goldgate.textfiles import MAX_BYTES, MAX_DEPTH, TOO_DEEP, Bare

MAX_ALIASED = 5_000_000
"""How many values aliases may repeat in one file."""
_NUMBER = re.compile(r"[-+]?(?:(0|[1-9][0-9]{0,99})|(?:(?:0|[1-9][0-9]*)\.[0-9]+|\.[0-9]+)(?:[eE][-+]?[0-9]+)?)")
_EXPONENT = re.compile(r"[0-9]e-[0-9]{1,2}")  # As Python prints small numbers; `12e345` is more likely an id.
_CUT = re.compile(r" #[\w-]*\d")  # As in `input: Where is order #123?`
_BEFORE_THOUSANDS = re.compile(r"(?<!\d)[1-9]\d{0,2}\Z")
_THOUSANDS = re.compile(r",(?:0\d\d(?!\d)|\d{3}(?=[^\d\s,\]}.]| +\w))")  # As in `[3,000]`; not `[100,200]`.
_WORDS = {
    spelling: value
    for word, value in {"true": True, "false": False, "null": None, "~": None}.items()
    for spelling in (word, word.title(), word.upper())
}
_TAGS = {None, "!", *(f"tag:yaml.org,2002:{name}" for name in ("str", "int", "float", "bool", "null", "seq", "map"))}


def _scalar(event: yaml.ScalarEvent) -> Any:
    text = event.value
    if event.style or event.tag in ("!", "tag:yaml.org,2002:str"):
        return text
    if not text:
        return None
    if text in _WORDS:
        return Bare.of(text, _WORDS[text])
    if number := _NUMBER.fullmatch(text):
        return Bare.of(text, int(text) if number[1] else float(text))
    return Bare.of(text, float(text)) if _EXPONENT.fullmatch(text) else text


def _problem(event: Any, cause: str) -> ValueError:
    return ValueError(f"line {event.start_mark.line + 1}: {cause}")


class _Builder:
    def __init__(self, text: str) -> None:
        self.events: Iterator[Any] = yaml.parse(text, Loader=getattr(yaml, "CSafeLoader", yaml.SafeLoader))
        self.lines = text.split("\n")
        self.anchors: dict[str, Any] = {}
        self.aliased_values = self.aliased_characters = 0

    def value(self, event: Any, depth: int) -> Any:
        if depth > MAX_DEPTH:
            raise _problem(event, TOO_DEEP)
        if isinstance(event, yaml.AliasEvent):
            if event.anchor not in self.anchors:
                raise _problem(event, "a value that starts with * names no earlier anchor; put it in quotes")
            self._charge(event, self.anchors[event.anchor], depth)
            return self.anchors[event.anchor]
        if event.tag not in _TAGS:
            raise _problem(event, "tags are not read; put a value that starts with ! in quotes")
        if isinstance(event, yaml.ScalarEvent):
            value = _scalar(event)
            end: Any = event.end_mark
            line = self.lines[end.line] if not event.style and end.line < len(self.lines) else ""
            if _CUT.match(line, end.column):
                raise _problem(event, "` #` starts a comment and would cut this text; quote it, or put a space after #")
            if _THOUSANDS.match(line, end.column) and _BEFORE_THOUSANDS.search(event.value):
                raise _problem(event, "a comma would cut this number in two; quote it, or put a space after the comma")
        elif isinstance(event, yaml.SequenceStartEvent):
            value = [self.value(item, depth + 1) for item in self._members()]
        else:
            value = self._mapping(depth + 1)
        if event.anchor:
            self.anchors[event.anchor] = value
        return value

    def _members(self) -> Iterator[Any]:
        while not isinstance(event := next(self.events), yaml.CollectionEndEvent):
            yield event

    def _mapping(self, depth: int) -> dict[str, Any]:
        own: dict[str, Any] = {}
        merged: dict[str, Any] = {}
        for event in self._members():
            key, value = self.value(event, depth), self.value(next(self.events), depth)
            if not isinstance(key, str):
                raise _problem(event, "a key must be text; put a value that starts with { in quotes")
            if key in own:
                raise _problem(event, f"the key {key!r} stands twice; keep one")
            if key != "<<" or getattr(event, "style", None):
                own[str(key)] = value
                continue
            for part in value if isinstance(value, list) else [value]:
                if not isinstance(part, dict):
                    raise _problem(event, "`<<` merges only mappings")
                merged = part | merged
        return merged | own

    def _charge(self, event: Any, value: Any, depth: int) -> None:
        level = [value]
        while level:
            self.aliased_values += len(level)
            self.aliased_characters += sum(len(item) for item in level if isinstance(item, str))
            groups = [item.values() if isinstance(item, dict) else item for item in level if type(item) in (dict, list)]
            if self.aliased_values + sum(map(len, groups)) > MAX_ALIASED or self.aliased_characters > MAX_BYTES:
                raise _problem(event, f"its aliases repeat more than the limit of {MAX_ALIASED:,} values or 256 MB")
            if (depth := depth + 1) > MAX_DEPTH:
                raise _problem(event, TOO_DEEP)
            level = [item for group in groups for item in group]


def parse_yaml(text: str) -> Any:
    """One document, whose unquoted numbers, booleans and nulls are `Bare`. A problem is a `ValueError`."""
    builder, found = _Builder(text), None
    try:
        for event in builder.events:
            if isinstance(event, yaml.NodeEvent) and (value := builder.value(event, 0)) is not None:
                if found is not None:
                    raise _problem(event, "a second document starts; make one of them, with no `---` between")
                found = value
    # The library's own messages quote the line, which may hold a password.
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line if error.problem_mark else 0
        if "nesting depth" in str(error.problem):  # Newer parsers look ahead and stop first.
            raise ValueError(f"line {line + 1}: {TOO_DEEP}") from None
        tabs = "\t" in "".join(builder.lines[line : line + 1])
        hint = "indent with spaces, not tabs" if tabs else "check the indent, and quote text that holds `: ` or quotes"
        raise ValueError(f"line {line + 1}: not valid YAML ({error.problem}); {hint}") from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, max(0, text.find(chr(error.character)))) if error.character >= 0 else 0
        raise ValueError(f"line {line + 1}: YAML allows no control character; escape it in double quotes") from None
    return found


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_str(self, data: str) -> yaml.ScalarNode:
        # The library knows YAML 1.1's numbers, not all of ours, and folds line breaks other than \n in plain styles.
        quoted = _EXPONENT.fullmatch(data) or _NUMBER.fullmatch(data) or re.search("[\x85\u2028\u2029]", data)
        return self.represent_scalar("tag:yaml.org,2002:str", data, '"' if quoted else "|" if "\n" in data else None)


_Dumper.add_representer(str, _Dumper.represent_str)


def format_yaml(value: Any) -> str:
    return yaml.dump(value, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=120)
