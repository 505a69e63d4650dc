import socket
import sys
from pathlib import Path

from tachograph.engine.processes import WorkerHandle


def test_a_passed_socket_stays_open_until_the_worker_has_it(tmp_path, monkeypatch):
    root = WorkerHandle.start(Path(sys.executable), {}, tmp_path)
    pair, receive, was_open = socket.socketpair(), root.receive, []
    monkeypatch.setattr(socket, "socketpair", lambda: pair)
    root.receive = lambda timeout: (receive(timeout), was_open.append(pair[1].fileno() >= 0))[0]
    root.fork().close()
    root.close()
    assert (was_open[0], pair[1].fileno()) == (True, -1)
