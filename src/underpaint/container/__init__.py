"""The encrypted container: headers, body and records. This package handles bytes only."""
