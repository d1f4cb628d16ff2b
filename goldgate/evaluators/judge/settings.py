"""The `judge:` section of goldgate.yaml."""

from typing import Annotated, Any, Literal

from pydantic import Field, StringConstraints, field_validator, model_validator

from goldgate.agents.settings import ModelEndpoint


class JudgeSettings(ModelEndpoint):
    panel: tuple[ModelEndpoint, ...] = ()
    """Further models that vote beside `model`."""
    escalate_to: ModelEndpoint | None = None
    """A stronger model, for high-risk cases, blockers and whatever the others are unsure of."""
    min_confidence: Literal["low", "medium", "high"] = "medium"
    """Below it a verdict is unsure: it is escalated, or else queued for review."""
    rubrics: dict[str, Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]] = Field(
        default_factory=dict
    )
    """The project's own, by name. Each says when a conversation passes."""
    pairwise: bool = False
    """Whether runs also judge the candidate against the baseline, side by side."""
    batch: bool = True
    """Whether nightly runs use the Message Batches API."""
    min_agreement: float = Field(default=0.8, ge=0, le=1)
    min_kappa: float = Field(default=0.4, ge=-1, le=1)
    max_trace_characters: int = Field(default=500_000, ge=1)

    @model_validator(mode="before")
    @classmethod
    def _model_alone(cls, value: Any) -> Any:
        return {"model": value} if isinstance(value, str) else value

    @field_validator("rubrics")
    @classmethod
    def _named_apart_from_sentences(cls, rubrics: dict[str, str]) -> dict[str, str]:
        for name in rubrics:
            if name.rstrip("0123456789") in ("", "condition_", "forbidden_action_"):
                raise ValueError(f"{name!r} cannot name a rubric, since a case's own sentences are numbered like that")
        return rubrics
