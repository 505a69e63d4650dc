"""Track the speed and memory of Python code over git history, on top of airspeed velocity."""
