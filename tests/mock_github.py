"""Run the Actions' own steps, with stand-ins for GitHub's runner, caches, artifacts, Pages and `gh`."""

import glob
import json
import os
import re
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import yaml
from reports import report, same
from toy import BIN

ROOT = Path(__file__).parents[1]
FAKE_GH = r"""
if [[ $* == *--method* ]]; then
  echo "$4 $5" > "$HOME/request"
  exec cp "${7#body=@}" "$HOME/comment"
fi
case $* in
  *graphql*) cat "$HOME/viewer.json" ;;
  */pulls/7\ --jq*) jq -r "$4" "$HOME/pull.json" ;;
  */pulls\?*) cat "$HOME/pulls.json" ;;
  */runs/1/jobs\?filter=all*) cat "$HOME/jobs.json" ;;
  */workflows/2/runs\?*) cat "$HOME/runs.json" ;;
  */issues/7/comments) cat "$HOME/comments.json" ;;
  *) exit 1 ;;
esac
"""
FAKE_TACHOGRAPH = """
import json, os, pathlib, sys
home, arguments = pathlib.Path.home(), sys.argv[1:]
def option(name): return arguments[arguments.index(name) + 1]
description = pathlib.Path(option("--accept-from")).read_text()
call = {"base": arguments[1], "description": description, "token": os.environ.get("GH_TOKEN")}
(home / "call.json").write_text(json.dumps(call))
stamp = pathlib.Path(os.environ["TACHOGRAPH_ENV_DIR"], "tachograph/env/builds/build/tachograph.json")
stamp.parent.mkdir(parents=True, exist_ok=True)
stamp.touch()
report = json.loads((home / "report.json").read_text()) or sys.exit(2)
report["shard"] = [int(part) for part in option("--shard").split("/")]
report["job"] = next(a for a in arguments if a.startswith("--job=")).removeprefix("--job=")
pathlib.Path(option("--json")).write_text(json.dumps(report))
"""


def evaluate(expression, context):
    """GitHub's expressions, as far as our Actions use them. What is not set is empty."""

    def translate(token):
        word = token[0]
        operators = {"&&": " and ", "||": " or ", "!": " not ", "!=": "!=", "cancelled()": "False"}
        return word if word[0] == "'" else operators.get(word) or repr(context.get(word, ""))

    bare = expression.removeprefix("${{").removesuffix("}}")
    return eval(re.sub(r"'[^']*'|&&|\|\||!=?|[a-z][\w.-]*(\(\w*\))?", translate, bare).strip())


def expand(text, context):
    return re.sub(r"\$\{\{.*?\}\}", lambda match: str(evaluate(match[0], context)), str(text))


def is_due(step, context, has_failed):
    condition = step.get("if", "'always'")
    return (not has_failed or "cancelled()" in condition) and evaluate(condition, context)


