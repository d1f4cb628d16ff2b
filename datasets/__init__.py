"""The bundled projects: the starter that `goldgate init` copies, and the support desk of the demo."""

from pathlib import Path
from typing import Literal

from goldgate.datasets.desk_script import support_desk_script
from goldgate.datasets.desk_traffic import support_desk_requests

__all__ = [
    "Variant",
    "support_desk_folder",
    "support_desk_prompt",
    "support_desk_requests",
    "support_desk_script",
]

Variant = Literal["good", "brief", "retry", "obedient", "subtle", "fixed"]


def support_desk_folder() -> Path:
    """A whole project to copy. Its agent reads `prompts/support.md`."""
    return Path(__file__).with_name("support_desk")


def support_desk_prompt(variant: Variant) -> Path:
    """A prompt to copy over `prompts/support.md`. The project's README says what each one does."""
    return support_desk_folder() / "prompts" / ("support.md" if variant == "good" else f"variants/{variant}.md")
