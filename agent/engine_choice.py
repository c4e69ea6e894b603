"""Which engine an installation runs."""

from contextlib import suppress

from agent.engines import EngineSpec, choose_engine
from agent.folder import DataFolder
from agent.settings import Settings
from store.database import Database, Unavailable


def choose(settings: Settings, folder: DataFolder, database: Database) -> tuple[EngineSpec, str]:
    """Also returns a note on why, and on how to get the other."""
    weights = settings.weights(folder)
    has_run_neural = bool(database.recall("has_run_neural"))
    name, note = choose_engine(settings.engine, weights, has_run_neural)
    if name == "neural" and not has_run_neural:
        with suppress(Unavailable):  # a full disk must not stop recognition; the next start notes it
            database.remember("has_run_neural", 1)
    return EngineSpec(name, weights, settings.trained, settings.provider), note
