"""Tell which cases a change can affect. Whatever is not understood counts as affected.

    footprint    what a case ran and read, as the tracer recorded it at one build
    trees        the files of a build, and which of them differ from another's
    outline      a Python file as functions and module-level statements
    changes      the functions and statements that differ
    effects      what running a statement or a function can do
    bindings     the module-level names whose values may differ between two builds
    reach        the code that could get to a change, though the trace did not
    decision     whether a footprint is affected, and why

A case that runs the same code on the same values does the same work. So one build's footprint is enough,
and if the other build leaves it unaffected, it is that build's footprint too.
"""
