"""Fitting and validation."""
