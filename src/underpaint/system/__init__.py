"""Operating-system services: files, threads, progress and compilation."""
