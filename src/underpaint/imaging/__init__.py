"""Image decoding, color management, encoding and metrics. Nothing here knows about secrets."""
