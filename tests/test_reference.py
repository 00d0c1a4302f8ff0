"""The reference has every public name, its docstrings agree with the signatures, and their examples run."""

import ast
import doctest
import inspect
import pkgutil
import re
from contextlib import suppress
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
STUBS = {"mbmo": "mbmo/__init__.pyi", "mbmo_solvers": "solvers/mbmo_solvers/__init__.pyi"}


def entries():
    """Each path in the reference, and whether users call it. They do not call a class that they only get back."""
    for page in sorted(ROOT.glob("docs/reference/*.md")):
        for path, options in re.findall(r"^::: (\S+)\n((?: .*\n)*)", page.read_text(), re.MULTILINE):
            yield path, "merge_init_into_class: false" not in options
            for members in re.findall(r"members: \[(.*?)\]", options, re.DOTALL):
                yield from ((f"{path}.{member.strip()}", True) for member in members.split(","))


ENTRIES = dict(entries())


def resolved(path):
    try:
        return pkgutil.resolve_name(path)
    except (ImportError, AttributeError):
        if "torch" in path.lower():
            pytest.importorskip("torch")
        if framework := re.fullmatch(r"mbmo\.frameworks\.(\w+)Callback", path):
            pytest.importorskip(framework[1].lower())
        raise


def docstring(path):
    """Its own: `inspect.getdoc` would fall back on that of a base class."""
    return inspect.cleandoc(resolved(path).__doc__ or "")


def documented_parameters(path):
    """The type line and the description of each name in the Parameters section."""
    _, *parts = re.split(r"^(\w[\w ]*)\n-{3,}\n", docstring(path) + "\n", flags=re.MULTILINE)
    section = dict(zip(parts[::2], parts[1::2], strict=True)).get("Parameters", "")
    parameters = {}
    for line, description in re.findall(r"^(\S.*)\n((?: .*\n)*)", section, re.MULTILINE):
        names, _, kind = line.partition(" : ")
        parameters |= {name.lstrip("*"): (kind, description.strip()) for name in names.split(", ")}
    return parameters


def signature_parameters(path):
    target = resolved(path)
    if not callable(target) or (inspect.isclass(target) and issubclass(target, Exception)):
        return {}
    parameters = inspect.signature(target).parameters
    return {name: parameter for name, parameter in parameters.items() if name != "self"}


@pytest.mark.parametrize("package", STUBS)
def test_every_public_name_is_in_the_reference(package):
    """By the stub, since `__all__` leaves out the names that need an extra."""
    imports = [node for node in ast.parse((ROOT / STUBS[package]).read_text()).body if hasattr(node, "names")]
    public = {alias.name for node in imports for alias in node.names}
    assert public >= set(resolved(package).__all__)
    assert {f"{package}.{name}" for name in public} - ENTRIES.keys() == set()


@pytest.mark.parametrize("path", ENTRIES)
def test_every_entry_has_a_docstring(path):
    text = docstring(path)
    assert text and not text.startswith(path.rpartition(".")[2] + "(")  # as a dataclass makes one up


@pytest.mark.parametrize("path", [path for path, is_called in ENTRIES.items() if is_called])
def test_the_documented_parameters_are_those_of_the_signature(path):
    documented, actual = documented_parameters(path), signature_parameters(path)
    assert sorted(documented) == sorted(actual)
    for name, (kind, description) in documented.items():
        assert description, name
        if source := re.fullmatch(r"As for `([\w.]+)`\.", description):
            other = f"{path.partition('.')[0]}.{source[1]}"
            assert other not in ENTRIES or name in documented_parameters(other), name
        if default := re.search(r"default=(.+)", kind):
            with suppress(ValueError, SyntaxError):  # it is no literal
                assert ast.literal_eval(default[1]) == actual[name].default, name


@pytest.mark.parametrize("path", [path for path in ENTRIES if path.count(".") == 1 and ENTRIES[path]])
def test_no_public_name_hides_its_options(path):
    assert all(each.kind != each.VAR_KEYWORD for each in signature_parameters(path).values())


def test_tune_has_the_options_of_study_and_run_with_their_defaults():
    tune, study, run = (
        {name: each.default for name, each in signature_parameters(f"mbmo.{function}").items()}
        for function in ("tune", "Study", "run")
    )
    del run["study"], study["strategy"]
    assert tune == study | run


def test_from_optuna_has_the_options_of_study_with_their_defaults():
    imported, study = map(signature_parameters, ["mbmo.from_optuna", "mbmo.Study"])
    for name in study.keys() - {"space", "objectives", "strategy"}:
        assert imported[name].default == study[name].default


def has_examples(path):
    with suppress(ImportError, AttributeError):  # which the other tests report
        return ">>>" in (pkgutil.resolve_name(path).__doc__ or "")


@pytest.mark.parametrize("path", list(filter(has_examples, ENTRIES)))
def test_the_examples_run(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = doctest.DocTestParser().get_doctest(docstring(path), {"__name__": "example"}, path, None, 0)
    failures = []
    doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS).run(examples, out=failures.append)
    assert not failures, "".join(failures)
