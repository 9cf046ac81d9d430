"""Cuts a program's text into the lines of a job file."""

import ast
import inspect
from collections.abc import Sequence


def _code(line: str) -> str:
    """Programs have no strings, so every `#` starts a comment."""
    return line.partition("#")[0].strip()


def logical_lines(program: str | Sequence[str]) -> list[str]:
    """Drops blank lines, and keeps together those that a bracket or a backslash continues."""
    text = inspect.cleandoc(program) if isinstance(program, str) else "\n".join(program)
    lines: list[str] = []
    open_brackets = 0
    for line in filter(str.strip, text.splitlines()):
        if lines and lines[-1].endswith("\\") and "#" not in lines[-1].rpartition("\n")[2]:
            lines[-1] = f"{lines[-1][:-1]} {line}"
        elif open_brackets > 0:
            lines[-1] += f"\n{line}"
        else:
            lines.append(line)
        open_brackets += sum(map(_code(line).count, "([")) - sum(map(_code(line).count, ")]"))
    return lines


def last_assigned(lines: Sequence[str]) -> list[str]:
    """What the last statement assigns to. If it is no assignment, the parser will say so."""
    try:
        statement = ast.parse([line for line in lines if _code(line)][-1].strip()).body[-1]
    except (SyntaxError, IndexError):
        return [""]
    if not isinstance(statement, ast.Assign):
        return [""]
    target = statement.targets[0]
    targets = target.elts if isinstance(target, ast.Tuple) else [target]
    return [name for name in map(ast.unparse, targets) if name != "_" or len(targets) == 1]
