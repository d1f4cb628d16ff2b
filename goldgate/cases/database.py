"""The rows of a PostgreSQL or SQLite table. No message from here holds the password."""

import os
import re
import sqlite3
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import sqlalchemy as sql
from sqlalchemy.exc import ArgumentError, SQLAlchemyError

from goldgate.errors import InputError

_FORM = "Write it as postgresql://user@host/database or sqlite:///cases.db, with @ in a password as %40."


def parse_url(text: str, root: Path) -> sql.URL:
    def variable(match: re.Match[str]) -> str:
        if not os.environ.get(match[1]):
            raise InputError(f"The dataset's database URL needs the environment variable {match[1]}, which is not set.")
        return os.environ[match[1]]

    text = re.sub(r"\$\{(\w+)\}", variable, text)
    try:
        url = sql.make_url(text)
    except (ArgumentError, ValueError):
        raise InputError(f"The dataset's database URL cannot be read. {_FORM}") from None
    if url.get_backend_name() == "sqlite" and url.database:
        return sqlite_url(root / url.database)
    # After an unescaped @, the rest of the password would pass for the host, and be shown as one.
    if (
        url.get_backend_name() not in ("postgresql", "postgres")
        or text.count("@") > (url.username or "").count("@") + 1
    ):
        raise InputError(f"The dataset's URL is not one of PostgreSQL or SQLite. {_FORM}")
    return url.set(drivername="postgresql+psycopg")


def sqlite_url(path: Path) -> sql.URL:
    if not path.is_file():
        raise InputError(f"There is no SQLite database at {path}.")
    return sql.URL.create("sqlite", database=os.path.relpath(path))


def shown(url: sql.URL) -> str:
    """Which database it is, without who connects and how."""
    if url.drivername == "sqlite":
        return str(url.database)
    return f"postgresql://{url.host or ''}{f':{url.port}' if url.port else ''}/{url.database or ''}"


def _engine(url: sql.URL) -> sql.Engine:
    if url.drivername == "sqlite":
        read_only = f"{Path(str(url.database)).resolve().as_uri()}?mode=ro"
        return sql.create_engine(
            "sqlite://", creator=lambda: sqlite3.connect(read_only, uri=True), poolclass=sql.NullPool
        )
    url = url.update_query_dict({"connect_timeout": "15", "client_encoding": "utf8", **url.query})
    return sql.create_engine(url, poolclass=sql.NullPool, execution_options={"postgresql_readonly": True})


def _table(connection: sql.Connection, wanted: str | None) -> sql.TableClause:
    """Looked up among the tables that exist, so that a name is only ever a name."""
    inspector = sql.inspect(connection)
    schema, _, _ = (wanted or "").partition(".")
    tables = {
        f"{place}.{name}" if place else name: sql.table(sql.quoted_name(name, True), schema=place)
        for place in ([schema, None] if schema in inspector.get_schema_names() else [None])
        for name in inspector.get_table_names(place) + inspector.get_view_names(place)
    }
    matches = (
        [wanted] if wanted in tables else [name for name in tables if not wanted or name.lower() == wanted.lower()]
    )
    if len(matches) != 1:
        cause = f"it has no table {wanted!r}" if wanted else "name the `table` that holds the cases"
        raise LookupError(f"{cause}; its tables are: {', '.join(sorted(tables)[:30]) or 'none'}")
    return tables[str(matches[0])]


def table_rows(url: sql.URL, table: str | None) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each row with its place. Rows have no order, so the place has the id too."""
    try:
        with _engine(url).connect() as connection:
            found = _table(connection, table)
            rows = connection.execute(sql.select(sql.text("*")).select_from(found)).mappings().all()
    except (SQLAlchemyError, LookupError) as error:
        cause = str(getattr(error, "orig", None) or error).strip().partition("\n")[0]
        for secret in filter(None, [url.password, *url.normalized_query.get("password", ())]):
            cause = cause.replace(secret, "***")
        raise InputError(f"Cannot read cases from {shown(url)}: {cause}.") from None
    for number, row in enumerate(rows, 1):
        key = next((f" ({name} {str(row[name])[:40]})" for name in ("case_id", "test_id") if name in row), "")
        yield f"table {found.name}, row {number}{key}", dict(row)
