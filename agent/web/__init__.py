"""The dashboard and the HTTP API. Only `access` and `site` may be imported by the daemon: the rest loads FastAPI."""
