"""The tool loop on the Messages API: Anthropic, Bedrock or Vertex."""

from typing import Any

from goldgate.agents.kinds.tool_loop import ToolLoop
from goldgate.agents.settings import ClaudeSettings
from goldgate.agents.setup import StageSetup


def build(settings: dict[str, Any], setup: StageSetup) -> ToolLoop:
    return ToolLoop(ClaudeSettings(**settings), setup)
