"""`underpaint ui`: a local web UI over the Python API."""
