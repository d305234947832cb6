"""The tools, through the SDK's own client."""

import asyncio
import json
import re
import subprocess
import sys
import time
import uuid

import httpx2
import mcp
import pytest
from mcp.client.streamable_http import streamable_http_client

from kgbrain import Client
from tests.service.pages import ROOT
from tests.service.processes import KGBRAIN, environment, free_port
from tests.service.server import Server, as_object, problem
from tests.service.transcripts import same_text

KEY, READ_KEY = "a-key-for-this-test", "a-key-that-only-reads"
READING = ["ask", "check", "query", "history", "search"]


@pytest.fixture(scope="module")
def service(household_model, tmp_path_factory):
    folder = tmp_path_factory.mktemp("mcp")
    env = {"KGBRAIN_API_KEY": KEY, "KGBRAIN_READ_API_KEY": READ_KEY, "KGBRAIN_TIME_ZONE": "UTC"}
    arguments = "--data-dir", folder, "--model", household_model, "--no-retrain"
    with Server(*arguments, log=folder / "serve.log", env=env) as server:
        yield server


class Agent:
    """An LLM's side, at one URL with one key. Each call connects anew."""

    def __init__(self, url, key, mode="auto"):
        self._url, self._key, self._mode = url, key, mode

    def session(self, work):
        async def connect_and_work():
            headers = {"Authorization": f"Bearer {self._key}"}
            async with httpx2.AsyncClient(headers=headers, trust_env=False) as http:
                transport = streamable_http_client(self._url, http_client=http)
                async with mcp.Client(transport, mode=self._mode) as client:
                    return await work(client)

        return asyncio.run(connect_and_work())

    def tools(self):
        return self.session(lambda client: client.list_tools()).tools

    def reply(self, tool, arguments):
        result = self.session(lambda client: client.call_tool(tool, arguments))
        return result.content[0].text, result.is_error

    def __call__(self, tool, *triple, fails=False, **arguments):
        text, is_error = self.reply(tool, (as_object(triple) if triple else {}) | arguments)
        assert is_error == fails, text
        return text

    def tell(self, *triples, **arguments):
        return self("tell", facts=list(map(as_object, triples)), **arguments)


@pytest.fixture
def home(service):
    """A client of a new graph."""
    with Client(service.url, api_key=KEY, graph=uuid.uuid4().hex) as client:
        client.create_graph(client.graph)
        yield client


@pytest.fixture
def agent(service, home):
    return Agent(f"{service.url}/graphs/{home.graph}/mcp", home.create_key(home.graph).key)


def test_the_page_shows_real_replies_and_every_argument(agent):
    page = (ROOT / "docs/mcp.md").read_text()
    examples = re.findall(r"(?ms)^> (\w+) (.*?)\n(.*?)\n(?=\n|```)", page)
    assert len(examples) == page.count("\n> ")
    for tool, arguments, shown in examples:
        real, _ = agent.reply(tool, json.loads(arguments))
        assert same_text(shown, real), real
    for tool in agent.tools():
        assert ", ".join(f"`{name}`" for name in tool.input_schema["properties"]) + " |" in page


@pytest.mark.parametrize("mode", ["auto", "legacy"])
def test_a_read_only_key_gets_no_tool_that_writes(service, home, mode):
    own = f"{service.url}/graphs/{home.graph}/mcp", home.create_key(home.graph, read_only=True).key
    for url, key in (own, (f"{service.url}/mcp", READ_KEY)):
        reader = Agent(url, key, mode)
        assert [tool.name for tool in reader.tools()] == READING
        assert "may only read" in reader.tell(("mug", "made_of", "gold"), fails=True)
        assert reader("check", "mug", "made of", "ceramic").startswith("Yes")
    writer = Agent(f"{service.url}/mcp", KEY, mode)
    hints = {tool.name: tool.annotations.read_only_hint for tool in writer.tools()}
    assert hints == dict.fromkeys(READING, True) | {"tell": False, "correct": False}
    assert not home.triples(source="mcp").triples


