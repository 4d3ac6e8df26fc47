"""Every public name has a NumPy-style docstring that names its parameters, and an example."""

import dataclasses
import doctest
import importlib
import inspect
import re
from pathlib import Path

import pytest

import dprime as dp

PACKAGE = Path(dp.__file__).parent


def public(module, prefix=""):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            if value is not dp.errors:
                yield from public(value, f"{name}.")
        elif callable(value):
            yield prefix + name, value


def methods(name, value):
    for key, method in inspect.getmembers(value, inspect.isroutine):
        is_public = callable(method) and not key.startswith("_")
        if is_public and getattr(method, "__module__", "").startswith("dprime"):
            yield f"{name}.{key}", method


def listed(value, heading):
    """The names under a heading, each with a type and a description."""
    section = re.search(rf"(?ms)^{heading}\n-+\n(.*?)(\n\n|\Z)", inspect.getdoc(value) or "")
    entries = re.findall(r"(?m)^(\S.*?) : .+\n {4}\S", section[1] if section else "")
    return [name.lstrip("*") for entry in entries for name in entry.split(", ")]


def parameters(value):
    return [name for name in inspect.signature(value).parameters if name != "self"]


NAMES = dict(public(dp))
CLASSES = {name: value for name, value in NAMES.items() if inspect.isclass(value)}
METHODS = dict(pair for name, value in CLASSES.items() for pair in methods(name, value))
#: Users get these from a function or derive from them, and do not call them.
NOT_CALLED = {
    name
    for name, value in CLASSES.items()
    if listed(value, "Attributes") and not listed(value, "Parameters")
} | {"TemplateObserver", "display.Display"}
CALLED = {name: value for name, value in NAMES.items() if name not in NOT_CALLED}


def test_each_parameter_is_documented():
    assert len(CALLED) > 100
    wrong = {
        name: (listed(value, "Parameters"), parameters(value))
        for name, value in (CALLED | METHODS).items()
        if not inspect.getdoc(value)
        or sorted(listed(value, "Parameters")) != sorted(parameters(value))
    }
    assert wrong == {}


def test_each_field_that_a_result_shows_is_documented():
    def shown(value):
        if dataclasses.is_dataclass(value):
            return {field.name for field in dataclasses.fields(value) if field.repr}
        return set(getattr(value, "_fields", ()))

    missing = {
        name: shown(NAMES[name]) - set(listed(NAMES[name], "Attributes")) for name in NOT_CALLED
    }
    assert {name: fields for name, fields in missing.items() if fields} == {}


def test_what_is_called_has_an_example_and_says_what_it_returns():
    assert [name for name, value in CALLED.items() if ">>>" not in value.__doc__] == []
    functions = {name: value for name, value in CALLED.items() if name not in CLASSES}
    assert [name for name, value in functions.items() if "Returns\n" not in value.__doc__] == []


def test_signatures_are_short_enough_to_read_in_help():
    long = {
        f"{name}: {parameter}"
        for name, value in (CALLED | METHODS).items()
        for parameter in inspect.signature(value).parameters.values()
        if len(str(parameter)) > 125 or "numpy." in str(parameter.annotation)
    }
    assert long == set()


@pytest.mark.statistics
def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    sources = [path for path in PACKAGE.rglob("*.py") if ">>>" in path.read_text("utf-8")]
    names = [".".join(path.relative_to(PACKAGE.parent).with_suffix("").parts) for path in sources]
    results = [doctest.testmod(importlib.import_module(name)) for name in names]
    assert sum(each.attempted for each in results) > 200
    assert sum(each.failed for each in results) == 0
