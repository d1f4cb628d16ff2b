import html
import re
import socket
from threading import Event
from urllib.parse import urljoin

import pytest
from fastapi.testclient import TestClient
from starlette.websockets import WebSocketDisconnect

from goldgate import Case, InputError, evaluate
from goldgate.agents.standin import StandIn
from goldgate.cases.drafts import add_draft, edit_draft, load_draft
from goldgate.cases.versions import load_dataset, version_source
from goldgate.evaluators.judge.calibration import Calibration, save_calibration
from goldgate.experiment.history import run_ids
from goldgate.production.comparison import Measure
from goldgate.production.rollout import CanaryDecision, record
from goldgate.project import load_project
from goldgate.reports.dashboard import create_app
from goldgate.reports.jobs import Jobs
from goldgate.review.signoff import resolution
from support.blocked_shop import CREDENTIAL, HOLDOUT, cases, write_cases
from support.judging import case, passes, project_with, stored_run, trial
from support.processes import goldgate

SECTIONS = ("/", "/compare", "/datasets", "/review", "/drafts", "/canary", "/calibration")
DRAFT = {"case_id": "from-production", "input": "안녕히 계세요", "must_contain": ["안녕"]}


def client_of(project, host="127.0.0.1"):
    return TestClient(create_app(project, host), base_url="http://127.0.0.1:8765")


def send(client, page, target=None, **fields):
    token = re.search(r'name="token" value="([^"]+)"', client.get(page).text)[1]
    return ready(client, client.post(target or page, data={"token": token, **fields}))


def ready(client, response):
    while response.status_code == 202:
        response = client.get(response.url)
    return response


def crawl(client):
    """Every page that a link leads to."""
    pages, waiting = {}, ["/"]
    while waiting:
        address = waiting.pop()
        if address not in pages:
            response = ready(client, client.get(address))
            assert response.status_code == 200, address
            pages[address] = response.text
            links = () if address.endswith("/report") else re.findall(r'<a [^>]*href="([^"#]+)', response.text)
            waiting += [urljoin(address, html.unescape(link)) for link in links if "trial=" not in address]
    return pages


def test_every_link_works_and_no_page_holds_a_holdout_case_a_credential_or_live_markup(own_shop):
    changed = [{**row, "input": f"{row['input']}!"} for row in cases()]
    write_cases(own_shop.root, changed)
    version_source(own_shop.project)
    add_draft(own_shop.store, DRAFT, cause="<b>환불</b>")
    add_draft(own_shop.store, {**DRAFT, "case_id": HOLDOUT[0], "split": "holdout"}, cause="kept")
    pages = crawl(client_of(own_shop.project))
    for part in ("/case?id=", "/diff?since=", "/review/", "/drafts/", "/report"):
        assert any(part in address for address in pages), part
    for address, page in pages.items():
        for secret in (*HOLDOUT, "zebra", CREDENTIAL[10:30], "<b>환불</b>", "<script>document"):
            assert secret not in page, address


def test_a_holdout_case_cannot_be_asked_for_or_searched(shop):
    client = client_of(shop.project)
    for place in ("/runs/latest", "/datasets/latest"):
        hidden, absent = (client.get(f"{place}/case", params={"id": name}) for name in (HOLDOUT[0], "nothing"))
        assert (hidden.status_code, hidden.text) == (404, absent.text)
        assert "/case?id=" not in client.get(place, params={"q": "zebra"}).text.partition('id="cases"')[2]


def test_search_and_filters_are_in_the_address(shop):
    client = client_of(shop.project)
    shipped = client.get("/?verdict=ship").text.partition('class="filters"')[2]
    assert shop.shipped["run_id"] in shipped and shop.blocked["run_id"] not in shipped
    found = client.get("/runs/latest", params={"q": "환불 부탁"}).text.partition('id="cases"')[2]
    assert "refund-delivered" in found and "refund-shipped" not in found