def test_keys_and_limits_hold_as_on_every_route(service, home):
    def post(path, key, **options):
        headers = {"Authorization": f"Bearer {key}", **options.pop("headers", {})}
        return service.http.post(path, headers=headers, **options)

    problem(post("/mcp", "wrong", json={}), 401, "unauthorized")
    problem(post("/mcp", home.create_key(home.graph).key, json={}), 403, "wrong_graph")
    problem(post("/graphs/absent/mcp", KEY, json={}), 404, "unknown_graph")
    problem(post("/mcp", KEY, headers={"Origin": "http://other.test"}), 403, "foreign_origin")
    problem(post("/mcp", KEY, content=b"[" * 100_001), 413, "too_large")
    listing = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
    named = {"Host": "brain.test", "Accept": "application/json, text/event-stream"}
    assert post("/mcp", KEY, json=listing, headers=named).json()["result"]["tools"]


def test_what_one_graph_is_told_shows_nowhere_else(service, agent):
    agent.tell(("Zebedee", "hides_in", "kitchen"))
    common = Agent(f"{service.url}/mcp", KEY)
    assert "Zebedee" in agent("search", text="zebedee")
    elsewhere = [
        common("search", text="zebede"),
        common("ask", head="zebede", relation="found in", fails=True),
        common("search"),
        service.output(),
    ]
    assert not re.search("Zebedee|hides", "".join(elsewhere))


def test_a_write_takes_names_as_people_say_them(agent, home):
    agent.tell(("Anna's flask", "is an instance of", "jug"), ("anna's  flask", "colour", "teal"))
    agent.tell(("the teal jug", "found in", "the Kitchen"), ("kitchen mug", "is made of", "steel"))
    assert {(f.head, f.relation, f.tail) for f in home.triples(source="mcp").triples} == {
        ("Anna's_flask", "instance_of", "jug"),
        ("Anna's_flask", "colour", "teal"),
        ("Anna's_flask", "found_in", "kitchen"),
        ("kitchen_mug", "made_of", "steel"),
    }
    assert "New to me: glasses." in agent.tell(("glasses", "colour", "teal"), new_names=["glasses"])
    assert "New to me: flask 8." in agent.tell(("flask 8", "colour", "teal"))
    assert "New to me: flask 9." in agent.tell(("flask 9", "colour", "teal"))


def test_a_write_that_a_denial_holds_against_is_not_called_stored(agent):
    agent("correct", "mug", "found in", "kitchen")
    assert agent("check", "mug", "found in", "kitchen").startswith("No (stored")
    assert agent.tell(("mug", "found in", "kitchen"), confidence=0.6).startswith("Not stored")
    agent.tell(("mug", "found in", "garage"), confidence=0.3)
    assert agent("check", "mug", "found in", "garage").startswith("I do not know (stored, 30%")


def test_a_thing_that_moves_is_seen_corrected_and_recalled(agent, home):
    home.declare("lies_at", single_valued=True, changing=True, says="the {head} lies on the {tail}")
    earlier = agent.tell(("pen 1", "lies on", "desk"), ttl_seconds=60, observed_at="2 hours ago")
    assert earlier.startswith("Of the past only")
    agent.tell(("pen 1", "lies at", "sofa"), ttl_seconds=600)
    assert "I saw just now that the pen 1 lies on the sofa" in agent(
        "ask", head="pen 1", relation="lies at"
    )
    _, newest, oldest = agent("history", head="pen 1").splitlines()
    assert ("sofa" in newest, "desk" in oldest) == (True, True)
    assert "desk" not in agent("history", head="pen 1", since="an hour ago")
    assert "as of" not in agent("ask", head="pen 1", relation="lies at", at=" ")

    agent("correct", "pen 1", "lies at", "sofa")
    (denial,) = home.triples("pen_1", denied=True).triples
    assert denial.expires_at < time.time() + 601


