"""Do a run's jobs on this machine."""

import os

from tachograph import machine, orphans
from tachograph.engine.engine import check_system
from tachograph.history.scheduler import Scheduler
from tachograph.history.workshop import open_workshop


def measure(scheduler: Scheduler) -> None:
    """Each comparison is saved in turn. The caller holds the project's lock."""
    check_system()
    with orphans.watched(scheduler.project.work_folder) as variables:
        os.environ.update(variables)
        try:
            with open_workshop(scheduler.project, scheduler.options) as workshop:
                survey = workshop.survey(scheduler.discovery_commits)
                # A given name is not registered: asv would take a file's only entry for every later run.
                name = scheduler.options.machine
                entry = machine.describe(name) if name else machine.register()
                scheduler.add_machine(entry, survey)
                while ticket := scheduler.take(entry["machine"]):
                    scheduler.finish(ticket, workshop.perform(ticket.job))
        finally:
            for name in variables:
                del os.environ[name]
