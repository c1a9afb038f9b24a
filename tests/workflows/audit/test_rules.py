import pkgutil

from suitegate.workflows.audit import rules


def test_every_module_of_rules_is_run():
    assert sorted(rules.MODULES) == sorted(module.name for module in pkgutil.iter_modules(rules.__path__))
