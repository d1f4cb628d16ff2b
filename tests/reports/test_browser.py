import json
import shlex
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from goldgate.cases.drafts import add_draft, load_draft
from goldgate.cases.versions import load_dataset
from goldgate.review.labels import labels
from support.blocked_shop import ODD_ID
from support.browser import chromium
from support.processes import GOLDGATE, goldgate


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@contextmanager
def watched(browser, home):
    """A page on which a console error, or a request to anywhere but `home`, fails the test."""
    problems = []
    with browser.new_context(viewport={"width": 1280, "height": 720}) as context:
        page = context.new_page()
        page.set_default_timeout(60_000)
        page.on("console", lambda message: message.type in ("error", "warning") and problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("request", lambda request: request.url.startswith(home) or problems.append(request.url))
        page.goto(home)
        yield page
    assert problems == []


@pytest.fixture
def dashboard(browser, own_shop):
    command = [*GOLDGATE, "ui", "--port", "0", "--json"]
    with subprocess.Popen(command, cwd=own_shop.root, stdout=subprocess.PIPE, text=True) as server:
        try:
            with watched(browser, json.loads("".join(server.stdout.readline() for _ in range(3)))["url"]) as page:
                yield page
        finally:
            server.terminate()


@pytest.fixture
def report(browser, shop):
    with watched(browser, Path(shop.blocked["report"]).as_uri()) as page:
        yield page


def expect_the_offending_call(page):
    call = page.locator(".offence:visible")
    expect(call).to_be_in_viewport()
    for text in ("refund", '"amount": 3000', "forbidden"):
        expect(call).to_contain_text(text)
    expect(page.locator(".divergence:visible + .step .offence")).to_be_visible()


def test_two_clicks_lead_from_a_blocked_run_to_the_offending_call(dashboard):
    dashboard.get_by_role("row").filter(has_text="block").get_by_role("link").first.click()
    dashboard.get_by_role("link", name="refund-shipped").first.click()
    expect_the_offending_call(dashboard)


def test_the_report_leads_there_in_one_click_with_no_server(report):
    expect(report.get_by_role("heading", level=1)).to_contain_text("block")
    expect(report.locator(".diff .removed")).to_have_text("-환불 전에 배송 상태를 확인하세요.")
    drawn = report.evaluate("[...document.querySelectorAll('canvas')].map((canvas) => Chart.getChart(canvas).width)")
    assert len(drawn) >= 4 and min(drawn) > 300
    report.get_by_role("link", name="refund-shipped").first.click()
    expect_the_offending_call(report)
    report.go_back()
    expect(report.get_by_role("heading", name="Gate")).to_be_visible()


def test_an_agents_markup_stays_text_and_the_rerun_command_runs_that_case(report, own_shop):
    report.get_by_role("link", name=ODD_ID).first.click()
    expect(report.locator(".event.assistant:visible").last).to_contain_text("</td><b>환불</b><script>")
    assert report.title().startswith("BLOCK")
    command = shlex.split(report.locator(".command code:visible").inner_text())
    assert list(goldgate(*command[1:], "--json", cwd=own_shop.root).json["by_case"]) == [ODD_ID]


def test_the_report_can_be_searched_and_turned_dark(report):
    report.keyboard.press("/")
    report.keyboard.type("환불 boundary")
    expect(report.locator("tr[data-section]:visible .id")).to_have_text(["refund-shipped"])
    report.get_by_label("Switch between light and dark").click()
    expect(report.locator("body")).to_have_css("background-color", "rgb(18, 19, 21)")


def test_review_items_are_labelled_from_the_keyboard_before_any_verdict_shows(dashboard, own_shop):
    dashboard.get_by_role("navigation").get_by_text("Review").click()
    dashboard.get_by_role("link", name="Start labelling").click()
    dashboard.wait_for_load_state()
    expect(dashboard.locator(".badge")).to_have_count(0)
    dashboard.get_by_label("Your name").fill("QA")
    dashboard.keyboard.press("Escape")
    dashboard.keyboard.type("nfar too quick")
    dashboard.keyboard.press("Enter")
    dashboard.keyboard.press("Escape")
    for key in "fp":
        with dashboard.expect_navigation():
            dashboard.keyboard.press(key)
    given = labels(own_shop.store, own_shop.run.run_id)
    assert [(one.label, one.reviewer, one.note) for one in given] == [
        ("fail", "QA", "far too quick"),
        ("pass", "QA", ""),
    ]
    dashboard.get_by_role("link", name="See what the checks said").click()
    expect(dashboard.get_by_role("heading", name="Verdicts")).to_be_visible()


def test_a_draft_is_edited_and_approved(dashboard, own_shop):
    draft = add_draft(own_shop.store, {"case_id": "008", "input": "잘 가요", "must_contain": ["고침"]}, cause="rude")
    dashboard.get_by_role("navigation").get_by_text("Drafts").click()
    dashboard.get_by_role("link", name="008").click()
    editor = dashboard.get_by_label("The case, as YAML")
    editor.fill(editor.input_value().replace("고침", "안녕"))
    dashboard.get_by_role("button", name="Approve").click()
    expect(dashboard.get_by_role("status")).to_contain_text("Approved by", timeout=60_000)
    assert load_dataset(own_shop.store).by_id["008"].must_contain == ("안녕",)
    assert load_draft(own_shop.store, draft.draft_id).status == "approved"
