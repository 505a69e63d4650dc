"""Read the gate's JSON reports, and join them."""

from collections.abc import Sequence
from pathlib import Path

from tachograph.errors import TachographError
from tachograph.files import read_text
from tachograph.gate.report import VERSION, Report


def read(path: Path) -> Report:
    """Check every field: the file may come from a pull request's own code."""
    from pydantic import ConfigDict, TypeAdapter, ValidationError

    adapter = TypeAdapter(Report | None, config=ConfigDict(allow_inf_nan=False))
    try:
        report = adapter.validate_json(read_text(path))
    except ValidationError as error:
        first = error.errors()[0]
        where = "".join(f"{part}: " for part in first["loc"])
        raise TachographError(
            f"{path} is not from `tachograph continuous --json`: {where}{first['msg']}"
        ) from None
    if report is None or report.version != VERSION:
        raise TachographError(f"{path} is not a version {VERSION} report: upgrade tachograph")
    return report


def merge(reports: Sequence[Report], errors: Sequence[str] = ()) -> Report:
    """Join the shards of one comparison. A missing shard is an error in the result."""
    first, count = reports[0], reports[0].shard[1]
    if any((r.base, r.head, r.shard[1]) != (first.base, first.head, count) for r in reports):
        raise TachographError(
            "the reports are not shards of one comparison: their commits or shard counts differ"
        )
    given = {report.shard[0] for report in reports}
    if len(given) < len(reports):
        raise TachographError("a shard is given twice")
    errors = list(dict.fromkeys([*errors, *(error for report in reports for error in report.errors)]))
    if len(given) < count:
        missing = next(i for i in range(1, count + 1) if i not in given)
        errors.append(f"{count - len(given)} of {count} shards are missing, starting with {missing}/{count}")
    unused = [name for name in first.unused_accepts if all(name in r.unused_accepts for r in reports)]
    return Report(first.base, first.head, [case for r in reports for case in r.cases], errors, unused)
