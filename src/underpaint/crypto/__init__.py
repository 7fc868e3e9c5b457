"""Keys and encryption. This package handles bytes only."""
