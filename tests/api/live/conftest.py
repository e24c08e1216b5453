import socket
import threading
from contextlib import ExitStack

import pytest
import uvicorn

from app.api.application import create_app
from tests.serving import KEY, RemoteClient, bearer, eventually


@pytest.fixture
def serve(make_settings):
    """Starts a real server in a thread, with any settings; all of a test's share one database."""

    def start(**settings):
        listener = running.enter_context(socket.create_server(("127.0.0.1", 0)))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        app = create_app(make_settings(**settings))
        server = uvicorn.Server(uvicorn.Config(app, log_config=None))
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        running.callback(thread.join)
        running.callback(setattr, server, "should_exit", True)
        eventually(lambda: server.started or not thread.is_alive())
        return running.enter_context(RemoteClient(base_url=url, headers=bearer(KEY), timeout=60))

    with ExitStack() as running:
        yield start


@pytest.fixture
def service(serve):
    service = serve()
    service.enrol("linda", "linda-1", group="customers")
    return service


@pytest.fixture
def lenient_service(serve):
    """For telephones, so that a test does not hang on the model's accuracy."""
    service = serve(false_accept_rate=0.2)
    service.enrol("linda", "linda-1", group="customers")
    return service
