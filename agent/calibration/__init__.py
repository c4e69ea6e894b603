"""Fitting an engine's calibration on doorway recordings with known answers: `python -m agent.calibration`."""
