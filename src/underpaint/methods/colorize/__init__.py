"""steg-Cinn: colorize a gray image so that its chroma encodes the message."""
