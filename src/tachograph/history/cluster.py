"""Measure on a Dask cluster.

Dask carries the jobs and tells which workers are alive. Each job is pinned to a worker here, because the next
commit depends on the results so far, and on which machines are idle.
"""

import collections
import contextlib
import time
from dataclasses import dataclass
from typing import Any

from asv.console import log

from tachograph.errors import TachographError
from tachograph.history import parcel, remote
from tachograph.history.campaign import Campaign, Ticket
from tachograph.history.jobs import Outcome, Survey

try:
    import distributed
except ModuleNotFoundError:
    raise TachographError("--scheduler needs the 'dask' extra (in a clone: pip install '.[dask]')") from None

ATTEMPTS = 3  # a commit may itself be what kills its workers
_POLL = 0.1  # seconds


@dataclass
class _Worker:
    node: remote.Node | None = None
    parcel: Any = None  # a future
    future: Any = None  # an introduction, a survey or a job
    ticket: Ticket | None = None
    error: str = ""  # why it gets no more work

    @property
    def machine(self) -> str | None:
        return self.node.machine["machine"] if self.node else None


def measure_on_cluster(campaign: Campaign, address: str, patience: float) -> None:
    """Each commit is saved as it comes back. The caller holds the project's lock."""
    try:
        if not address.strip():
            raise ValueError("the address is empty")
        client = distributed.Client(address, timeout=min(patience, 30), set_as_default=False)
    except (OSError, TypeError, ValueError) as error:
        raise TachographError(f"cannot reach a Dask scheduler at {address!r}: {error}") from None
    with client:
        try:
            _Dispatcher(campaign, client).run(patience)
        except (OSError, distributed.client.ClosedClientError):
            if client.status == "running":
                raise
            raise TachographError(f"lost the scheduler at {address}. What was finished is stored.") from None


class _Dispatcher:
    def __init__(self, campaign: Campaign, client: Any) -> None:
        self._campaign, self._client = campaign, client
        self._parcel, self._release = parcel.pack(campaign.project, campaign.commits), remote.release()
        self._workers: dict[str, _Worker] = {}  # by address
        self._losses: collections.Counter[tuple[str | None, ...]] = collections.Counter()

    def run(self, patience: float) -> None:
        campaign, last_busy = self._campaign, time.monotonic()
        while True:
            self._refresh()
            for address, worker in self._workers.items():
                if worker.future is None and not worker.error:
                    self._assign(address, worker)
            workers = self._workers.values()
            if any(worker.future is not None and worker.node for worker in workers):
                last_busy = time.monotonic()
            elif campaign.is_out_of_time() or not all(map(campaign.left, campaign.backlogs)):
                return  # a kind of machine that has gone does not hold up one that has the whole range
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
        campaign, pinned = self._campaign, {"workers": [address], "pure": False}
        if worker.node is None:
            prefix = campaign.options.machine or "cluster"
            worker.future = self._client.submit(remote.introduce, prefix, **pinned)
            return
        busy = [other.node for other in self._workers.values() if other.node and other.future is not None]
        machine = worker.node.machine["machine"]
        if any(node.host == worker.node.host for node in busy):
            return
        if machine in campaign.backlogs:
            worker.ticket = campaign.take(machine)
            if worker.ticket is None:
                return
        elif campaign.is_out_of_time() or any(node.machine == worker.node.machine for node in busy):
            return
        request = worker.ticket.job if worker.ticket else campaign.discovery_commits
        try:
            if worker.parcel is None or worker.parcel.status != "finished":
                (worker.parcel,) = self._client.scatter([self._parcel], [address], hash=False, timeout=2)
        except (KeyError, OSError, TimeoutError):  # it has just left
            self._lose(address, worker)
            return
        arguments = (worker.parcel, campaign.project.conf.project, campaign.options, request)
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
            worker.node = reply
            if reply.release != self._release:
                self._dismiss(address, worker, "it has another version of tachograph")
            return
        answer, output = reply or (None, "")
        if isinstance(answer, Survey) and worker.node:
            self._campaign.add_machine(worker.node.machine, answer)
        elif isinstance(answer, Outcome) and worker.ticket:
            log.info(f"{worker.ticket.job.commit[:8]} came back from {address}")
            if answer.failures:
                log.warning(output)
            self._campaign.finish(worker.ticket, answer)
            worker.ticket = None
        else:
            if answer is not None:
                self._dismiss(address, worker, str(answer), output)
            self._lose(address, worker)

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
            ticket.backlog.give_up(ticket.job)
            self._campaign.failures.append(failure)
        elif ticket:
            log.warning(f"Lost {what} on {address}: it will be measured again")
            ticket.backlog.give_back(ticket.job)
        elif failure:
            raise TachographError(failure)
