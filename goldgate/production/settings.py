"""The `production:` section of goldgate.yaml."""

from goldgate.settings import Settings


class ProductionSettings(Settings):
    pass
