"""Reading everything that a store holds."""

import base64
import gzip
import json

from goldgate.cases.drafts import list_drafts
from goldgate.cases.versions import check_results, dataset_history, load_dataset
from goldgate.experiment.baselines import TrialSet, promotions
from goldgate.experiment.history import load_results, load_run, load_trials, run_ids
from goldgate.experiment.snapshots import Snapshot, contents
from goldgate.store import open_store
from support.traffic import stored_rows


def totals(folder):
    """Opens every record and follows every link, and gives what does not depend on times and ids."""
    store = open_store(folder)
    for key in store.backend.keys(""):
        if key.endswith((".json", ".json.gz")) and not key.startswith(("work/", "rollout.json")):
            store.read(key, object)
    runs = [load_run(store, run_id) for run_id in run_ids(store)]
    for agent in (agent for run in runs for agent in run.agents.values() if agent.snapshot):
        contents(store, store.read(agent.snapshot, Snapshot))

    def trials(results):
        return sorted((t.side, t.case_id, t.index, t.outcome, r.cost_usd) for r, t in load_trials(store, results))

    return {
        "datasets": [
            (
                each.version,
                each.parent,
                len(load_dataset(store, each.version).cases),
                check_results(store, each.version),
            )
            for each in dataset_history(store)
        ],
        "runs": [(run.kind, run.verdict, run.agent_calls, trials(load_results(store, run.run_id))) for run in runs],
        "baselines": [(each.version, trials(store.read(each.trials, TrialSet).results)) for each in promotions(store)],
        "drafts": sorted((draft.draft_id, draft.status, draft.dataset_version) for draft in list_drafts(store, None)),
        "traces": {name: (row.revision, row.blockers) for name, row in stored_rows(store).items()},
    }


def everything_in(folder):
    """The bytes of each file, unpacked, with the contents of snapshots decoded."""
    found = {}
    for file in filter(lambda path: path.is_file(), folder.rglob("*")):
        data = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
        if file.parent.parts[-2:] == ("snapshots", "files"):
            data += b"".join(base64.b64decode(each["data"]) for each in json.loads(data)["data"].values())
        found[str(file.relative_to(folder))] = data
    return found
