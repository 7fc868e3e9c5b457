"""Predict the chroma of a gray image. No hidden bit depends on these floats."""
