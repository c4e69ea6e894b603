"""From the faces of one visit to a calibrated verdict."""
