"""The sample recording behind `doorward demo`."""
