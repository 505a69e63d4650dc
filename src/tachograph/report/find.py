"""What `tachograph find` prints."""

from tachograph.find.command import SearchReport
from tachograph.report.steps import print_changes
from tachograph.text import console, count, one_line


def show(report: SearchReport) -> None:
    print_changes(report.steps)
    lines = [*report.notes, *(f"Too noisy to tell whether it changed: {name}" for name in report.unsure)]
    text = "\n".join([*map(one_line, lines), _conclusion(report)])
    console().print(text, soft_wrap=True)


def _conclusion(report: SearchReport) -> str:
    span = f"{report.base[:8]}..{report.head[:8]}"
    if not report.compared:
        return f"No case could be compared between the ends of {span}."
    if report.steps:
        changed = len({(step.track, step.name, *step.params) for step in report.steps})
        commits = count(len({step.commit for step in report.steps}), "commit")
        return f"{changed} of {count(report.compared, 'case')} changed in {span}, at {commits}."
    if report.unsure:
        return (
            f"No change was shown in {span}, but {len(report.unsure)} of {report.compared} cases are unsure."
        )
    return f"The ends of {span} do not differ, in {count(report.compared, 'case')}."
