"""The identity of a piece of code, found from its source without importing it.

A fingerprint covers one top-level definition and every definition that it refers to, in its own file, in
other task modules, in the table reader and in files beside a plugin. Comments, docstrings, annotations, layout
and file names are left out, and so is the rest of each file: adding a component changes no other's fingerprint.
"""

import ast
import copy
import symtable
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from importlib.util import find_spec
from pathlib import Path

from harness.contract.components import Code, source_file
from harness.store.files import digest

_ROOT = Path(__file__).parents[2]
_WHOLE_FILE = "*"
_Definition = ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef


@dataclass(frozen=True)
class _Import:
    alias: str
    module: str
    name: str | None


@dataclass(frozen=True)
class _Statement:
    text: str
    reads: frozenset[str]
    imports: tuple[_Import, ...]


def fingerprint(code: Code) -> str:
    texts: set[str] = set()
    seen: set[tuple[Path, str]] = set()
    pending = [_locate(code)]
    root = pending[0][1]
    while pending:
        path, name = place = pending.pop()
        if place in seen:
            continue
        seen.add(place)
        for statement in _statements(path.read_bytes(), name):
            texts.add(statement.text)
            pending += [(path, read) for read in statement.reads]
            for imported in statement.imports:
                own = _own_source(imported, path)
                # Our own definitions count by their text, wherever they live; a library's by its name.
                if not own or imported.alias != imported.name:
                    texts.add(f"{imported.alias}={'' if own else imported.module}:{imported.name}")
                pending += [own] if own else []
    return digest([root, sorted(texts)])


def _locate(code: Code) -> tuple[Path, str]:
    if isinstance(code, str):
        module, name = code.split(":")
        spec = find_spec(module)
        if spec is None or spec.origin is None:
            raise ModuleNotFoundError(module)
        return Path(spec.origin), name
    path, name = source_file(code), code.__qualname__
    # A lambda or a nested function has no definition of its own to start from.
    return path, name if name in _index(path.read_bytes()) else _WHOLE_FILE


def _own_source(imported: _Import, importer: Path) -> tuple[Path, str] | None:
    """Where an import leads, if to a task's module, to the table reader or to a file beside the importing one."""
    dots = len(imported.module) - len(imported.module.lstrip("."))
    parts = imported.module[dots:].split(".")
    if parts[:2] in (["harness", "tasks"], ["harness", "tables"]):
        base = _ROOT.joinpath(*parts)
    elif importer.is_relative_to(_ROOT / "harness") and not dots:
        return None
    else:
        base = importer.parents[max(dots - 1, 0)].joinpath(*parts)
    name = imported.name or _WHOLE_FILE
    places = [(Path(f"{base}.py"), name), (base / f"{name}.py", _WHOLE_FILE)]
    # A built-in task's __init__ only declares; following it would tie each component to all the others.
    if parts[0] != "harness":
        places.append((base / "__init__.py", name))
    return next((place for place in places if place[0].is_file()), None)


def _statements(source: bytes, name: str) -> list[_Statement]:
    index = _index(source)
    keys = list(index) if name == _WHOLE_FILE else [name, _WHOLE_FILE]
    return [_describe(node) for key in keys for node in index.get(key, [])]


@lru_cache(maxsize=256)
def _index(source: bytes) -> dict[str, list[ast.stmt]]:
    """Top-level statements by the names that they bind. Those run for effect belong to the whole file."""
    index: dict[str, list[ast.stmt]] = defaultdict(list)
    for node in ast.parse(source).body:
        if isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                single = copy.copy(node)
                single.names = [alias]
                index[_imports(single)[0].alias].append(single)
        elif isinstance(node, _Definition):
            index[node.name].append(node)
        elif not _is_docstring(node):
            for name in _bound(node) or {_WHOLE_FILE}:
                index[name].append(node)
    return dict(index)


def _bound(statement: ast.stmt) -> set[str]:
    """The names that a statement sets or changes; none if it may do more than that."""
    if not isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return set()
    targets = statement.targets if isinstance(statement, ast.Assign) else [statement.target]
    return {node.id for target in targets for node in ast.walk(target) if isinstance(node, ast.Name)}


@lru_cache(maxsize=4096)
def _describe(node: ast.stmt) -> _Statement:
    if isinstance(node, ast.Import | ast.ImportFrom):
        return _Statement("", frozenset(), _imports(node))
    bare = _Bare().visit(copy.deepcopy(node))
    scope = symtable.symtable(ast.unparse(bare), "<definition>", "exec")
    return _Statement(_spell(bare), frozenset(_globals(scope)), _imports(node))


def _imports(statement: ast.stmt) -> tuple[_Import, ...]:
    found = []
    for node in ast.walk(statement):
        if isinstance(node, ast.Import):
            found += [_Import(a.asname or a.name.split(".")[0], a.name, None) for a in node.names]
        elif isinstance(node, ast.ImportFrom):
            module = "." * node.level + (node.module or "")
            found += [_Import(a.asname or a.name, module, a.name) for a in node.names]
    return tuple(found)


def _globals(scope: symtable.SymbolTable) -> Iterator[str]:
    for symbol in scope.get_symbols():
        if symbol.is_referenced() and symbol.is_global():
            yield symbol.get_name()
    for child in scope.get_children():
        yield from _globals(child)


def _is_docstring(node: ast.AST) -> bool:
    return isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)


class _Bare(ast.NodeTransformer):
    """Drops docstrings and annotations."""

    def generic_visit(self, node: ast.AST) -> ast.AST:
        if isinstance(node, _Definition):
            node.body = [line for line in node.body if not _is_docstring(line)] or [ast.Pass()]
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
        elif isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.AnnAssign):
            node.annotation = ast.Constant(None)
        return super().generic_visit(node)


def _spell(node: object) -> str:
    """Like `ast.dump`, but without the empty fields that each Python version adds."""
    if isinstance(node, ast.AST):
        fields = (f"{key}={_spell(value)}" for key, value in ast.iter_fields(node) if value not in (None, []))
        return f"{type(node).__name__}({','.join(fields)})"
    return f"[{','.join(map(_spell, node))}]" if isinstance(node, list) else repr(node)
