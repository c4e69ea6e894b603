"""The processes of a running Doorward: the hub, the supervisor and the tracker workers."""
