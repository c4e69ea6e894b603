import pytest

from agent.engines import EngineSpec, load_engine


@pytest.fixture(scope="session")
def neural(weights):
    return load_engine(EngineSpec("neural", weights))


@pytest.fixture(scope="session")
def classic(weights):
    return load_engine(EngineSpec("classic", weights))


@pytest.fixture(scope="session", params=["neural", "classic"])
def engine(request):
    return request.getfixturevalue(request.param)
