"""The `judge:` section of goldgate.yaml."""

from goldgate.settings import Settings


class JudgeSettings(Settings):
    model: str