class GitHub:
    """One repository. Without `is_real`, tachograph is a stand-in that notes how it was called."""

    def __init__(self, home):
        self.home, self.artifacts, self.temp, self.log = home, home / "artifacts", home / "temp", ""
        self.is_real, self.installs = False, 0
        self.caches = {}  # by ref and key, each an archive
        self.restored = []  # refs and keys
        self.variables = {}
        self.artifacts.mkdir()
        self.program(home / "bin/gh", f"#!/usr/bin/env bash{FAKE_GH}")

    @staticmethod
    def program(path, text):
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
        path.chmod(0o755)

    def store(self, **values):
        for name, value in values.items():
            (self.home / f"{name}.json").write_text(json.dumps(value))

    def install(self):
        """In place of install.sh, which needs PyPI."""
        self.installs += 1
        real = f'#!/bin/sh\nexec "{BIN}/$(basename "$0")" "$@"'
        self.program(self.temp / "tachograph/tools/bin/python", real)
        fake = f"#!{sys.executable} -S{FAKE_TACHOGRAPH}"
        self.program(self.temp / "tachograph/tools/bin/tachograph", real if self.is_real else fake)

    def run(self, action, cwd, inputs, context, **variables):
        """Run a composite action on a new runner. Returns the first failing status, or 0."""
        definition = yaml.safe_load((action / "action.yml").read_text())
        assert inputs.keys() <= definition["inputs"].keys()
        shutil.rmtree(self.temp, ignore_errors=True)
        self.temp.mkdir()
        variables = {
            "PATH": f"{self.home / 'bin'}:{BIN}:{os.environ['PATH']}",
            "HOME": self.home,
            "RUNNER_TEMP": self.temp,
            "RUNNER_OS": "Linux",
            "RUNNER_ARCH": "X64",
            "GITHUB_ACTION_PATH": action,
            "GITHUB_EVENT_NAME": "pull_request",
            "GITHUB_EVENT_PATH": self.home / "event.json",
            "GITHUB_JOB": "gate",
            "GITHUB_OUTPUT": self.temp / "output",
            "GITHUB_REF": "refs/pull/7/merge",
            "GITHUB_REPOSITORY": "o/r",
            "GITHUB_RUN_ATTEMPT": "1",
            "GITHUB_SERVER_URL": f"file://{self.home}",
            "GITHUB_SHA": "0" * 40,
            "GITHUB_STEP_SUMMARY": self.home / "summary",
            **self.variables,
            **variables,
        }
        known = {
            f"github.{name.lower()}": variables[f"GITHUB_{name}"] for name in ("REF", "RUN_ATTEMPT", "SHA")
        }
        context = {"github.token": "secret", "runner.temp": str(self.temp), **known, **context}
        context = {"toJSON(matrix)": "null", "toJSON(strategy)": "null", **context}
        for name, declared in definition["inputs"].items():
            context[f"inputs.{name}"] = inputs.get(name, expand(declared["default"], context))
        status = 0
        for step in (step for step in definition["runs"]["steps"] if is_due(step, context, status)):
            code, outputs = 0, {}
            if "uses" in step:
                perform = getattr(
                    self, re.sub(r"\W", "_", re.fullmatch(r"actions/(.*)@v\d+", step["uses"])[1])
                )
                given = {name: expand(text, context) for name, text in step["with"].items()}
                outputs = perform(given, context["github.ref"]) or {}
            elif "install.sh" in step["run"]:
                self.install()
            else:
                (self.temp / "output").write_text("")
                env = variables | {name: expand(text, context) for name, text in step.get("env", {}).items()}
                done = subprocess.run(
                    ["bash", "-ec", step["run"]], cwd=cwd, env=env, capture_output=True, text=True
                )
                code, self.log = done.returncode, self.log + done.stdout + done.stderr
                outputs = dict(re.findall(r"(\w+)=(.*)", (self.temp / "output").read_text()))
            status = status or code
            context.setdefault(f"steps.{step.get('id')}.outcome", "failure" if code else "success")
            context |= {f"steps.{step.get('id')}.outputs.{name}": value for name, value in outputs.items()}
        return status

    def cache_restore(self, given, ref):
        """A job sees its own ref's caches, and then the default branch's. Of several, the newest."""
        prefixes = given["key"], *given.get("restore-keys", "").split()
        stored = list(self.caches)[::-1]
        scopes = ref, "refs/heads/main"
        found = [(r, k) for s in scopes for p in prefixes for r, k in stored if r == s and k.startswith(p)][
            :1
        ]
        self.restored += found
        key = found[0][1] if found else ""
        if found:
            with tarfile.open(self.caches[found[0]]) as archive:
                archive.extractall(given["path"], filter="fully_trusted")
        hit = str(key == given["key"]).lower()
        return {"cache-hit": hit, "cache-primary-key": given["key"], "cache-matched-key": key}

    def cache_save(self, given, ref):
        path = self.caches.setdefault((ref, given["key"]), self.home / f"cache-{len(self.caches)}.tar")
        with tarfile.open(path, "x") as archive:  # an entry cannot be replaced
            archive.add(given["path"], ".")

    def upload_artifact(self, given, _):
        folder = self.artifacts / given["name"]
        if given.get("overwrite"):
            shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()  # as on GitHub, a name can be used once
        for path in glob.glob(given["path"]):
            shutil.copy(path, folder)

    def download_artifact(self, given, _):
        for folder in self.artifacts.glob(given.get("name") or given["pattern"]):
            shutil.copytree(folder, Path(given["path"], "" if "name" in given else folder.name))

    def upload_pages_artifact(self, given, _):
        shutil.copytree(given["path"], self.artifacts / given["name"])

    def deploy_pages(self, given, _):
        shutil.rmtree(self.home / "pages", ignore_errors=True)
        (self.artifacts / given["artifact_name"]).rename(self.home / "pages")
        return {"page_url": "https://o.github.io/r/"}

    def workflow(self, path, commit):
        """Run the jobs of a workflow that `init` wrote, on a commit of `home/o/r`. Returns their statuses."""
        statuses, work = {}, self.home / "work"
        context = {"github.ref_name": "main", "github.event.repository.default_branch": "main"}
        for name, job in yaml.safe_load(path.read_text())["jobs"].items():
            assert is_due(job, context, any(statuses.values()))
            shutil.rmtree(work, ignore_errors=True)
            work.mkdir()
            for step in job["steps"]:
                action, given = step["uses"].partition("@")[0], step.get("with", {})
                if action == "actions/checkout":
                    assert given["fetch-depth"] == 0
                    subprocess.run(["git", "clone", "--quiet", self.home / "o/r", work], check=True)
                    subprocess.run(["git", "reset", "--quiet", "--hard", commit], cwd=work, check=True)
                elif action != "actions/setup-python":
                    inputs = {key: json.dumps(value).strip('"') for key, value in given.items()}
                    folder = ROOT.joinpath(*action.split("/")[2:])
                    statuses[name] = self.run(folder, work, inputs, {}, GITHUB_SHA=commit, GITHUB_JOB=name)
        return statuses

    def compare(self, cwd, event, matrix=None, position=(0, 1), attempt=1, variables=(), **inputs):
        self.store(event=event)
        strategy = dict(zip(("job-index", "job-total"), position, strict=True))
        context = {"toJSON(matrix)": json.dumps(matrix), "toJSON(strategy)": json.dumps(strategy)}
        inputs = {"cache": "false", **inputs}
        return self.run(ROOT, cwd, inputs, context, **dict(variables), GITHUB_RUN_ATTEMPT=str(attempt))

    def call(self, cwd, event, **inputs):
        """What the Action gave to tachograph."""
        self.store(report=json.loads(report(same()).to_json()))
        assert self.compare(cwd, event, **inputs) == 0, self.log
        return json.loads((self.home / "call.json").read_text())

    def job(self, case, **options):
        """A job whose report has this case, or that leaves none."""
        self.store(report=case and json.loads(report(case).to_json()))
        assert self.compare(self.home, {}, base="main", **options) == (0 if case else 2), self.log

    def comment(
        self,
        jobs=(),
        conclusion="success",
        download="success",
        viewer="github-actions[bot]",
        comments=(),
        runs=("9",),
    ):
        """The request made and the comment, or None. `jobs` are (name, attempt, conclusion)."""
        fork = {"full_name": "fork/r"}
        run = {"id": 1, "workflow_id": 2, "head_sha": "h", "head_repository": fork, "run_started_at": "9"}
        self.store(
            event={"workflow_run": run | {"conclusion": conclusion, "html_url": "log"}},
            runs={"workflow_runs": [run | {"run_started_at": started} for started in runs]},
            jobs=jobs
            if jobs is None
            else {"jobs": [{"name": n, "run_attempt": a, "conclusion": c} for n, a, c in jobs]},
            viewer={"data": {"viewer": {"login": viewer}}},
            pulls=[{"number": n, "head": {"sha": sha, "repo": fork}} for n, sha in ((6, "x"), (7, "h"))],
            comments=[
                {"id": i, "user": {"login": who}, "body": text} for i, (who, text) in enumerate(comments)
            ],
        )
        context = {"steps.download.outcome": download}
        assert self.run(ROOT / ".github/actions/comment", self.home, {}, context) == 0, self.log
        if not (self.home / "request").exists():
            return None
        return (self.home / "request").read_text().strip(), (self.home / "comment").read_text()
