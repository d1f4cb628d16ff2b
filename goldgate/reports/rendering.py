"""The templates that the report and the dashboard share."""

import json
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from jinja2 import Environment, FileSystemBytecodeCache, FileSystemLoader, StrictUndefined
from jinja2.bccache import Bucket

from goldgate.reports import figures
from goldgate.reports.causes import SECTIONS
from goldgate.reports.printable import printable
from goldgate.reports.shown import excerpt, masked, masked_value
from goldgate.store import key_part

STATIC = Path(__file__).with_name("static")


class _CompiledTemplates(FileSystemBytecodeCache):
    """Compiling costs more than the rest of a small run, so it is kept in a private temporary folder."""

    def dump_bytecode(self, bucket: Bucket) -> None:
        with suppress(OSError):
            super().dump_bytecode(bucket)


def _finalize(value: Any) -> Any:
    """Every plain text that a template prints is masked here, then escaped."""
    return masked(value) if type(value) is str else "" if value is None else value


def _text(value: Any, limit: int = 2000, quoted: bool = False) -> str:
    """A text as it is unless `quoted`, and anything else as JSON: on one line if that is short."""
    if quoted or not isinstance(value, str):
        compact = json.dumps(value := masked_value(value), ensure_ascii=False, default=str)
        value = json.dumps(value, ensure_ascii=False, default=str, indent=2) if 240 < len(compact) < limit else compact
    return printable(excerpt(value, limit).replace("\r\n", "\n"))


def link(path: str, /, **query: object) -> str:
    given = {name: value for name, value in query.items() if value not in (None, "")}
    return f"{path}?{urlencode(given)}" if given else path


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        finalize=_finalize,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    with suppress(OSError, RuntimeError):
        environment.bytecode_cache = _CompiledTemplates(pattern="goldgate-%s.cache")
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False}
    environment.globals.update(link=link, figures=figures, section_titles=SECTIONS)
    environment.filters.update(
        {
            name: getattr(figures, name)
            for name in ("percent", "usd", "duration", "counted", "words", "moment", "agents")
        },
        text=_text,
        slug=key_part,
        number="{:,}".format,
    )
    return environment


def load_templates(*names: str) -> None:
    for name in names:
        _environment().get_template(name)


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


def content_policy(scripts: str, styles: str, forms: str = "'none'") -> str:
    """Nothing but our own script and style runs, and nothing is fetched from elsewhere."""
    return (
        f"default-src 'none'; script-src {scripts}; style-src {styles}; img-src data:; "
        f"form-action {forms}; base-uri 'none'"
    )
