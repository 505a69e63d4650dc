import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import nnls
from stored import tachograph, write_results

from tachograph.errors import TachographError
from tachograph.scaling.report import fit_all
from tachograph.scaling.sources import read_timings
from tachograph.scaling.tables import Choices
from tachograph.stats.laws import fit_laws

# Every file holds 2 ns × n² + 5 µs, in microseconds.
POINTS = {n: 0.002 * n**2 + 5 for n in (10, 30, 100, 300, 1000)}


def lines(template):
    return "".join(template.format(n=n, t=t, s=t / 1e6) + "\n" for n, t in POINTS.items())


def starpu(version):
    further = "# coefficients\n0\n" * (version == 45)
    head = f"# version\n{version}\n1\n1\n1\n2\n1\n1\n5\n0 0 0 0 nan nan 0 0 0\nnan nan nan\n{further}"
    return head + lines("8cfc3ba0\t{n}\t0\t{t}\t1\t1\t1\t10")


GOOGLE = [{"name": f"BM<a>/{n}/4/real_time", "real_time": t, "time_unit": "us"} for n, t in POINTS.items()]
GOOGLE += [
    {"name": "BM<a>/10/4/real_time_stddev", "real_time": 1e9},
    {"name": "BM<a>_BigO", "aggregate_name": "BigO"},
]
FILES = {
    "csv": "name,size,seconds\n" + lines("f,{n},{s}"),
    "bare": lines("{n} {s}"),
    "european": "Timings, May\n\nSIZE;Time (µs);stddev\n" + lines("{n};{t:.3f};1").replace(".", ",") + ";;\n",
    "grouped": "n;time (ns)\n10;5.200,0\n30;6.800\n100;25.000\n1.000;2.005.000\n",
    "pandas": ",n,mean_us,ops_per_s\n" + lines('{n},{n},"{t}",{s}'),
    "msec": "n,time_msec\n" + "".join(f"{n},{t / 1e3}\n" for n, t in POINTS.items()),
    "minutes": "n,Time (min)\n" + "".join(f"{n},{t / 6e7}\n" for n, t in POINTS.items()),
    "camel": "inputSize,elapsedMicros\n" + lines("{n},{t}"),
    "units row": "n,time\n,[us]\n" + lines("{n},{t}"),
    "slash": "n,time/us\n" + lines("{n},{t}"),
    "unit column": "size,iterations,real_time,cpu_time,time_unit\n" + lines("{n},1,{t},1,us"),
    "unit in cells": "n,time\n" + lines("{n},{t} µs"),
    "memory": "size,mean_rss_mb,seconds\n" + lines("{n},{t},{s}"),
    "clock": "start time,n,seconds\n" + lines("17{n},{n},{s}"),
    "statistics": "n,run,mean_s,median_s,max_s\n" + lines("{n},1,1,{s},9") + lines("{n},2,2,{s},9"),
    "starpu44": starpu(44),
    "starpu45": starpu(45),
    "google": json.dumps({"context": {}, "benchmarks": GOOGLE}),
    "pytest": json.dumps(
        {
            "machine_info": {},
            "benchmarks": [
                {"fullname": f"t[{n}]", "params": {"n": n}, "stats": {"median": t / 1e6}}
                for n, t in POINTS.items()
            ],
        }
    ),
    "jmh": json.dumps(
        [
            {
                "benchmark": "f",
                "mode": "thrpt",
                "params": {"n": str(n)},
                "primaryMetric": {"score": 1e3 / t, "scoreUnit": "ops/ms"},
            }
            for n, t in POINTS.items()
        ]
    ),
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_every_format_gives_the_planted_law_in_seconds(tmp_path, name, newline):
    (tmp_path / "file").write_text(FILES[name], encoding="utf-8-sig", newline=newline)
    (row,) = fit_all(read_timings(tmp_path / "file"), None, False, [])
    assert (row["a"], row["b"], row["c"]) == pytest.approx((2e-9, 2, 5e-6), rel=1e-6, abs=0)


def fitted(path, text, **choices):
    path.write_text(text)
    return fit_all(read_timings(path, Choices(**choices)), choices.get("size"), False, [1e6])


@pytest.mark.parametrize(
    "setting", ["max_iter", "iterations", "time_limit", "min_samples", "dtype", "mem_mb"]
)
def test_a_setting_parts_two_series_whatever_its_name(tmp_path, setting):
    rows = fitted(tmp_path / "f", f"{setting},size,seconds\n" + lines("1,{n},{n}") + lines("100,{n},{n}00"))
    assert {row["name"]: row["a"] for row in rows} == {
        f"f(n=size, {setting}=1)": pytest.approx(1),
        f"f(n=size, {setting}=100)": pytest.approx(100),
    }


def test_rows_in_no_series_are_mentioned(tmp_path, capsys):
    (row,) = fitted(tmp_path / "f", "name,n,us\n" + lines("f,{n},{t}") + "Total,1440,2227\n")
    assert (row["name"], capsys.readouterr().err) == (
        "f",
        "Left out times in no series of three sizes, of: Total\n",
    )


def test_options_settle_what_a_file_leaves_open(tmp_path, capsys):
    text = "n,nnz,read,write\n" + lines("{n},{n}0,{n},{t}")
    (row,) = fitted(tmp_path / "f", text, time="write", unit="us", size="nnz")
    assert (row["a"], row["b"]) == pytest.approx((2e-11, 2), abs=0, rel=1e-6)
    assert "do not tell series apart: n, read" in capsys.readouterr().err


@given(st.floats(-10, -6), st.floats(0, 100), st.integers(0, 99))
def test_n_log_n_is_scipys_fit_and_is_not_offered_for_powers(log_a, overhead, seed):
    n, noise = 4.0 ** np.arange(2, 12), np.random.default_rng(seed).normal(1, 0.005, 10)
    times = 10**log_a * (np.array([n * np.log2(n), n, n**1.5]) + overhead) * noise
    laws = fit_laws(n, times)
    assert np.isnan(laws.log_a).tolist() == [False, True, True]
    terms, found = np.c_[n * np.log2(n), np.ones(10)], (laws.log_a[0], laws.log_c[0])
    law = terms @ found  # at the least squares of log y, the linearised problem has the same solution
    expected, _ = nnls(terms / law[:, None], 1 + np.log(times[0] / law))
    assert found == pytest.approx(expected, rel=1e-5, abs=1e-16)


def test_predictions_follow_n_log_n_where_it_fits_better(tmp_path):
    (row,) = fitted(tmp_path / "f", "n,ns\n" + "".join(f"{2**k},{3 * k * 2**k}\n" for k in range(4, 12)))
    assert row["predictions"][0]["seconds"] == pytest.approx(3e-3 * np.log2(1e6))


def test_a_point_that_could_group_thousands_is_refused(tmp_path):
    (tmp_path / "file").write_text("n;ms\n10;1\n100;9\n1.000;95\n")
    with pytest.raises(TachographError, match=r"line 4: 1\.000 could be"):
        read_timings(tmp_path / "file")


def test_an_asv_folder_through_the_command(tmp_path):
    newest = [seconds for t in POINTS.values() for seconds in (t / 1e6, 1e-3)]
    grid = {"params": [list(map(str, POINTS)), ["'square'", "'flat'"]], "param_names": ["size", "kind"]}
    write_results(tmp_path, {"b": {"values": [[1] * 10, newest], **grid}})

    done = tachograph("scaling", tmp_path, "--predict=500", "--predict=1e4", "--json", tmp_path / "out")

    square, flat = json.loads((tmp_path / "out").read_text(), parse_constant=pytest.fail)["series"]
    assert (square["name"], square["b_low"], square["b_high"]) == (
        "b(n=size, kind='square')",
        *[pytest.approx(2)] * 2,
    )
    assert [(p["seconds"], p["extrapolated"]) for p in square["predictions"]] == [
        (pytest.approx(505e-6), False),
        (pytest.approx(0.200005), True),
    ]
    assert (flat["b"], flat["b_low"], flat["c"]) == (0, None, pytest.approx(1e-3))
    assert "200 ms (extrapolated)" in done.stdout


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("size,seconds\n1,2\n2,fast\n", "line 3: the time 'fast'"),
        ("size,seconds\n1,2\n2,-1\n", "line 3: the time '-1'"),
        ("size,seconds\n1,2\nbig,1\n", "line 3: the size 'big'"),
        ("size,seconds\n1,2\n2,1,5\n", "line 3: found 3 fields"),
        ('size,seconds\n1,"1,234"\n', "line 2: 1,234 could be"),
        ("n,time (jiffies)\n1,2\n", "line 1: 'jiffies' .* give --unit"),
        ("n,time_min\n1,2\n", "line 1: no column is plainly the time"),
        ("n,start time\n1,2\n", "line 1: no column is plainly the time"),
        ("n,read_ms,write_ms\n1,2,3\n", "each of 'read_ms', 'write_ms' could be the time"),
        ("n,bytes,seconds\n1,8,1\n2,16,2\n3,24,3\n", "each of 'n', 'bytes' could be the size"),
        ("n,time,unit\n1,2,ms\n2,3,MB\n", "line 3: 'mb' is not a unit of time"),
        ("n,time_ms,unit\n1,2,us\n", "line 2: its unit differs"),
        ("n,time\n1,2 ms\n2,3\n", "line 3: this time has no unit"),
        ("", "line 1: expected columns"),
        (starpu(45)[:-20], "stops before"),
        (starpu(45).replace("8cfc3ba0\t30", "8cfc3ba0\tx"), "line 15: found 'x'"),
        (starpu(42), "version 42"),
        ('{"benchmarks": [{"name": "a/1"}]}', "benchmark 1"),
        ('{"benchmarks": [', "line 1"),
    ],
    ids=range(19),
)
def test_bad_input_names_the_place_and_the_cause(tmp_path, text, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(TachographError, match=f"file.*{message}"):
        read_timings(tmp_path / "file")
