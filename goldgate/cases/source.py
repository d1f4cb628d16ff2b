"""Where a golden set comes from: the `dataset:` section of goldgate.yaml."""

from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field, SecretStr, model_validator

from goldgate.settings import Settings


class Expectation(Settings):
    """One of Great Expectations' expectations, over a table with a row a case."""

    type: str
    kwargs: dict[str, Any] = Field(default_factory=dict)
    severity: Literal["error", "advice"] = "error"

    @model_validator(mode="before")
    @classmethod
    def _arguments_inline(cls, given: Any) -> Any:
        if not isinstance(given, dict) or "kwargs" in given:
            return given
        own = {key: value for key, value in given.items() if key in ("type", "severity")}
        return own | {"kwargs": {key: value for key, value in given.items() if key not in own}}


class DatasetSource(Settings):
    """`dataset: cases.csv` is short for `dataset: {path: cases.csv}`."""

    path: str | None = None
    """A file, a folder of files, or a SQLite database."""
    url: SecretStr | None = None
    """A database, in which `${NAME}` stands for an environment variable."""
    table: str | None = None
    """Needed where the database has several."""
    expectations: tuple[Expectation, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _url_given_as_path(cls, given: Any) -> Any:
        if isinstance(given, dict) and not given.get("url"):
            path = str(given.get("path"))
            if "://" in path or path.startswith("${") or "password=" in path:
                return given | {"path": None, "url": path}
        return given

    @model_validator(mode="after")
    def _one_place(self) -> Self:
        if bool(self.path) == bool(self.url):
            raise ValueError("give either `path` (a file or a folder) or `url` (a database)")
        return self

    def local_paths(self, root: Path) -> list[Path]:
        """Its files and folders. They are no part of an agent's snapshot."""
        url = self.url.get_secret_value() if self.url else ""
        path = url.removeprefix("sqlite:///").partition("?")[0] if url.startswith("sqlite:///") else self.path
        return [root / Path(path).expanduser()] if path else []
