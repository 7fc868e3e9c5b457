"""Exact embedding in 8-bit samples with the syndrome-trellis code."""
