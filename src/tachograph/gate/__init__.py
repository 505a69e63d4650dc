"""The pull-request gate: compare two commits in pairs of processes."""
