"""What stands between a socket and the routes, with its waits made short."""

import socket
import threading
import time

import httpx
import pytest
import uvicorn
from fastapi import Request, Response

from kgbrain.api import middleware, protocol
from kgbrain.api.app import create_app
from kgbrain.engine import Engine
from kgbrain.settings import ServeSettings
from kgbrain.store import open_store
from tests.service.processes import free_port, wait_until


async def echo(scope, receive, send):
    await Response(await Request(scope, receive).body())(scope, receive, send)


@pytest.fixture(scope="module")
def port(tmp_path_factory):
    settings = ServeSettings(port=free_port())
    with open_store(tmp_path_factory.mktemp("data"), None) as store:
        app = create_app(Engine(store, settings), settings)
        app.mount("/mounted", echo)

        @app.middleware("http")
        async def mark(request, go_on):
            response = await go_on(request)
            response.headers["marked"] = "yes"
            return response

        config = uvicorn.Config(
            app, port=settings.port, http=protocol.BoundedHeadProtocol, log_config=None
        )
        server = uvicorn.Server(config)
        thread = threading.Thread(target=server.run)
        thread.start()
        wait_until(lambda: server.started)
        yield settings.port
        server.should_exit = True
        thread.join()


def test_a_mounted_app_gets_its_body_and_a_question_passes_other_middleware(port):
    with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http:
        assert http.post("/mounted/", content=b"hello").content == b"hello"
        assert (
            http.post("/complete", json={"head": "a", "relation": "r"}).headers["marked"] == "yes"
        )


@pytest.mark.parametrize(
    "sent", [b"", b"POST /comp", b"GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\nGET /"]
)
def test_a_silent_connection_is_closed(port, monkeypatch, sent):
    monkeypatch.setattr(protocol, "HEAD_SECONDS", 0.1)
    with socket.create_connection(("127.0.0.1", port), timeout=20) as caller:
        caller.sendall(sent)
        assert caller.makefile("rb").read().count(b"HTTP/1.1") == sent.count(b"healthz")


def test_a_body_that_trickles_is_dropped(port, monkeypatch):
    monkeypatch.setattr(middleware, "BODY_SECONDS", 0.3)
    with socket.create_connection(("127.0.0.1", port), timeout=20) as caller:
        caller.sendall(b"POST /complete HTTP/1.1\r\nHost: localhost\r\nContent-Length: 8\r\n\r\n")
        for _ in range(8):
            caller.sendall(b" ")
            time.sleep(0.1)
        assert caller.recv(100).startswith(b"HTTP/1.1 408")
