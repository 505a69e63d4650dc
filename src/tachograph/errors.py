class TachographError(Exception):
    """The job could not be done. The message says why, and what to do next."""