def test_every_section_of_an_empty_store_says_what_to_do(any_store):
    client = client_of(load_project(store=any_store.location))
    for address in SECTIONS:
        response = client.get(address)
        assert response.status_code == 200 and "<code>goldgate " in response.text, address


@pytest.mark.parametrize(
    ("address", "status"),
    [
        ("/runs/nothing", 404),
        ("/datasets/nothing", 404),
        ("/review/nothing", 404),
        ("/drafts/nothing", 404),
        ("/runs/latest/case", 400),
        ("/runs/latest/case?id=007&trial=x", 400),
        ("/?page=-1", 200),
        ("/?page=99999999999999", 200),
    ],
)
def test_a_wrong_address_gives_a_page_and_no_crash(shop, address, status):
    response = client_of(shop.project).get(address)
    assert response.status_code == status and "<main>" in response.text


def test_a_damaged_run_is_named_and_the_others_are_still_listed(own_shop):
    own_shop.store.backend.put(f"runs/{own_shop.shipped['run_id']}.json", b"{", replace=True)
    page = client_of(own_shop.project).get("/").text
    assert "is damaged" in page and own_shop.blocked["run_id"] in page


def test_two_runs_are_compared_into_a_run_with_its_own_address(own_shop):
    sides = {"baseline": own_shop.blocked["run_id"], "candidate": own_shop.shipped["run_id"]}
    response = send(client_of(own_shop.project), "/compare", **sides)
    assert response.url.path == f"/runs/{run_ids(own_shop.store)[-1]}"
    assert "0 new, 0 inherited, 2 fixed" in response.text


@pytest.mark.parametrize(
    ("pairwise", "grader_version", "condition", "compared"),
    [
        (False, "g1", "Greets.", True),
        (True, "g1", "Greets.", False),
        (False, "g2", "Greets.", False),
        (False, "g1", "Bows.", False),
    ],
)
def test_comparing_never_calls_the_judge(tmp_path, pairwise, grader_version, condition, compared):
    with StandIn(passes) as judge:
        project = project_with(tmp_path, judge.url, pairwise=pairwise)
        old = stored_run(project.store, [case(required_conditions="Greets.")], [trial("a")], grader_version="g1")
        new = stored_run(
            project.store,
            [case(required_conditions=condition)],
            [trial("a", output="new")],
            grader_version=grader_version,
        )
        response = send(client_of(project), "/compare", baseline=old.run_id, candidate=new.run_id)
    assert judge.requests == []
    assert response.status_code == 200 and len(run_ids(project.store)) == 2 + compared
    assert (f"goldgate compare {old.run_id} {new.run_id}" in response.text) != compared


def test_slow_work_is_done_once_while_its_page_says_so():
    jobs, go_on, calls = Jobs(), Event(), []

    def work():
        calls.append(1)
        return go_on.wait()

    assert jobs.outcome("key", work) is None
    go_on.set()
    while jobs.outcome("key", work) is None:
        pass
    assert calls == [1]


def test_a_sign_off_shows_on_the_runs_page(store):
    half = [Case(case_id=word, input=word, must_contain="yes") for word in ("yes", "no")]
    run = evaluate(half, lambda message: message, store=store)
    page, client = f"/runs/{run.run_id}", client_of(load_project(store=store.location))
    response = send(client, page, f"{page}/signoff", verdict="ship", reason="알려진 문제", by="QA")
    assert "Signed off as ship" in response.text and "알려진 문제" in response.text
    assert resolution(store, run.run_id).by == "QA"


def test_a_bad_edit_comes_back_with_its_cause_and_approves_nothing(own_shop):
    draft, client = add_draft(own_shop.store, DRAFT, cause="rude"), client_of(own_shop.project)
    for source, cause in (
        ("input: [", "not valid YAML"),
        ("case_id: x\nrisk_level: huge", "risk_level"),
        ("", "fields"),
    ):
        response = send(client, f"/drafts/{draft.draft_id}", action="approve", revision=1, by="QA", case=source)
        assert response.status_code == 400 and cause in response.text and f">{source}</textarea>" in response.text
    assert load_draft(own_shop.store, draft.draft_id) == draft


