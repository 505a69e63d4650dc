"""Measure the commits that have no result yet, on this machine."""

import os

from tachograph import machine, orphans
from tachograph.history.campaign import Campaign
from tachograph.history.jobs import Workshop


def measure(campaign: Campaign) -> None:
    """Each commit is saved in turn. The caller holds the project's lock."""
    with orphans.watched(campaign.project.work_folder) as variables:
        os.environ.update(variables)
        try:
            workshop = Workshop(campaign.project, campaign.options)
            survey = workshop.survey(campaign.discovery_commits)
            # A given name is not registered: asv would take a file's only entry for every later run.
            name = campaign.options.machine
            entry = machine.describe(name) if name else machine.register()
            campaign.add_machine(entry, survey)
            while ticket := campaign.take(entry["machine"]):
                campaign.finish(ticket, workshop.perform(ticket.job))
        finally:
            for name in variables:
                del os.environ[name]
