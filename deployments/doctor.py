"""Checks a project's set-up, part by part, and says how to mend each. It runs no trial and spends nothing."""

import os
import socket
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from urllib.parse import urlsplit

import msgspec

from goldgate.agents.models import Model
from goldgate.agents.settings import ModelEndpoint
from goldgate.cases.versions import version_source
from goldgate.deployments.server import Server
from goldgate.errors import InputError, Unavailable, describe
from goldgate.experiment.baselines import current_baseline
from goldgate.experiment.bench import Bench, by_agent
from goldgate.experiment.casting import Role, plain
from goldgate.experiment.pool import Pool
from goldgate.project import Project, load_project


class Check(msgspec.Struct):
    name: str
    ok: bool
    detail: str
    """What was found or, when it is not ok, the cause and the fix."""


def examine(path: str | None, store: str | None) -> Iterator[Check]:
    try:
        project = load_project(path, store=store)
        project.require("dataset", "agent")
    except InputError as error:
        yield Check("project file", False, str(error))
        return
    yield Check("project file", True, str(project.file))
    yield _check("store", partial(_store, project), "Check `store:`, its permissions and the AWS_* variables.")
    yield _check("golden set, tools and evaluators", partial(_golden_set, project))
    endpoints: dict[str, ModelEndpoint | None] = {}
    for name, agent in project.agents.items():
        yield _check(f"agent {name}", partial(_agent, project, name))
        endpoints[f"agent {name}"] = agent.claude or agent.openai
    endpoints |= {"the judge": project.settings.judge, "the simulated user": project.settings.simulated_user}
    for name, endpoint in endpoints.items():
        if endpoint:
            yield _check(f"key and model of {name}", partial(_model, endpoint))
    yield _check("schedules", partial(_schedules, project))
    yield _check("Prefect server", _server, "Or unset PREFECT_API_URL to use goldgate's own.")


def _check(name: str, look: Callable[[], str], fix: str = "") -> Check:
    try:
        return Check(name, True, look())
    except (InputError, Unavailable, OSError) as error:
        return Check(name, False, f"{error} {fix}".strip())


def _store(project: Project) -> str:
    store, key = project.store, f"doctor/{os.urandom(8).hex()}.json"
    store.write(key, "first")
    exclusive = not store.write(key, "second")
    store.backend.delete(key)
    if not exclusive:
        raise InputError(f"{store.location} ignores If-None-Match, so racing writers would overwrite each other.")
    lacking = [name for name in project.agents if current_baseline(store, name) is None]
    return store.location + (f"; no baseline yet for {', '.join(lacking)}" if lacking else "")


def _golden_set(project: Project) -> str:
    dataset = version_source(project)
    by_agent(project.agents, dataset.cases)
    with closing(Bench(project)) as bench:
        bench.check(dataset.cases)
    return f"{len(dataset.cases):,} cases, version {dataset.version}"


def _agent(project: Project, name: str) -> str:
    agent = project.agents[name]
    with closing(Pool(project, {("candidate", name): Role(plain(agent))})) as pool:
        pool.wait_until_loaded()
    if agent.http:
        url = urlsplit(agent.http.url)
        try:
            socket.create_connection((url.hostname, url.port or (443 if url.scheme == "https" else 80)), 5).close()
        except OSError as error:
            raise InputError(
                f"Nothing answers at {url.netloc} ({describe(error)}). Start it, or mend `url`."
            ) from error
    return f"{agent.label} loads"


def _model(endpoint: ModelEndpoint) -> str:
    with closing(Model(endpoint)) as model, model.translating():
        client = model.client.with_options(timeout=10)
        if endpoint.provider in ("bedrock", "vertex"):
            return f"{endpoint.model}, not looked up: {endpoint.provider} has no models endpoint"
        if endpoint.provider == "anthropic":
            return f"{client.models.retrieve(endpoint.model).id} is available"
        known = sorted(each.id for each in client.models.list())
    if endpoint.model not in known:
        raise InputError(f"The endpoint has no model {endpoint.model!r}. It lists: {', '.join(known[:10])}.")
    return f"{endpoint.model} is available"


def _schedules(project: Project) -> str:
    if project.settings.serve:
        from goldgate.deployments.catalogue import deployment_options

        deployment_options(project)
    return f"nightly at {project.serve.schedules.nightly or 'no time'}, {project.serve.timezone}"


def _server() -> str:
    if url := os.environ.get("PREFECT_API_URL"):
        Server(url, own=False).wait_until_up()
    return url or "none is set, so goldgate starts its own"