def test_a_draft_that_changed_since_it_was_opened_is_not_approved(own_shop):
    draft = add_draft(own_shop.store, DRAFT, cause="rude")
    edit_draft(own_shop.store, draft.draft_id, {**DRAFT, "input": "other"})
    response = send(client_of(own_shop.project), f"/drafts/{draft.draft_id}", action="approve", revision=1, by="QA")
    assert response.status_code == 409
    assert "from-production" not in load_dataset(own_shop.store).by_id


def test_the_canary_and_calibration_pages_show_what_is_stored(store):
    names = dict.fromkeys(("rollout_id", "run_id", "agent", "canary_version", "baseline_version"), "x")
    measures = [Measure("success", "rate", 400, 0.9, 0.725, "worse")]
    facts = {"state": "rolled_back", "percent": 0, "rules": {"stages": [5, 25, 100]}, "stage_starts": [0, 1]}
    at = "2027-01-01T00:00:00+00:00"
    record(
        store, CanaryDecision(number=1, action="rollback", reason="Fell.", at=at, measures=measures, **names, **facts)
    )
    save_calibration(store, Calibration("j1", "pairs.csv", "pairwise", at, 100, 0, 95, accuracy=0.95, kappa=0.8977))
    client = client_of(load_project(store=store.location))
    assert re.search(r"25%</b> ✕ stopped here.*72\.5%", client.get("/canary").text, re.DOTALL)
    assert re.search(r"pairs\.csv.*95%.*0\.90", client.get("/calibration").text, re.DOTALL)


def test_a_foreign_host_or_origin_is_refused(shop):
    client = client_of(shop.project)
    for host in ("localhost:1", "[::1]:8765"):
        assert client.get("/", headers={"Host": host}).status_code == 200
    for host in ("shop.example", "localhost.shop.example", "127.0.0.1.shop.example:8765", ""):
        assert client.get("/", headers={"Host": host}).status_code == 403
    for origin in ("http://shop.example", "null", "http://127.0.0.1:9"):
        assert client.get("/", headers={"Origin": origin}).status_code == 403
    with pytest.raises(WebSocketDisconnect) as refusal, client.websocket_connect("/", headers={"Origin": "null"}):
        pass
    assert refusal.value.code == 1008


def test_no_write_is_taken_without_the_forms_token(own_shop):
    app = create_app(own_shop.project)
    client, before = TestClient(app, base_url="http://localhost"), own_shop.store.backend.keys("")
    writes = [
        re.sub(r"\{\w+\}", "latest", path) for path, methods in app.openapi()["paths"].items() if "post" in methods
    ]
    assert len(writes) == 4
    for path in writes:
        for token in ({}, {"token": "guess"}):
            assert client.post(path, data={"baseline": "latest", "candidate": "latest", **token}).status_code == 403
    assert own_shop.store.backend.keys("") == before


def test_binding_elsewhere_needs_a_password_on_every_request(shop, monkeypatch):
    with pytest.raises(InputError, match="GOLDGATE_PASSWORD"):
        create_app(shop.project, "0.0.0.0")
    monkeypatch.setenv("GOLDGATE_PASSWORD", "열려라:참깨")
    client = client_of(shop.project, "0.0.0.0")
    for address in ("/", "/static/page.css"):
        assert [client.get(address, auth=auth).status_code for auth in (None, ("me", "wrong"))] == [401, 401]
    assert client.get("/", auth=("me", "열려라:참깨"), headers={"Host": "team.example"}).status_code == 200


def test_a_taken_port_is_a_message(shop):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        done = goldgate("ui", "--port", taken.getsockname()[1], cwd=shop.root)
    assert done.returncode == 2 and "--port" in done.stderr
