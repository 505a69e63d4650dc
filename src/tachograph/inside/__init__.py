"""Code that runs inside a benchmark environment.

It comes from the tachograph that drives the run, never from the commit being measured, so `launch.py` loads
this folder by path under a name of its own. It may import only the standard library, asv_runner and its own
modules (relatively), and must run on Python 3.8. `pytest_driver` also imports the environment's pytest.
"""
