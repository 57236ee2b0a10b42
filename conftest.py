"""In this checkout, the conformance suite runs on the newest release unless told otherwise."""

pytest_plugins = ["pytester"]


def pytest_configure(config):
    if not config.option.callproof_runtime and not config.getini("callproof_runtime"):
        config.option.callproof_runtime = ["2026.2"]
