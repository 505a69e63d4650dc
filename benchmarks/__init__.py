"""asv suites for `hotpaths`. docs/benchmarks.md has the rules."""
