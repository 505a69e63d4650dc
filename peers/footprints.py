"""On a project's real commits, give the full comparison to every case that its footprint calls unaffected.

Run it beside the project's asv.conf.json. A case that then reads `better` or `worse` is printed.
"""

import argparse
import collections
import re

from tachograph.asv_compat import environments
from tachograph.asv_compat.project import open_project
from tachograph.builds.builder import Builder
from tachograph.engine.cases import Thresholds, cases_of, select
from tachograph.engine.engine import open_engine
from tachograph.engine.visits import Settings
from tachograph.gate import suites
from tachograph.gate.findings import VerdictRule
from tachograph.gate.selection import select_affected
from tachograph.model import HEAD


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("-b", "--bench", type=re.compile, default="")
    parser.add_argument("-E", "--environment", action="append", default=[])
    parser.add_argument("--commits", type=int, default=50)
    parser.add_argument("--effort", type=float, default=1.0)
    options = parser.parse_args()
    totals = collections.Counter()
    with open_project(None) as project, project.lock(), open_engine(Settings.of(project.conf)) as engine:
        builder = Builder(project, environments.select(project.conf, options.environment, ())[0])
        commits = project.git("rev-list", "--first-parent", f"--max-count={options.commits}", "HEAD").split()
        for commit in reversed(commits):
            pair = suites.choose(project, *builder.ensure_pair(project.commit(f"{commit}^"), commit)).common
            found = engine.discover(*pair, [options.bench]).benchmarks[HEAD]
            cases = select(
                [case for b in found for case in cases_of(b, Thresholds())], [options.bench], False
            )
            unaffected = select_affected(engine, pair, cases).unaffected
            rule = VerdictRule(len(cases), options.effort)
            comparison = engine.compare(
                *pair, [case for case in cases if case.id in unaffected], rule.is_done
            )
            totals["affected"] += len(cases) - len(unaffected)
            for measurement in comparison.measurements:
                finding = rule.finding(measurement)
                totals[finding.verdict] += 1
                if finding.verdict not in ("same", "unsure"):
                    print(f"  {measurement.case.label}: {finding.verdict}, {finding.ratio}")
            print(commit[:8], dict(totals), flush=True)


if __name__ == "__main__":
    main()
