"""Every write shows what it did, and can be undone."""

import re
from itertools import cycle

from playwright.sync_api import expect

from tests.service.console.using import PATIENCE, ask, fill, go_to, press, stored, undo
from tests.service.graphs.conftest import Graph
from tests.service.processes import Kgbrain, RedisServer


def test_a_double_click_denies_once_and_an_undo_puts_the_fact_back(page, household):
    before = stored(household, tail="steel")
    page.goto(household.url + "/#ask?relation=made_of&tail=steel")
    row = page.locator("#answers .stored .row").nth(1)
    name = row.get_by_role("link").inner_text()
    row.get_by_role("button", name="Deny").dblclick(delay=200)
    expect(page.locator("#notice")).to_contain_text(f"Denied: {name} is made of steel.")
    expect(row).to_contain_text(re.compile(f"{name}.*denied"))
    assert len(stored(household, tail="steel")[1]) == len(before[1]) + 1

    expect(row.get_by_role("button", name="Undo")).to_be_focused()
    page.keyboard.press("Enter")
    expect(row.get_by_role("button", name="Deny")).to_be_focused()
    assert stored(household, tail="steel") == before

    suggestion = page.locator("#suggestions .row").first
    before = stored(household)
    press(suggestion, "Confirm")
    expect(suggestion.get_by_role("button", name="Undo")).to_be_focused()
    assert len(stored(household)[0]) == len(before[0]) + 1
    undo(page)
    assert stored(household) == before


def test_new_facts_and_files_are_taken_and_undone_after_a_reload(page, household):
    before, notice = stored(household), page.locator("#notice")
    page.goto(household.url)
    ask(page, "cup_c3", "stored_in", "cupboard")
    press(page, "Add it as a new fact")
    expect(notice).to_contain_text("Added: cup_c3 is stored in cupboard. New: cup_c3.")
    expect(page.locator("#answers .badge")).to_have_text("known")

    go_to(page, "Tell")
    fill(page, "cup_c3", "is stored in", "Kitchen drawer")
    page.get_by_label("Says").select_option("replace")
    press(page, "Tell")
    expect(notice).to_contain_text("No longer: cup_c3 is stored in cupboard.")
    assert [fact["tail"] for fact in stored(household, head="cup_c3")[0]] == ["kitchen_drawer"]

    def upload(text):
        file = {"name": "new.tsv", "mimeType": "text/plain", "buffer": text.encode()}
        page.get_by_label("File").set_input_files(file)
        press(page, "Import")

    upload("jar_c3\tmade_of\tglass\nbroken\n")
    expect(page.get_by_role("alert")).to_contain_text("line 2")
    upload("".join(f"jar{n}_c3\tmade_of\tglass\n" for n in range(10_001)))
    expect(page.locator("dialog")).to_contain_text("too large to undo")
    press(page, "Cancel")
    upload("jar_c3\tmade_of\tglass\ncupboard\tmade_of\twood\n")
    expect(notice).to_contain_text("Imported 2 records from new.tsv. New: jar_c3.")

    page.reload()
    changes = page.locator("aside .row")
    press(changes.last, "Undo")
    expect(notice).to_contain_text("has changed since")
    for row in changes.all():
        press(row, "Undo")
        expect(row).to_contain_text("undone")
    assert stored(household) == before


def test_a_separator_between_digits_makes_another_name(page, household):
    household.tell(("bin_c9_12", "chilled_c9", "918"))
    page.goto(household.url + "/#tell")
    fill(page, "Bin c9 1-2", "Chilled-c9", "-918")
    press(page, "Tell")
    expect(page.locator("#notice")).to_contain_text("New: Bin c9 1-2, -918.")


def test_rules_and_traits_are_written_and_undone(page, household):
    household.tell(("pip_c4", "grows_c4", "pear_c4"))
    rules, traits = household.get("/rules"), household.get("/relations", q="grows_c4", limit=1)
    page.goto(household.url + "/#rules")
    page.get_by_label("Name of the rule").fill("c4")
    fill(page, "?x", "grows_c4", "?y")
    fill(page, "?y", "from_c4", "?z", nth=1)
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("'?z' is not bound")
    fill(page, "?y", "from_c4", "?x", nth=1)
    press(page, "Save")
    row = page.locator(".row", has_text="from_c4")
    expect(row).to_be_visible()
    assert household.ask("pear_c4", "from_c4")[0]["basis"] == "entailed"
    press(row, "Drop")
    expect(row).to_contain_text("dropped")
    assert household.get("/rules") == rules
    undo(page)
    assert household.ask("pear_c4", "from_c4")[0]["basis"] == "entailed"

    go_to(page, "Relations")
    page.get_by_label("Find a relation").fill("grows_c4")
    row = page.locator(".row", has_text="grows_c4")
    press(row, "Declare")
    page.get_by_label("It carries along a chain").select_option("Yes")
    press(page, "Save")
    expect(row).to_contain_text("transitive")
    undo(page)
    assert household.get("/relations", q="grows_c4", limit=1) == traits


