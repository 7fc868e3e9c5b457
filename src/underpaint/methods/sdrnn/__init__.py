"""SDRNN: embed whole images in a cover as analog signals, each under its own key."""
