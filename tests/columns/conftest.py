from tests.outputs.conftest import command, harvest  # noqa: F401
