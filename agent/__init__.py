"""Recognition, the daemon and the command line."""
