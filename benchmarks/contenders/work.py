"""The work that every peer is given: `SCRIPT CASES.jsonl echo|default|aiohttp CONCURRENCY`, run in a scratch folder."""

import json
import sys
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

CASES: list[dict[str, Any]] = [json.loads(line) for line in Path(sys.argv[1]).read_text("utf-8").splitlines()]
MODE, CONCURRENCY = sys.argv[2], int(sys.argv[3])


def agent() -> Callable[[str], Awaitable[str]]:
    async def echo(message: str) -> str:
        return message

    if MODE == "echo":
        return echo
    import anthropic

    client = anthropic.AsyncAnthropic(http_client=anthropic.DefaultAioHttpClient() if MODE == "aiohttp" else None)

    async def ask(message: str) -> str:
        reply = await client.messages.create(
            model="claude-haiku-5-5", max_tokens=100, system="Repeat.", messages=[{"role": "user", "content": message}]
        )
        return "".join(block.text for block in reply.content if block.type == "text")

    return ask
