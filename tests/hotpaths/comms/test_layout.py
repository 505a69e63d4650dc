"""The parts of `hotpaths.comms` that need no MPI."""

import itertools
import math
import statistics

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hotpaths.comms import grid, local, rank, sampling
from hotpaths.comms.messages import Buffers
from hotpaths.comms.plan import Plan

GRIDS = st.tuples(*[st.integers(1, 4)] * 4)


@pytest.mark.parametrize(
    ("shape", "nodes", "expected"),
    [
        ((1, 1, 2, 2), "aaaa", {2: "yes", 3: "yes"}),
        ((1, 1, 2, 2), "aabb", {2: "no", 3: "yes"}),
        ((1, 1, 2, 2), "abab", {2: "yes", 3: "no"}),
        ((1, 1, 2, 2), "abcd", {2: "no", 3: "no"}),
        ((1, 1, 2, 2), "aaab", {2: "partial", 3: "partial"}),
        ((1, 1, 1, 4), "aabb", {3: "partial"}),
        ((2, 1, 4, 2), "aaaabbbbccccdddd", {0: "no", 2: "partial", 3: "yes"}),
    ],
)
def test_shm_on_several_nodes(shape, nodes, expected):
    found = {direction: grid.shm(shape, nodes, direction) for direction in grid.directions(shape)}
    assert found == expected | {axis + 4: word for axis, word in expected.items()}


@given(GRIDS, st.integers(1, 16), st.sampled_from(["block", "cyclic", "shuffled"]), st.integers(0, 99))
def test_shm_agrees_with_comparing_every_pair(shape, per_node, placement, seed):
    ranks = np.arange(math.prod(shape))
    nodes = ranks % per_node if placement == "cyclic" else ranks // per_node
    if placement == "shuffled":
        np.random.default_rng(seed).shuffle(nodes)
    for direction in grid.directions(shape):
        slices = np.moveaxis(nodes.reshape(shape), direction % 4, 0)
        same = np.array([a == b for a, b in itertools.combinations(slices, 2)])
        expected = "yes" if same.all() else "partial" if same.any() else "no"
        assert grid.shm(shape, nodes.tolist(), direction) == expected


@given(GRIDS, st.integers(0, 7))
def test_neighbours_agree_with_rolling_an_array(shape, direction):
    ranks, step = np.arange(math.prod(shape)).reshape(shape), 1 if direction < 4 else -1
    to, source = (np.roll(ranks, shift, direction % 4).ravel() for shift in (-step, step))
    assert [grid.neighbours(shape, each, direction) for each in range(ranks.size)] == [
        *zip(to, source, strict=True)
    ]


def test_the_chosen_grid_holds_every_rank_evenly():
    assert all(math.prod(grid.choose(ranks)) == ranks for ranks in range(1, 600))
    chosen = [grid.spell(grid.choose(ranks)) for ranks in (2, 4, 7, 12, 16, 256)]
    assert chosen == ["1.1.1.2", "1.1.2.2", "1.1.1.7", "1.2.2.3", "2.2.2.2", "4.4.4.4"]


@pytest.mark.parametrize(
    "arguments",
    [{"grid": (1, 2)}, {"grid": (1, 0, 1, 2)}, {"parts": ["x"]}, {"sides": [124]}, {"seconds": math.nan}],
)
def test_a_bad_plan_is_refused(arguments):
    with pytest.raises(ValueError, match="got"):
        Plan(**arguments)


def test_the_slowest_rank_is_reported():
    micros = {0: [1, 1, 9], 1: [4, 5, 9], 2: [2, 2, 12]}
    row = sampling.slowest({rank: sampling.summarise(np.array(row) / 1e6) for rank, row in micros.items()})
    deviation = statistics.stdev(micros[1])
    expected = {"slowest_rank": 1, "samples": 3, "mean_us": 6, "min_us": 4, "median_us": 5, "max_us": 9}
    assert row == pytest.approx(expected | {"std_us": deviation, "sem_us": deviation / 3**0.5})


@pytest.mark.parametrize(("each", "warm_ups", "samples"), [(2**-20, 50, 200), (2**-6, 8, 56), (4, 1, 5)])
def test_slow_rows_get_fewer_samples(each, warm_ups, samples):
    counts = []
    assert sampling.warm_up(lambda count: counts.append(count) or each, seconds=1) == samples
    assert sum(counts[1:]) == warm_ups


@pytest.mark.parametrize("size", [8, 600_000])
def test_only_the_right_bytes_pass(size):
    buffers = Buffers(size)
    buffers.fill(size, rank=1, row=2)
    buffers.received[:] = buffers.sent
    buffers.check(size, sender=1, row=2)
    for sender, row in ((0, 2), (1, 1)):
        with pytest.raises(RuntimeError):
            buffers.check(size, sender, row)
    buffers.received[-1] ^= 1
    with pytest.raises(RuntimeError):
        buffers.check(size, sender=1, row=2)


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ("", None),
        ("SLURM_PROCID=0 SLURM_NTASKS=8", None),  # a batch script
        ("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 PMI_RANK=0 PMI_SIZE=1", None),  # srun --pty
        ("SLURM_PROCID=3 SLURM_STEP_NUM_TASKS=8", (3, 8)),
        ("SLURM_PROCID=0 SLURM_STEP_NUM_TASKS=1 PMI_RANK=3 PMI_SIZE=4", (3, 4)),  # mpiexec within Slurm
        ("OMPI_COMM_WORLD_RANK=1 OMPI_COMM_WORLD_SIZE=2 PMIX_RANK=1", (1, 2)),
        ("PMIX_RANK=5", (5, None)),
    ],
)
def test_launchers_are_recognised(variables, expected):
    assert rank.launched(dict(pair.split("=") for pair in variables.split())) == expected


@pytest.mark.parametrize(
    ("ranks", "exceeds", "yields"), [(2, False, False), (3, True, False), (4, True, True)]
)
def test_open_mpis_slots_are_the_physical_cores_that_we_may_use(
    tmp_path, monkeypatch, ranks, exceeds, yields
):
    for cpu in range(8):
        (tmp_path / f"cpu{cpu}/topology").mkdir(parents=True)
        (tmp_path / f"cpu{cpu}/topology/thread_siblings_list").write_text(f"{cpu % 4},{cpu % 4 + 4}\n")
    monkeypatch.setattr(local, "_CPUS", tmp_path)
    monkeypatch.setattr(local, "find_tool", lambda _: "/open-mpi/mpiexec")
    monkeypatch.setattr("os.sched_getaffinity", lambda _: {0, 1, 4}, raising=False)
    variables = local.launcher(ranks)[1]
    for name in ("OMPI_MCA_rmaps_base_oversubscribe", "PRTE_MCA_rmaps_default_mapping_policy"):
        assert (name in variables) == exceeds
    assert ("OMPI_MCA_mpi_yield_when_idle" in variables) == yields
