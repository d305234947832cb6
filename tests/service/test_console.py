"""The console and the API reference, in Chromium."""

import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from kgbrain import Client

MARKUP = '<img src=x onerror="document.title=1"><b>&amp;'
OFFLINE = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-domain-reliability",
    "--disable-sync",
    "--no-pings",
    "--no-proxy-server",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
PATIENCE = 60_000  # milliseconds
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    executable = next(
        filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None
    )
    if executable is None:
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=executable, args=OFFLINE)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    """Fails its test on a script error, a breach of the page's policy, or a request elsewhere."""
    faults = []
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE)
        page = context.new_page()
        page.on("pageerror", faults.append)
        page.on("console", lambda m: "Content Security" in m.text and faults.append(m.text))
        page.on("request", lambda r: "//127.0.0.1:" in r.url or faults.append(r.url))
        yield page
    assert faults == []


def ask(page, head, relation, tail=""):
    for side, name in [("head", head), ("relation", relation), ("tail", tail)]:
        page.fill(f"#{side}", name)
    page.press("#tail", "Enter")
    return page.locator("#answers .claim").first


def test_autocomplete_leads_to_an_answer_with_its_evidence_drawn(page, household):
    page.goto(household.url)
    page.fill("#head", "teaspo")
    page.get_by_role("option", name="teaspoon").click()
    page.fill("#relation", "found")
    expect(page.get_by_role("option").first).to_contain_text("is found in")
    for key in ("ArrowDown", "Enter", "Enter"):
        page.press("#relation", key)

    best = page.locator("#answers .claim").first
    expect(best.locator("summary")).to_contain_text(re.compile(r"^kitchen.*guess.*\d+%"))
    graph = best.locator("svg").first
    expect(graph.locator(".node.end text")).to_have_text(["teaspoon", "kitchen"])
    expect(graph.locator(".edge.inferred text")).to_have_text("is found in")


def test_an_unknown_or_ambiguous_name_offers_others(page, household):
    page.goto(household.url)
    best = ask(page, "brush", "made_of")
    page.locator(".offer", has_text="paintbrush").click()
    expect(best).to_contain_text("wood")
    best = ask(page, "teapot", "made_of", "ceramik")
    page.locator(".offer").first.click()
    expect(best.locator(".badge")).to_have_text("known")


def test_names_that_hold_html_stay_text(page, household):
    thing, holder = f"{MARKUP} thing", f"</svg>{MARKUP}"
    with Client(household.url) as client:
        client.add([(thing, "instance_of", holder), (holder, "found_in", f"{MARKUP} room")])
    page.goto(household.url)
    page.fill("#head", MARKUP)
    expect(page.get_by_role("option", name=thing)).to_be_visible()

    ask(page, thing, "found_in")
    answer = page.locator("#answers .claim", has=page.locator("bdi", has_text=f"{MARKUP} room"))
    answer.locator("details").evaluate("details => details.open = true")
    expect(answer.locator(".node title", has_text=holder).first).to_be_attached()
    assert page.locator("main img, main b").count() == 0

    ask(page, MARKUP + " thang", "found_in")
    expect(page.locator(".offer", has_text=thing)).to_be_visible()
    assert page.locator("main img, main b").count() == 0


def test_with_a_key_suggestions_are_settled_and_retraining_is_watched(page, serve, household_model):
    key = "a-key-for-this-test"
    settings = {"KGBRAIN_API_KEY": key, "KGBRAIN_STEPS": "20"}
    service = serve("--model", household_model, env=settings, retrain=True)
    page.goto(service.url)
    for attempt, prompt in [("wrong", "needs an API key"), (key, "was refused")]:
        expect(page.locator("dialog")).to_contain_text(prompt)
        page.fill("#key-input", attempt)
        page.press("#key-input", "Enter")
    expect(page.locator("#models tbody tr")).to_contain_text([re.compile(r"0\.\d{3}")])

    with Client(service.url, api_key=key) as client:
        for button, verdict in [("Confirm", "known"), ("Deny", "denied")]:
            row = page.locator("#suggestions .claim").first
            text = row.locator(".title").inner_text()
            with page.expect_request("**/triples") as write:
                row.get_by_role("button", name=button).click()
            expect(page.locator("#suggestions").get_by_text(text, exact=True)).to_have_count(0)
            [fact] = write.value.post_data_json["triples"]
            assert client.check(fact["head"], fact["relation"], fact["tail"]).verdict == verdict

    page.get_by_role("button", name="Retrain now").click()
    expect(page.locator("#retraining")).to_contain_text(re.compile("queued|running"))
    outcome = re.compile("promoted|rejected")
    expect(page.locator("#retraining")).to_contain_text(outcome, timeout=4 * PATIENCE)


def test_the_reference_lists_every_route_and_sends_an_example(page, household):
    page.goto(household.url + "/docs")
    paths = household.http.get("/openapi.json").json()["paths"]
    expect(page.locator(".route")).to_have_count(sum(map(len, paths.values())))
    route = page.locator(".route", has=page.get_by_text("/complete", exact=True))
    route.locator("summary").click()
    expect(route).to_contain_text("min_probability")
    route.get_by_role("button", name="Send").click()
    expect(route.locator("pre")).to_contain_text('"answers"')


@pytest.mark.parametrize("width", [360, 1280])
def test_nothing_is_wider_than_the_screen(page, household, width):
    open_all = "document.querySelectorAll('details').forEach(details => details.open = true)"
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(household.url)
    expect(ask(page, "teaspoon", "found_in").locator("svg").first).to_be_visible()
    page.evaluate(open_all)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    page.goto(household.url + "/docs")
    expect(page.locator(".route").first).to_be_visible()
    page.evaluate(open_all)
    assert page.evaluate("document.documentElement.scrollWidth") <= width
