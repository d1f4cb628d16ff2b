"""What a model call costs: the project's own prices first, then the genai-prices table, which ships offline."""

import functools
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

from goldgate.trace import ModelCall

_TABLE_PROVIDERS = {
    "bedrock": "aws",
    "aws.bedrock": "aws",
    "vertex": "google",
    "gcp.vertex_ai": "google",
    "gcp.gemini": "google",
    "azure.ai.openai": "azure",
    "mistral_ai": "mistral",
    "x_ai": "x-ai",
}
_KINDS = ("input", "cache_read", "cache_write", "output")
_BATCH_SHARE = 0.5

Rate = tuple[tuple[int, float], ...]
"""Dollars a million tokens, each with the number of input tokens above which it applies, highest first."""


def cost_usd(call: ModelCall, costs: Mapping[str, Any] = MappingProxyType({}), *, batch: bool = False) -> float | None:
    """None when the model has no known price, or the call succeeded and reported no usage."""
    counts = (call.input_tokens, call.cache_read_tokens, call.cache_write_tokens, call.output_tokens)
    if not any(counts):
        return None if call.error is None else 0.0
    rates = _own_rates(call.model, costs.get("models") or {}) or table_rates(call.model, call.provider)
    if rates is None:
        return None
    size = call.all_input_tokens
    prices = [next(price for above, price in rate if size > above) for rate in rates]
    total = sum(count * price for count, price in zip(counts, prices, strict=True)) / 1e6
    return total * _BATCH_SHARE if batch else total


def _own_rates(model: str, prices: Mapping[str, Any]) -> list[Rate] | None:
    """A name also covers its dated releases, such as `gpt-4o-2024-08-06`, but not `gpt-4o-mini`."""
    for name in sorted(prices, key=len, reverse=True):
        date = model.removeprefix(name).lstrip("-@").replace("-", "")
        if model == name or (model.startswith(name) and len(date) == 8 and date.isdigit()):
            price = prices[name]
            return [((-1, price["input"] if price.get(kind) is None else price[kind]),) for kind in _KINDS]
    return None


@functools.lru_cache(maxsize=1024)
def table_rates(model: str, provider: str) -> list[Rate] | None:
    """`provider` is a name, or the host of an API. Asking the table takes 0.2 ms, so each model is asked once."""
    from genai_prices import Usage, calc_price

    places: list[dict[str, Any]] = [{"provider_id": _TABLE_PROVIDERS.get(provider, provider)}] if provider else []
    if "." in provider:
        places.append({"provider_api_url": f"https://{provider}"})
    for place in [*places, {}]:
        try:
            price = calc_price(Usage(input_tokens=1), model, **place).model_price
        except LookupError:
            continue
        if price.input_mtok is None:
            return None
        listed = [getattr(price, f"{kind}_mtok") for kind in _KINDS]
        return [_rate(price.input_mtok if rate is None else rate) for rate in listed]
    return None


def _rate(price: Any) -> Rate:
    tiers = sorted(((tier.start, float(tier.price)) for tier in getattr(price, "tiers", ())), reverse=True)
    return (*tiers, (-1, float(getattr(price, "base", price))))
