"""MPI between two ranks on this machine.

Starting the ranks takes far longer than a message does, so each case tracks the median that they measure.
"""

from .common import need


class TwoRanks:
    version = "1"
    unit = "seconds"
    gate_threshold = 20  # the cores that the ranks land on move these figures

    def setup(self):
        self.measure = need("hotpaths.comms", "measure")
        if not need("hotpaths.comms", "available")():
            raise NotImplementedError("MPI is not installed")

    def track_latency(self):
        """An exchange of 8 bytes."""
        return self.measure(2, parts=["latency"])["latency"][0]["median_us"] / 1e6

    def track_bandwidth(self):
        """An exchange of 4.5 MiB, one face of a lattice of side 16."""
        return self.measure(2, parts=["bandwidth"], sides=[16])["bandwidth"][0]["median_us"] / 1e6

    def track_pingpong(self):
        """8 bytes, one way."""
        return self.measure(2, parts=["pingpong"])["pingpong"]["median_us"] / 1e6
