"""Channel and syndrome codes. This package knows no image."""
