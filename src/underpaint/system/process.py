"""Whether underpaint may change process-wide state."""

is_exclusive = False  # set by the command, before other imports, if no program but underpaint runs in the process
