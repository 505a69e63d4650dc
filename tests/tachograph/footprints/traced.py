"""Run the case in `suite/bench.py`: `traced.py INSIDE FOLDERS`. Print its values and its footprint."""

import importlib
import json
import os
import site
import sys
import types

folders = json.loads(sys.argv[2])
site.addsitedir(folders["site"])
sys.path.insert(0, folders["suite"])
sys.modules["inside"] = types.ModuleType("inside")
sys.modules["inside"].__path__ = [sys.argv[1]]

tracer = importlib.import_module("inside.tracer").Tracer(folders)
with tracer.recording():
    bench = importlib.import_module("bench")
if os.fork():
    os._exit(bool(os.wait()[1]))
with tracer.recording():
    getattr(bench, "setup", int)()
    values = [repr(bench.time_it())]
with tracer.recording(measuring=True):
    values += [repr(bench.time_it())]
footprint = tracer.report()
values += [repr(bench.time_it()) for _ in range(getattr(bench, "more_calls", 0))]
print(json.dumps([values, footprint]), flush=True)
os._exit(0)
