"""Measuring the methods, and the papers' baselines, on labelled sequences."""
