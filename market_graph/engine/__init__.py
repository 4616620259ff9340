"""An in-memory index over events that finds windows fast. Compiled by mypyc."""
