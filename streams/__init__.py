"""Video sources, the wire format and the subscriber client."""
