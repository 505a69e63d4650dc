import json

import pytest
from reports import report, same, worse
from typer.testing import CliRunner

from tachograph.cli import app
from tachograph.errors import TachographError
from tachograph.gate.merging import merge, read
from tachograph.gate.report import Report


def test_merging_needs_every_shard_once():
    first, second = report(same(), shard=(1, 2)), report(worse("suite.time_b"), shard=(2, 2))
    assert (merge([first, second]).exit_status, merge([first]).exit_status) == (1, 2)
    with pytest.raises(TachographError, match="twice"):
        merge([first, first])
    with pytest.raises(TachographError, match="not shards of one"):
        merge([first, Report("c", "d", [], shard=(2, 2))])


def test_merging_tells_jobs_apart_and_counts_the_shards_of_each():
    halves = report(same(), job="linux", shard=(1, 2)), report(same(), job="mac", shard=(2, 2))
    assert merge(halves).errors == [
        "linux: 1 of 2 shards are missing, starting with 2/2",
        "mac: 1 of 2 shards are missing, starting with 1/2",
    ]
    merged = merge([report(same(), job="linux"), Report("c", "d", [worse()], job="mac")])
    assert [case.environment for case in merged.cases] == [
        "linux: bbbbbbbb against aaaaaaaa",
        "mac: d against c",
    ]
    assert (merged.exit_status, merged.errors) == (1, [])


def test_jobs_without_names_are_merged_by_counting_shards():
    shards = [report(same(f"time_{job}{i}"), shard=(i, 2)) for job in "ab" for i in (1, 2)]
    assert merge(shards).exit_status == 0
    assert merge(shards[:3]).errors == ["1 of 4 shards are missing, starting with 2/2"]


def test_merge_opens_a_report_with_no_job_and_takes_an_error(tmp_path):
    path, fields = tmp_path / "report.json", json.loads(report(same()).to_json())
    del fields["job"]
    path.write_text(json.dumps(fields))
    assert CliRunner().invoke(app, ["merge", str(path)]).exit_code == 0
    result = CliRunner().invoke(app, ["merge", str(path), "--error=a job was lost"])
    assert (result.exit_code, "a job was lost" in result.output) == (2, True)
    path.write_text(json.dumps(fields | {"shard": [3, 2]}))
    with pytest.raises(TachographError, match="shard"):
        read(path)
