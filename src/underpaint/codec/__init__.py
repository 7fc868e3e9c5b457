"""The lossy image codec that fits secret images into the capacity of any carrier."""
