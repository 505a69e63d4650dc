"""Packet classification on generated rules, with headers drawn from inside them."""

import functools
import tempfile
from pathlib import Path

import numpy as np

from . import header_files
from .common import THREADS, Suite, need, need_gpu, start_numba

start_numba()

RULES = [100, 1000, 10_000]
WARM_UP_RULES = 2000  # enough to run every stage of a build
LAUNCHES = ["simple", "async", "persistent"]


def load(rules, headers, **kind):
    """The Classifier class, and generated rules and headers."""
    generate = need("hotpaths.classifier", "generate", *kind)
    return need("hotpaths.classifier", "Classifier"), *generate(rules, headers, 0, **kind)


class Classify(Suite):
    version = "1"
    param_names = ["rules", "headers", "method"]
    params = [RULES, [100_000, 1_000_000], ["auto", "linear"]]

    def work_done(self, rules, headers, method):
        return {"packets": headers}

    def setup(self, rules, headers, method):
        classifier, made, self.headers = load(rules, headers)
        self.classifier = classifier(made, method=method, threads=THREADS)

    def time_classify(self, rules, headers, method):
        self.classifier.classify(self.headers)


class ClassifyFull(Classify):
    profile = "full"
    params = [[1000, 100_000], [10_000_000], ["auto", "linear"]]


class AccessList(Suite):
    """Prefix rules."""

    version = "1"
    param_names = ["rules"]
    params = [[1000, 10_000]]
    headers = 1_000_000

    def work_done(self, rules):
        return {"packets": self.headers}

    def setup(self, rules):
        classifier, made, self.made_headers = load(rules, self.headers, kind="prefix")
        self.classifier = classifier(made, threads=THREADS)

    def time_classify(self, rules):
        self.classifier.classify(self.made_headers)


class AccessListFull(AccessList):
    profile = "full"
    params = [[100_000]]


class Nested(Suite):
    """Each rule encloses the one before. Headers lie on a diagonal through them all."""

    version = "1"
    rules = headers = 100_000

    def work_done(self):
        return {"packets": self.headers}

    def setup(self):
        classifier, make_rules, make_headers = (
            need("hotpaths.classifier", name) for name in ("Classifier", "make_rules", "make_headers")
        )
        top, reach = np.array([2**32 - 1, 2**32 - 1, 65535, 65535, 255]), np.arange(self.rules)[:, None]
        low, high = np.maximum(top // 2 - reach, 0), np.minimum(top // 2 + reach, top)
        self.classifier = classifier(make_rules(low, high), threads=THREADS)
        self.made_headers = make_headers(*np.random.RandomState(0).permutation(high).T)

    def time_classify(self):
        self.classifier.classify(self.made_headers)


class Read(Suite):
    """From a file in the page cache to headers. The CSV has dotted addresses and named protocols."""

    version = "1"
    param_names = ["kind"]
    params = [header_files.KINDS]
    headers = 200_000

    def work_done(self, kind):
        return {"packets": self.headers}

    def setup(self, kind):
        self.read = need("hotpaths.classifier", "read_headers")
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "headers")
        self.path.write_bytes(header_files.contents(kind, *load(1000, self.headers)[2].columns()))
        self.read(self.path)  # compiles

    def teardown(self, kind):
        self.folder.cleanup()

    def time_read(self, kind):
        self.read(self.path)


class Memory:
    """Building and classifying, with the answers."""

    version = "1"
    param_names = ["method"]
    params = [["auto", "linear"]]

    def work_done(self, method):
        return {"packets": 1_000_000}

    def setup(self, method):
        self.classifier, self.rules, self.headers = load(10_000, 1_000_000)
        self.classifier(load(WARM_UP_RULES, 0)[1], method=method).classify(self.headers[:10])

    def peakmem_classify(self, method):
        self.classifier(self.rules, method=method, threads=THREADS).classify(self.headers)


class Gpu(Suite):
    """From host memory, at each technique's default batch size."""

    version = "1"
    param_names = ["rules", "launch"]
    params = [RULES, LAUNCHES]
    headers = 10_000_000
    options = {}

    def work_done(self, rules, launch):
        return {"packets": self.headers}

    def setup(self, rules, launch):
        need_gpu()
        need("hotpaths.classifier", "Classifier", "launch")
        classifier, made, self.made_headers = load(rules, self.headers)
        self.build = functools.partial(classifier, made, device="cuda", launch=launch, **self.options)
        self.classifier = self.build()

    def time_classify(self, rules, launch):
        with self.classifier:  # the clock waits for the device, so the resident kernel must end
            self.classifier.classify(self.made_headers)

    def peakmem_classify(self, rules, launch):
        with self.build() as classifier:
            classifier.classify(self.made_headers)


class GpuOneByOneFull(Gpu):
    """The source system's comparison: one packet at a time, over the linear search."""

    profile = "full"
    headers = 100_000
    options = {"method": "linear", "batch": 1}


class OnDevice(Suite):
    version = "1"
    param_names = ["rules", "method"]
    params = [RULES, ["auto", "linear"]]

    def work_done(self, rules, method):
        return {"packets": 10_000_000}

    def setup(self, rules, method):
        need_gpu()
        need("hotpaths.classifier", "Classifier", "launch")
        classifier, made, headers = load(rules, 10_000_000)
        self.classifier, self.headers = classifier(made, device="cuda", method=method), headers.to_device()

    def time_classify(self, rules, method):
        self.classifier.classify(self.headers)


class Build(Suite):
    """From rules to the first answers. The index is built inside the measured call."""

    version = "2"
    param_names = ["rules"]
    params = [RULES]

    def work_done(self, rules):
        return {"rules": rules}

    def setup(self, rules):
        self.classifier, self.rules, self.headers = load(rules, 1000)
        _, few, _ = load(WARM_UP_RULES, 0)
        self.classifier(few, threads=THREADS).classify(self.headers)

    def time_build(self, rules):
        self.classifier(self.rules, threads=THREADS).classify(self.headers)

    peakmem_build = time_build


class BuildFull(Build):
    profile = "full"
    params = [[100_000]]


class Accuracy:
    """Answers that differ from a direct comparison of every header with every rule."""

    version = "1"
    unit = "headers"

    def setup(self):
        self.classifier, self.rules, self.headers = load(1000, 5000)

    def track_wrong_answers(self):
        fields = np.column_stack(self.headers.columns())[:, None]
        expected = ((self.rules.low <= fields) & (fields <= self.rules.high)).all(axis=2).argmax(axis=1)
        return int((self.classifier(self.rules).classify(self.headers) != expected).sum())
