"""What a stage asks of every kind of agent."""

from goldgate.agents.world import World
from goldgate.trace import Trace


class AgentFailed(Exception):
    """An agent outside this process, or a model, did not produce a reply. It counts against the agent."""


class Agent:
    """One instance serves many trials at once; what belongs to a trial is kept in `world.notes`."""

    blocking = False
    """Its coroutines never suspend, and are driven on threads."""

    async def reply(self, message: str, world: World) -> object:
        raise NotImplementedError

    def finish(self, world: World, trace: Trace) -> None:
        """Frees what the trial holds, and adds what only now is known. It may be called from another thread."""

    async def close(self) -> None:
        """Frees clients and servers."""
