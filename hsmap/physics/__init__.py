"""Simulated canopies."""
