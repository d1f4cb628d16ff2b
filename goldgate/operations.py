"""The `serve:` section of goldgate.yaml: schedules, triggers and notifications."""

from goldgate.settings import Settings


class ServeSettings(Settings):
    pass
