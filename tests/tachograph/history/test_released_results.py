"""Results as release 6d23517 stored them open whole."""

import json
from pathlib import Path

import numpy as np

from tachograph.history.reading.folder import read_history
from tachograph.history.store import Environment, Series, number, results_in

FOLDER = Path(__file__).parent / "released"
DOCUMENTS = [json.loads(path.read_text()) for path in sorted(FOLDER.glob("*/????????-*.json"))]


def test_a_run_reads_every_stored_value():
    environment = Environment(DOCUMENTS[0]["env_name"], "3.11", {}, {})
    series = Series(FOLDER, {"machine": "epyc-zen3-2c"}, environment, int)
    for document in DOCUMENTS:
        for name, row in document["results"].items():
            read = results_in(series.rows[document["commit_hash"]][name]).values()
            assert list(map(number, read)) == list(map(number, row[0]))
    assert len(series.rows) == 4


def test_the_site_reads_every_stored_value():
    rows = (row[0] for document in DOCUMENTS for row in document["results"].values())
    stored = [value for row in rows for value in row if number(value) is not None]
    (track,) = read_history(FOLDER).tracks
    assert np.array_equal(
        np.sort(np.float32(stored)), np.sort(np.float32(track.values[np.isfinite(track.values)]))
    )
