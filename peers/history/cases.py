"""The planted project's suite. Each function of `toy.work` makes its input, and returns the call to time."""

from toy import work


class Cases:
    params = [name for name in vars(work) if getattr(vars(work)[name], "__module__", "") == work.__name__]

    def setup(self, name):
        self.call = getattr(work, name)()

    def time_work(self, name):
        self.call()
