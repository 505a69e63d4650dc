import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from hotpaths.classifier import Classifier, generate


def hotpaths(*arguments, cwd=None, before=""):
    command = [sys.executable, "-c", f"{before}\nfrom hotpaths.cli import main; main()", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True)


def test_generate_then_classify(tmp_path):
    assert hotpaths("generate", "r", "h", "--rules=30", "--headers=200", cwd=tmp_path).returncode == 0
    rules, headers = generate(30, 200)
    lines = hotpaths("classify", "r", "h", cwd=tmp_path).stdout.splitlines()
    assert list(map(int, lines)) == Classifier(rules).classify(headers).tolist()

    again = hotpaths("generate", "r", "h", cwd=tmp_path)
    assert (again.returncode, again.stderr) == (2, "hotpaths: r exists: add --force to overwrite it\n")


def test_live_input_is_answered_row_by_row(tmp_path):
    (tmp_path / "r").write_text("@10.0.0.0/8 0.0.0.0/0 0 : 65535 80 : 80 6/255\n")
    command = [sys.executable, "-c", "from hotpaths.cli import main; main()", "classify", tmp_path / "r", "-"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process, ThreadPoolExecutor() as pool:
        try:
            print("ip.src,ip.dst,tcp.srcport,tcp.dstport,ip.proto", file=process.stdin, flush=True)
            for row, answer in {
                "10.0.0.1,1.1.1.1,9,80,6": "0",
                "10.0.0.1,1.1.1.1,,,17": "?",
                ",,,,": "-1",
            }.items():
                print(row, file=process.stdin, flush=True)
                assert pool.submit(process.stdout.readline).result(timeout=300) == f"{answer}\n"
        finally:
            process.stdin.close()
        assert process.wait() == 2
        assert "line 3: the row lacks the ports of protocol 17" in process.stderr.read()


def test_train_prints_each_epoch():
    lines = hotpaths("train", "--epochs=2", "--samples=1").stdout.splitlines()
    assert [line.split()[1] for line in lines] == ["1/2", "2/2"]


def test_train_learns_a_file_and_resumes(tmp_path):
    y = np.repeat([0, 1], 8)  # sorted by class, so it has to be shuffled
    x = np.random.default_rng(0).integers(0, 50, (16, 12, 10), np.uint8)
    x[y == 1, :6] += 200
    np.savez(tmp_path / "d.npz", x_train=x, y_train=y, x_test=x, y_test=y)

    def figures(*options):
        done = hotpaths(
            "train", "d.npz", "--batch-size=8", "--warmup=5", "--clip-norm=5", *options, cwd=tmp_path
        )
        return [line.split()[4:-2] for line in done.stdout.splitlines()]

    unbroken = figures("--epochs=4")
    assert float(unbroken[-1][0]) < 0.1
    assert figures("--epochs=2", "--checkpoint=c.pt") + figures("--epochs=4", "--checkpoint=c.pt") == unbroken


def test_a_missing_extra_is_named():
    done = hotpaths("train", before="import sys; sys.modules['torch'] = None")
    assert done.returncode == 2
    assert "'torch' extra" in done.stderr


def test_values_hits_unused_rules_and_errors(tmp_path):
    (tmp_path / "r").write_text("".join(f"{n} {n} 0 f 0 f 0 f 0 f {n}a\n" for n in (1, 2, 3)))
    (tmp_path / "h").write_text("".join(f"{n} 0 0 0 0 0\n" for n in (3, 9, 1, 3)))

    def lines(*options):
        return hotpaths("classify", "r", "h", *options, cwd=tmp_path).stdout.replace("\t", " ").splitlines()

    assert lines("--values") == ["2 58", "-1 -", "0 26", "2 58"]
    assert lines("--hits") == ["0 1", "1 0", "2 2", "-1 1"]
    assert lines("--unused") == ["1"]
    done = hotpaths("classify", "h", "h", cwd=tmp_path)
    assert (done.returncode, done.stderr.partition(": expected")[0]) == (2, "hotpaths: h, line 1")