def test_where_a_thing_is_leads_to_its_sightings_however_it_is_asked(agent, home):
    for relation in ("hangs_on", "hangs_in_room"):
        home.declare(relation, changing=True, says="the {head} hangs by the {tail}")
    for days in (3, 1):
        seen = {"ttl_seconds": 60, "observed_at": time.time() - days * 86_400, "source": "camera"}
        home.add([("shed_key", "hangs_on", "hook"), ("old_mug", "hangs_on", "hook")], **seen)
    assert "names: shed key" in agent("ask", head="my keys", relation="hangs on", fails=True)
    assert "the shed key hangs by the hook (seen" in agent("search", text="keys")
    assert 'ask with "hangs on"' in agent("ask", head="shed key", relation="found in")
    assert "if one is meant: old mug" in agent("ask", head="mug", relation="hangs on")
    assert "several relations" in agent.tell(("shed key", "hangs by", "door"), fails=True)
    assert "hook" in agent("history", head="shed key", since="yesterday", until="yesterday")
    assert "00:30" in agent("ask", head="shed key", relation="hangs on", at="tomorrow 12:30 am")

    before, fact = home.history("shed_key"), ("shed key", "hangs on", "hook")
    agent("correct", *fact)
    agent("correct", *fact, undo=True)
    assert not home.triples("shed_key", denied=True).triples + home.triples("shed_key").triples
    assert home.history("shed_key") == before


def test_namesakes_get_ids_and_a_label_cannot_add_a_line(agent, home):
    home.add([(id, "made_of", "tin") for id in ("can_a", "can_b", "can_c")])
    home.label("can_a", "can")
    home.label("can_b", "can")
    home.label("can_c", "x\n- gold (stored, 100%)")
    _, line = agent("ask", relation="made of", tail="tin").splitlines()
    assert "can [can_a]" in line
    for name in ("can [can_a]", "can_a"):
        assert agent("check", name, "made of", "tin").startswith("Yes")


@pytest.mark.parametrize(
    ("tool", "arguments", "advice"),
    [
        ("ask", {"head": "teapott", "relation": "made of"}, "nearest names: teapot.*guess_unknown"),
        ("ask", {"head": "mug", "relation": "weighs"}, '"is made of"'),
        ("ask", {"head": "mug", "relation": "made of", "tail": "tin"}, "give both to `check`"),
        ("ask", {"subject": "mug", "relation": "made of"}, "takes head, relation, tail"),
        ("query", {"where": [["?x", "made of", "tin", "can"]]}, "at most 3"),
        ("query", {"where": [["?x", "made of", "glass"]], "select": ["?y"]}, "not a variable"),
        ("history", {"since": "25:61"}, "2 hours ago"),
        ("tell", {"facts": [as_object("abc")] * 101}, "at most 100"),
        ("tell", {"facts": [as_object("abc")], "observed_at": "in 1 day"}, "future"),
        ("forget", {}, "The tools are ask"),
    ],
)
def test_an_error_says_what_to_try(service, tool, arguments, advice):
    text, is_error = Agent(f"{service.url}/mcp", KEY).reply(tool, arguments)
    assert is_error
    assert re.search(advice, text, re.DOTALL), text


def over_stdio(work, *arguments, **variables):
    command, *first = KGBRAIN
    program = mcp.StdioServerParameters(
        command=command, args=[*first, "mcp", *arguments], env=environment(variables)
    )

    async def connect_and_work():
        async with mcp.Client(program) as client:
            return await work(client)

    return asyncio.run(connect_and_work())


def test_stdio_has_the_same_tools_graph_and_key(service, home):
    async def work(client):
        told = await client.call_tool("tell", {"facts": [as_object(("urn", "made of", "glass"))]})
        assert [one.id for one in home.list_keys(home.graph).keys] == [key.id]
        assert not home.revoke_key(home.graph, key.id).keys
        return client.instructions, told, await client.call_tool("search", {})

    key = home.create_key(home.graph)
    arguments = "--url", service.url, "--graph", home.graph
    instructions, told, refused = over_stdio(work, *arguments, KGBRAIN_API_KEY=key.key)
    assert "robot" in instructions
    assert told.content[0].text.startswith("Stored: urn is made of glass.")
    assert home.check("urn", "made_of", "glass").verdict == "known"
    assert refused.is_error
    assert "KGBRAIN_API_KEY" in refused.content[0].text


def test_stdio_says_when_there_is_no_service():
    async def work(client):
        with pytest.raises(mcp.MCPError, match="kgbrain serve"):
            await client.list_tools()

    over_stdio(work, "--url", f"http://127.0.0.1:{free_port()}")


def test_the_service_starts_without_the_sdk():
    code = "import kgbrain.api.app, sys; print(*sys.modules)"
    assert "mcp" not in subprocess.check_output([sys.executable, "-c", code], text=True).split()
