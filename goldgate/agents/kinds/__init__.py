"""One module for each key under `agent:`. Each has `build(settings, setup) -> Agent`."""
