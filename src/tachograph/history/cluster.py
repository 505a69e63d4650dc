"""Measure on a Dask cluster.

Dask carries the jobs and tells which workers are alive. Each job is pinned to a worker here, because the next
commit depends on the results so far, and on which machines are idle.
"""

import collections
import contextlib
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from asv.console import log

from tachograph.errors import TachographError
from tachograph.history import bundle, remote
from tachograph.history.jobs import Outcome, Survey
from tachograph.history.scheduler import Scheduler, Ticket

try:
    import distributed
except ModuleNotFoundError:
    raise TachographError("--scheduler needs the 'dask' extra (in a clone: pip install '.[dask]')") from None

ATTEMPTS = 3  # a commit may itself be what kills its workers
_POOL = "cluster"  # the machine name under which results are stored
_POLL = 0.1  # seconds


@dataclass
class _Worker:
    node: remote.Node | None = None
    bundle: Any = None  # a future
    future: Any = None  # an introduction, a survey or a job
    ticket: Ticket | None = None
    error: str = ""  # why it gets no more work

    @property
    def machine(self) -> str | None:
        return self.node.machine["machine"] if self.node else None


def measure_on_cluster(scheduler: Scheduler, address: str, patience: float) -> None:
    """Each commit is saved as it comes back. The caller holds the project's lock."""
    try:
        if not address.strip():
            raise ValueError("the address is empty")
        client = distributed.Client(address, timeout=min(patience, 30), set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise TachographError(f"cannot reach a Dask scheduler at {address!r}: {error}") from None
    with client:
        try:
            _Dispatcher(scheduler, client).run(patience)
        except OSError, distributed.client.ClosedClientError:
            if client.status == "running":
                raise
            raise TachographError(f"lost the scheduler at {address}. What was finished is stored.") from None


class _Dispatcher:
    def __init__(self, scheduler: Scheduler, client: Any) -> None:
        self._scheduler, self._client = scheduler, client
        self._bundle, self._release = (
            bundle.pack(scheduler.project, [branch[-1] for branch in scheduler.branches]),
            remote.release(),
        )
        self._workers: dict[str, _Worker] = {}  # by address
        self._is_finished = False  # as an idle worker last found
        self._losses: collections.Counter[tuple[str | None, ...]] = collections.Counter()

    def run(self, patience: float) -> None:
        last_busy = time.monotonic()
        while True:
            self._refresh()
            self._is_finished = False
            for address, worker in self._workers.items():
                if worker.future is None and not worker.error:
                    self._assign(address, worker)
            workers = self._workers.values()
            if any(worker.future is not None and worker.node for worker in workers):
                last_busy = time.monotonic()
            elif self._is_finished:
                return
            elif workers and all(worker.error for worker in workers):
                raise TachographError(f"no worker can measure: {next(iter(workers)).error}")
            elif time.monotonic() > last_busy + patience:
                raise TachographError(
                    f"no worker for {patience:g} s. What was finished is stored; --wait allows longer."
                )
            time.sleep(_POLL)

    def _refresh(self) -> None:
        if self._client.status != "running":
            raise ConnectionError
        alive = self._client.nthreads()
        for address in alive:
            self._workers.setdefault(address, _Worker())
        for address, worker in list(self._workers.items()):
            if worker.future is not None and (worker.future.done() or address not in alive):
                self._collect(address, worker)
            if address not in alive:
                del self._workers[address]

    def _assign(self, address: str, worker: _Worker) -> None:
        scheduler, pinned = self._scheduler, {"workers": [address], "pure": False}
        if worker.node is None:
            prefix = scheduler.options.machine or _POOL
            worker.future = self._client.submit(remote.introduce, prefix, **pinned)
            return
        busy = [other.node for other in self._workers.values() if other.node and other.future is not None]
        machine = worker.node.machine["machine"]
        if any(node.host == worker.node.host for node in busy):
            return
        if machine in scheduler.backlogs:
            worker.ticket = scheduler.take(machine)
            if worker.ticket is None:
                # A name whose machines have gone does not hold up one that has the whole range.
                self._is_finished = scheduler.is_out_of_time() or not scheduler.left(machine)
                return
        elif scheduler.is_out_of_time() or any(node.machine["machine"] == machine for node in busy):
            return
        request = worker.ticket.job if worker.ticket else scheduler.discovery_commits
        try:
            if worker.bundle is None or worker.bundle.status != "finished":
                (worker.bundle,) = self._client.scatter([self._bundle], [address], hash=False, timeout=2)
        except KeyError, OSError, TimeoutError:  # it has just left
            self._lose(address, worker)
            return
        arguments = (worker.bundle, scheduler.project.conf.project, scheduler.options, request)
        worker.future = self._client.submit(remote.serve, *arguments, **pinned)

    def _collect(self, address: str, worker: _Worker) -> None:
        future, worker.future, reply = worker.future, None, None
        if future.status == "error" and not isinstance(future.exception(), distributed.KilledWorker):
            reply = remote.Reply(TachographError(repr(future.exception())), "")
        elif future.status == "finished":
            # The worker may die before its result is fetched.
            with contextlib.suppress(TimeoutError, distributed.CancelledError, distributed.KilledWorker):
                reply = future.result(timeout=30)
        future.cancel()
        if isinstance(reply, remote.Node):
            worker.node = self._named(reply)
            if reply.release != self._release:
                self._dismiss(address, worker, "it has another version of tachograph")
            return
        answer, output = reply or (None, "")
        if isinstance(answer, Survey) and worker.node:
            self._scheduler.add_machine(worker.node.machine, answer)
        elif isinstance(answer, Outcome) and worker.ticket:
            log.info(f"{worker.ticket.job.commit[:8]} came back from {address}")
            if answer.unbuilt:
                log.warning(output)
            self._scheduler.finish(worker.ticket, answer)
            worker.ticket = None
        else:
            if answer is not None:
                self._dismiss(address, worker, str(answer), output)
            self._lose(address, worker)

    def _named(self, node: remote.Node) -> remote.Node:
        """All workers feed one series, unless the results already hold one for this kind of hardware."""
        if Path(self._scheduler.project.conf.results_dir, node.machine["machine"]).is_dir():
            return node
        return node._replace(machine={**node.machine, "machine": self._scheduler.options.machine or _POOL})

    def _dismiss(self, address: str, worker: _Worker, cause: str, output: str = "") -> None:
        worker.error = f"on {address}, {cause}"
        log.warning(f"{output}\nLeaving out a worker: {worker.error}".strip())

    def _lose(self, address: str, worker: _Worker) -> None:
        ticket, worker.ticket = worker.ticket, None
        if worker.node is None:
            return
        what = ticket.job.commit[:8] if ticket else "the discovery of benchmarks"
        key = (worker.machine, what, ticket.job.environment if ticket else None)
        self._losses[key] += not worker.error
        failure = f"{what} lost its worker {ATTEMPTS} times" if self._losses[key] >= ATTEMPTS else ""
        if ticket and failure:
            self._scheduler.give_up(ticket, failure)
        elif ticket:
            log.warning(f"Lost {what} on {address}: it will be measured again")
            ticket.backlog.give_back(ticket.job)
        elif failure:
            raise TachographError(failure)
