"""Trained models: where they are stored and how they run."""
