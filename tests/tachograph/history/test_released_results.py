"""The results that release 6d23517 stored open whole."""

import json
from pathlib import Path

from tachograph.history.store import Environment, Series, number, results_in

ROOT = Path(__file__).parents[3]


def test_every_stored_value_is_read():
    folder = ROOT / "results"
    files = sorted(folder.glob("epyc-zen3-2c/????????-*.json"))
    documents = [json.loads(path.read_text()) for path in files]
    environment = Environment(documents[0]["env_name"], "3.11", {}, {})
    series = Series(folder, {"machine": "epyc-zen3-2c"}, environment, int)
    for document in documents:
        for name, row in document["results"].items():
            assert list(map(number, results_in(series.rows[document["commit_hash"]][name]).values())) == [
                number(value) for value in row[0]
            ]
    assert len(series.rows) >= 25
