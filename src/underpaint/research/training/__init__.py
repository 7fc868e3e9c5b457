"""One training loop, and one objective and data pipeline per model."""
