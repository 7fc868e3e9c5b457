"""The documented functions. Each validates its arguments and hands the work to the pipeline."""
