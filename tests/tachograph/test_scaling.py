import json

import pytest
from stored import tachograph, write_results

from tachograph.errors import TachographError
from tachograph.scaling.report import fit_all
from tachograph.scaling.sources import read_timings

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
        ("", "line 1: expected columns"),
        (starpu(45)[:-20], "stops before"),
        (starpu(45).replace("8cfc3ba0\t30", "8cfc3ba0\tx"), "line 15: found 'x'"),
        (starpu(42), "version 42"),
        ('{"benchmarks": [{"name": "a/1"}]}', "benchmark 1"),
        ('{"benchmarks": [', "line 1"),
    ],
    ids=range(11),
)
def test_bad_input_names_the_place_and_the_cause(tmp_path, text, message):
    (tmp_path / "file").write_text(text)
    with pytest.raises(TachographError, match=f"file.*{message}"):
        read_timings(tmp_path / "file")
