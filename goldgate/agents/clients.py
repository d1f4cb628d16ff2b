"""The SDK client for a model's endpoint."""

import importlib
import os
from collections.abc import Mapping
from typing import Any

from goldgate.agents.scrubbing import scrub, secret_variables
from goldgate.errors import InputError, describe

OWN_CLIENT = "goldgate_own"
"""Marks our HTTP clients, whose calls are not those of a Python agent."""
_MAX_CONNECTIONS = 4096
_KEYLESS = "unused"


def sdk_client(endpoint: Mapping[str, Any], *, blocking: bool) -> Any:
    """Retries are off, because ours go through the shared limiter."""
    provider = endpoint["provider"]
    sdk = _sdk("openai" if provider == "openai" else "anthropic")
    options: dict[str, Any] = {"max_retries": 0, "base_url": endpoint.get("base_url")}
    if variable := endpoint.get("api_key_env"):
        options["access_token" if provider == "vertex" else "api_key"] = secret(variable, "api_key_env")
    elif provider == "openai" and options["base_url"] and not os.environ.get("OPENAI_API_KEY"):
        options["api_key"] = _KEYLESS  # vLLM and Ollama need none, and the SDK insists on one
    if provider != "openai":
        options["open_telemetry"] = False
    if provider == "bedrock":
        options["aws_region"] = endpoint.get("region")
    if provider == "vertex":
        options |= {name: endpoint[name] for name in ("region", "project_id") if endpoint.get(name)}
    name = {"anthropic": "Anthropic", "bedrock": "AnthropicBedrock", "vertex": "AnthropicVertex", "openai": "OpenAI"}
    try:
        transport = sdk.DefaultHttpxClient() if blocking else _async_transport(sdk)
        setattr(transport, OWN_CLIENT, True)
        return getattr(sdk, name[provider] if blocking else f"Async{name[provider]}")(**options, http_client=transport)
    except Exception as error:
        raise InputError(f"Cannot set up {provider} for {endpoint['model']}: {scrub(describe(error))}") from error


def secret(variable: str, setting: str) -> str:
    """The value of an environment variable that a setting names."""
    secret_variables.add(variable)
    if not (value := os.environ.get(variable, "").strip()):
        raise InputError(f"`{setting}` names the environment variable {variable}, which is not set. Set it.")
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"The environment variable {variable} holds characters that a header cannot. Set it anew.")
    return value


def _async_transport(sdk: Any) -> Any:
    """aiohttp costs half the CPU of the default transport."""
    limits = type(sdk.DEFAULT_CONNECTION_LIMITS)(
        max_connections=_MAX_CONNECTIONS, max_keepalive_connections=_MAX_CONNECTIONS
    )
    try:
        return sdk.DefaultAioHttpClient(limits=limits)
    except RuntimeError:  # the SDK was installed without that extra
        return sdk.DefaultAsyncHttpxClient(limits=limits)


def _sdk(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        raise InputError(f"The {name} package is not installed. Run: pip install {name}") from error