def test_two_replicas_behind_one_address_and_a_replaced_store(page, serve, household, tmp_path):
    with RedisServer(tmp_path / "redis") as redis:
        first, second = (
            serve("--redis-url", redis.url, "--data-dir", tmp_path / host) for host in "ab"
        )
        first.tell(("jug", "made_of", "tin"), confidence=0.8, source="camera")
        first.tell(("jug", "made_of", "tin"), ttl_seconds=600, source="lidar")
        history, before, turns = first.get("/history"), stored(first), cycle([household])

        def balance(route):
            url = route.request.url.replace(household.url, next(turns).url)
            headers = route.request.headers | {"sec-fetch-site": "same-origin"}
            route.fulfill(response=route.fetch(url=url, headers=headers))

        page.route(re.compile("^(?!.*/console/)"), balance)
        page.goto(household.url)
        expect(page.locator("#stats")).to_contain_text("facts")
        turns = cycle([first, second])
        expect(page.locator("#notice")).to_contain_text("The store has been replaced")

        press(ask(page, "jug", "made_of"), "Deny")
        expect(page.locator("#notice")).to_contain_text("Denied: jug")
        go_to(page, "Facts")
        page.get_by_label("Show").select_option("Denials")
        press(page.locator(".row", has_text="from console"), "Clear")
        expect(page.locator("#notice")).to_contain_text("1 sighting of it left the history")
        go_to(page, "Tell")
        for row in page.locator("aside .row").first, page.locator("aside .row").last:
            press(row, "Undo")
            expect(row).to_contain_text("undone")
        revision = max(one.get("/stats")["revision"] for one in (first, second))
        for replica in first, second:
            assert stored(replica, min_revision=revision) == before
            assert replica.get("/history") == history
        page.unroute_all(behavior="ignoreErrors")


def test_keys_are_asked_for_and_a_model_is_unpinned_and_retrained(
    page, serve, household_model, tmp_path
):
    key = "a-key-for-this-test"
    service = serve("--model", household_model, env={"KGBRAIN_API_KEY": key})
    service.http.headers["Authorization"] = f"Bearer {key}"
    service.post(f"/models/{service.get('/models')['active']}/activate")
    page.goto(service.url + "/#model")
    press(page.locator("dialog"), "Cancel")
    expect(page.locator("#models")).to_contain_text("This service needs an API key.")
    press(page.locator("#models"), "Enter a key")
    for attempt, prompt in [("wrong", "kept until"), (key, "was refused")]:
        expect(page.locator("dialog")).to_contain_text(prompt)
        page.get_by_label("Key", exact=True).fill(attempt)
        page.keyboard.press("Enter")
    expect(page.locator("#models .row")).to_contain_text([re.compile(r"MRR 0\.\d{3}.*pinned")])

    press(page, "Unpin")
    undo(page)
    assert service.get("/models")["pinned"]
    press(page, "Unpin")
    expect(page.locator("#models .row")).to_contain_text("serving")
    press(page, "Retrain now")
    expect(page.locator("#retraining")).to_contain_text("No worker has taken this run")
    service.tell(("jug", "made_of", "tin"))
    settings = {"KGBRAIN_DATA_DIR": str(tmp_path / "data"), "KGBRAIN_STEPS": "20"}
    with Kgbrain("retrain", "--watch", log=tmp_path / "worker.log", env=settings):
        outcome = re.compile("promoted|rejected")
        expect(page.locator("#retraining")).to_contain_text(outcome, timeout=4 * PATIENCE)

    own = Graph(service, "home").post("/keys", read_only=True)["key"]
    page.goto(service.url + "/#facts")
    press(page, "API key")
    page.get_by_label("Key", exact=True).fill(own)
    page.keyboard.press("Enter")
    expect(page.locator("#graph")).to_contain_text("home")
    press(page.locator(".row").first, "Deny")
    expect(page.locator("#notice")).to_contain_text("only read")


def test_a_chosen_graph_keeps_its_writes_and_follows_the_common_one(page, household):
    home = Graph(household, "home_c5")
    household.tell(("vase_c5", "made_of", "clay_c5"), source="shop")
    before, common = stored(home, head="vase_c5"), stored(household)
    page.goto(household.url + "/#ask?head=vase_c5&relation=made_of")
    page.locator("#graph").click()
    page.get_by_label("Name", exact=True).fill("flat_c5")
    page.keyboard.press("Enter")
    expect(page.locator("dialog").get_by_role("alert")).to_contain_text("flat_c5")
    press(page, "Make the graph flat_c5")
    expect(page.locator("#graph")).to_contain_text("flat_c5")
    page.locator("#graph").click()
    press(page.locator("dialog"), "home_c5")
    expect(page.locator("#graph")).to_contain_text("home_c5")
    press(page.locator("#answers .stored"), "Deny")
    expect(page.locator("#notice")).to_contain_text("Denied")
    assert (home.facts(head="vase_c5"), stored(household)) == ([], common)

    page.reload()
    press(page.locator("#answers .denied"), "Clear")
    expect(page.locator("#notice")).to_contain_text("Cleared")
    go_to(page, "Tell")
    expect(page.locator("aside .row")).to_have_count(3)
    for row in page.locator("aside .row").all()[:2]:
        press(row, "Undo")
        expect(row).to_contain_text("undone")
    assert stored(home, head="vase_c5") == before
    assert home.get("")["size"] == 0

    page.go_back()
    expect(page.locator("#answers .stored")).to_contain_text("clay_c5")
    household.tell(("vase_c5", "made_of", "jade_c5"), mode="replace")
    expect(page.locator("#answers .stored")).to_contain_text("jade_c5")
