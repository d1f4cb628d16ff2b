"""What goldgate.yaml says of agents, prices and limits. No setting holds a secret."""

import shlex
from pathlib import PurePath
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, field_validator, model_validator

from goldgate.settings import Settings


def _checked_url(url: str) -> str:
    parts = urlsplit(url)
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("give a whole URL, such as http://localhost:8000/chat")
    if parts.username or parts.password:
        raise ValueError("settings are stored with each run, so a URL may not hold a password; use a header")
    return url


def _checked_variable(name: str) -> str:
    if not (name.isascii() and name.isidentifier()) or (len(name) > 24 and not name.isupper()):
        raise ValueError("give the name of an environment variable, such as AGENT_TOKEN, and not its value")
    return name


Url = Annotated[str, AfterValidator(_checked_url)]
VariableName = Annotated[str, AfterValidator(_checked_variable)]
Amount = Annotated[float, Field(ge=0)]
_KINDS = ("python", "claude", "openai", "http", "command")


class ModelEndpoint(Settings):
    """A model and where to reach it. Keys and default endpoints come from the SDKs' own variables."""

    model: str = Field(min_length=1)
    provider: Literal["anthropic", "bedrock", "vertex", "openai"] = "anthropic"
    base_url: Url | None = None
    api_key_env: VariableName | None = None
    region: str | None = None
    """For Bedrock and Vertex."""
    project_id: str | None = None
    """For Vertex."""
    effort: Literal["low", "medium", "high", "xhigh", "max"] | None = None


class ModelAgentSettings(ModelEndpoint):
    prompt: str | None = None
    """The file that holds the system prompt."""
    system: str | None = None
    """The system prompt itself."""
    max_tokens: int = Field(default=4096, ge=1)
    max_steps: int = Field(default=25, ge=1)
    """Model calls for one user message, past which the agent has looped."""
    max_retries: int = Field(default=2, ge=0, le=10)
    """How often it tries again after an injected model fault."""
    fallback_model: str | None = None
    output_schema: dict[str, Any] | None = None
    params: dict[str, Any] = Field(default_factory=dict)
    """Further request fields, sent as they are."""

    @model_validator(mode="after")
    def _one_prompt_inside_the_project(self) -> Self:
        if self.prompt and self.system:
            raise ValueError("give `prompt` (a file) or `system` (the text), not both")
        if self.prompt and (PurePath(self.prompt).is_absolute() or ".." in PurePath(self.prompt).parts):
            raise ValueError("`prompt` must be a relative path inside the project, so that a baseline keeps its own")
        if reserved := self.params.keys() & {"model", "messages", "stream"}:
            raise ValueError(f"`params` may not set {min(reserved)}")
        return self


class ClaudeSettings(ModelAgentSettings):
    provider: Literal["anthropic", "bedrock", "vertex"] = "anthropic"


class OpenAISettings(ModelAgentSettings):
    provider: Literal["openai"] = "openai"


class HttpSettings(Settings):
    url: Url
    baseline_url: Url | None = None
    """Where the promoted version is served."""
    headers: dict[str, VariableName] = Field(default_factory=dict)
    """Each header with the environment variable that holds its value."""
    version: str | None = None
    """What is deployed at `url`, which goldgate cannot see."""

    @model_validator(mode="after")
    def _baseline_is_elsewhere(self) -> Self:
        if self.baseline_url and self.baseline_url.rstrip("/") == self.url.rstrip("/"):
            raise ValueError("`baseline_url` equals `url`, so the candidate would be compared with itself")
        return self


class AgentSettings(Settings):
    python: str | None = None
    """`module:function`."""
    claude: ClaudeSettings | None = None
    openai: OpenAISettings | None = None
    http: HttpSettings | None = None
    command: tuple[str, ...] | None = Field(default=None, min_length=1)

    @model_validator(mode="before")
    @classmethod
    def _function_alone(cls, value: Any) -> Any:
        return {"python": value} if isinstance(value, str) else value

    @field_validator("http", mode="before")
    @classmethod
    def _url_alone(cls, value: Any) -> Any:
        return {"url": value} if isinstance(value, str) else value

    @field_validator("command", mode="before")
    @classmethod
    def _words(cls, value: Any) -> Any:
        if isinstance(value, list):
            return [str(word) if type(word) is int else word for word in value]
        return shlex.split(value) if isinstance(value, str) else value

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        if sum(getattr(self, kind) is not None for kind in _KINDS) != 1:
            raise ValueError(f"give exactly one of {', '.join(_KINDS)}")
        return self

    @property
    def label(self) -> str:
        if model := self.claude or self.openai:
            return f"{'claude' if self.claude else 'openai'} {model.model}"
        if self.http:
            return f"http {self.http.url.partition('?')[0]}"
        return f"command {shlex.join(self.command)}" if self.command else f"python {self.python}"

    @property
    def defining_files(self) -> list[str] | None:
        """The project files that define it. None: it is code, so any of them may."""
        if model := self.claude or self.openai:
            return [PurePath(model.prompt).as_posix()] if model.prompt else []
        return [] if self.http else None

    def as_baseline(self) -> "AgentSettings | None":
        """How to run it once it is promoted. None: it cannot be run, and only stored trials serve."""
        if not self.http:
            return self
        if not self.http.baseline_url:
            return None
        return AgentSettings(http=self.http.model_copy(update={"url": self.http.baseline_url, "baseline_url": None}))


class ModelPrice(Settings):
    """Dollars a million tokens. Cached tokens with no price of their own cost as much as fresh ones."""

    input: Amount
    output: Amount
    cache_read: Amount | None = None
    cache_write: Amount | None = None


class Costs(Settings):
    """The `costs:` section."""

    models: dict[str, ModelPrice] = Field(default_factory=dict)
    tools: dict[str, Amount] = Field(default_factory=dict)
    """Dollars a call."""
    per_trial_usd: Amount | None = None
    per_second_usd: Amount = 0
    human_usd_per_hour: Amount = 0
    handoff_minutes: Amount = 0
    approval_minutes: Amount = 0


class Limit(Settings):
    requests_per_minute: float | None = Field(default=None, gt=0)
    max_pause_seconds: float = Field(default=60, gt=0)
    """The longest that a `retry-after` is obeyed."""


class Limits(Settings):
    """The `limits:` section: one entry a provider. The limiter adapts without one."""

    anthropic: Limit | None = None
    bedrock: Limit | None = None
    vertex: Limit | None = None
    openai: Limit | None = None
    http: Limit | None = None


class SimulatedUserSettings(ModelEndpoint):
    """The `simulated_user:` section."""
