"""The Python side of a worker. It converts and calls; timing and checking are the library's."""
