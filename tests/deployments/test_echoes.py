import time

from goldgate.deployments.echoes import Echoes
from goldgate.project import load_project
from goldgate.tasks.context import EVALUATION, one_at_a_time
from support.processes import write_files
from support.projects import make_project


def test_a_file_that_only_runs_write_stops_triggering_them_and_an_edited_one_never_does(tmp_path):
    project, echoes, triggers = load_project(make_project(tmp_path)), Echoes(), []
    assert echoes.without(project, ["prompt.txt"]) == ["prompt.txt"]
    for number in range(4):
        with one_at_a_time(project, EVALUATION):
            time.sleep(0.02)  # a file's time is coarser than the clock
            write_files(tmp_path, {"out.txt": str(number), "prompt.txt": str(number)})
        triggers.append(echoes.without(project, ["out.txt", "prompt.txt"]))
    assert triggers == [["out.txt", "prompt.txt"]] * 2 + [["prompt.txt"]] * 2
