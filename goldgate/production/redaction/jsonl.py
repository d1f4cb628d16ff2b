"""A JSONL file, redacted line for line."""

import json
import os
import re
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from itertools import islice
from pathlib import Path

from goldgate.errors import InputError, Unavailable
from goldgate.production.redaction.redactor import Redactor
from goldgate.project import Project
from goldgate.textfiles import parse_json, read_lines

_BREAKS_AND_CONTROLS = re.compile(r"[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def redact_lines(path: Path, project: Project | None = None) -> Iterator[tuple[str, Counter[str]]]:
    """Each line with the count of what was replaced in it, by kind. With a project, its judge's model reads too."""
    key, reader = os.urandom(32), None

    def redact(numbered: tuple[int, str]) -> tuple[str, Counter[str]]:
        number, line = numbered
        if not line.strip():
            return "", Counter()
        redactor = Redactor(key)
        try:
            record = parse_json(line.lstrip("\ufeff"))
        except ValueError as error:
            cause = redactor.text(str(error))
            raise InputError(f"{path}, line {number}: {cause}. Each line must hold one JSON value.") from None
        try:
            if reader:
                reader.teach(redactor, record)
        except Unavailable as error:
            raise InputError(f"{path}, line {number}: {error}. Try again, or pass --no-model.") from None
        written = json.dumps(redactor.value(record), ensure_ascii=False)
        return _BREAKS_AND_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", written), redactor.replaced

    lines = enumerate(read_lines(path), 1)
    with ExitStack() as stack:
        if project and project.settings.judge:
            from goldgate.production.redaction.model_pass import model_reader

            reader = stack.enter_context(model_reader(project))
        if project is None or reader is None:
            yield from map(redact, lines)
            return
        pool = stack.enter_context(ThreadPoolExecutor(project.settings.concurrency))
        while batch := list(islice(lines, 4 * project.settings.concurrency)):
            yield from pool.map(redact, batch)
