"""Keeps pytest-cov's `fail_under` from failing a run of only some of the tests."""

from __future__ import annotations

TYPE_CHECKING = False  # every process of a test imports this, so it does without `typing`
if TYPE_CHECKING:
    from typing import Any


def lift_coverage_floor(config: Any) -> bool:
    """A floor in the settings is meant for all tests together. One on the command line stays."""
    plugin = config.pluginmanager.get_plugin("_cov")
    controller = getattr(plugin, "cov_controller", None)
    if controller is None or any(str(word).startswith("--cov-fail-under") for word in config.invocation_params.args):
        return False
    floor, plugin.options.cov_fail_under = plugin.options.cov_fail_under, 0
    return bool(controller.cov.config.fail_under if floor is None else floor)
