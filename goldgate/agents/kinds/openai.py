"""The tool loop on chat completions: OpenAI, Groq, vLLM, Ollama."""

from typing import Any

from goldgate.agents.kinds.tool_loop import ToolLoop
from goldgate.agents.settings import OpenAISettings
from goldgate.agents.setup import StageSetup


def build(settings: dict[str, Any], setup: StageSetup) -> ToolLoop:
    return ToolLoop(OpenAISettings(**settings), setup)
