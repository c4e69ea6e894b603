"""The command line. Modules here import what is heavy only inside the command that needs it."""
