"""Measurements on saved files: the tables of both papers, and steganalysis."""
