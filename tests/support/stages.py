"""Playing trials on a stage, as a worker does."""

import asyncio

from goldgate.agents.coroutines import drive
from goldgate.agents.stage import Stage, StageSetup
from goldgate.agents.stimulus import Stimulus


def setup(agent=None, root=".", **sections):
    return StageSetup(**{"agent": agent or {}, "agent_root": str(root), "world_root": str(root), **sections})


def play_all(stage, stimuli, index=0):
    """Plays them at once and closes the stage. Each gives its trace, and the exception that `play` raised or None."""

    async def one(stimulus):
        scene, error = stage.scene(stimulus, index, lambda event: None), None
        try:
            await scene.play()
        except Exception as raised:
            error = raised
        return scene.finish(), error

    async def together():
        try:
            return await asyncio.gather(*map(one, stimuli))
        finally:
            await stage.close()

    if not stage.blocking:
        return asyncio.run(together())
    played = [drive(one(stimulus)) for stimulus in stimuli]
    drive(stage.close())
    return played


def attempt(agent, tools=(), *, index=0, sections=None, **stimulus):
    """One trial of a function, or of the agent that a dict of settings describes: its trace and its error."""
    function, settings = (None, agent) if isinstance(agent, dict) else (agent, None)
    stage = Stage(setup(settings, **(sections or {})), function, tools)
    return play_all(stage, [Stimulus(**{"case_id": "a", "input": "hi", **stimulus})], index)[0]


def play(agent, tools=(), **options):
    trace, error = attempt(agent, tools, **options)
    if error:
        raise error
    return trace
