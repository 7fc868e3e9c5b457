"""A carrier that survives resizing and recompression: dither modulation of low whole-image DCT coefficients."""
