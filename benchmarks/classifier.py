"""Packet classification on generated rules, with headers drawn from inside them."""

import numpy as np

from .common import THREADS, Suite, need

RULES = [100, 1000, 10_000]


def load(rules, headers):
    """The Classifier class, and generated rules and headers."""
    return need("hotpaths.classifier", "Classifier"), *need("hotpaths.classifier", "generate")(
        rules, headers, 0
    )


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


class Build(Suite):
    """From rules to the first answers. The index is built inside the measured call."""

    version = "1"
    param_names = ["rules"]
    params = [RULES]

    def work_done(self, rules):
        return {"rules": rules}

    def setup(self, rules):
        self.classifier, self.rules, self.headers = load(rules, 1000)
        _, few, _ = load(10, 0)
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
