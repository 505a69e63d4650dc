"""Name this job and its artifact, and record that a report is due, for summarize.py to read."""

import json
import os
import re
import tempfile
import uuid
from pathlib import Path


def job_name(job_id: str, matrix: dict[str, object], shard: str) -> str:
    """What a job's shards have in common: its id, and its matrix without the entry that chooses the shard."""
    values = {key: value if isinstance(value, str) else json.dumps(value) for key, value in matrix.items()}
    index, _, count = shard.partition("/")
    candidates = [key for key, value in values.items() if value == shard or (value == index and count != "1")]
    if candidates:
        del values[max(candidates, key=lambda key: (values[key] == shard, "shard" in key.lower(), key))]
    return f"{job_id} ({', '.join(values.values())})" if values else job_id


def main() -> None:
    env = os.environ
    matrix, strategy = json.loads(env["MATRIX"]) or {}, json.loads(env["STRATEGY"]) or {}
    job = " ".join((env["JOB"] or job_name(env["GITHUB_JOB"], matrix, env["SHARD"])).split())
    record = {
        "title": job if env["SHARD"] == "1/1" else f"{job}, shard {env['SHARD']}",
        # The same in each attempt at this job.
        "identity": json.dumps(
            [env["GITHUB_JOB"], matrix, job, env["SHARD"], env["RUNNER_OS"], env["RUNNER_ARCH"]]
        ),
        "attempt": int(env["GITHUB_RUN_ATTEMPT"]),
        "job_id": env["GITHUB_JOB"],
        "matrix_index": strategy.get("job-index", 0),
        "matrix_size": strategy.get("job-total", 1),
    }
    # The random part keeps apart even what looks alike from here, such as two calls of a reusable workflow.
    words = re.findall(r"[A-Za-z0-9.]+", f"{record['title'][:100]} attempt {record['attempt']}")
    artifact = "-".join(["tachograph", *words, uuid.uuid4().hex[:8]])
    folder = tempfile.mkdtemp(prefix="tachograph-", dir=env["RUNNER_TEMP"])
    Path(folder, f"{artifact}.job").write_text(json.dumps(record))
    with open(env["GITHUB_OUTPUT"], "a", encoding="utf-8") as outputs:
        outputs.write(f"job={job}\nartifact={artifact}\nfolder={folder}\n")


if __name__ == "__main__":
    main()
