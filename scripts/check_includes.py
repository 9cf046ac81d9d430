#!/usr/bin/env python3
"""Fails if a folder includes from one that it may not use. docs/design.md has the same table."""

import re
import sys
from pathlib import Path

BASIC = ["frontend", "rules", "codegen", "device", "cost_model", "database"]
ALLOWED = {folder: {"ir"} for folder in ["ir", *BASIC]} | {
    "support": set(),
    "runtime": {"ir", "device", "database"},
    "measure": {"ir", "device", "runtime"},
    "search": {"ir", *BASIC, "runtime", "measure"},
    "tools": {"ir", *BASIC, "runtime", "measure", "search"},
}


def breaches(root: Path) -> list[str]:
    found = []
    for folder, allowed in ALLOWED.items():
        for path in sorted(path for path in (root / folder).rglob("*") if path.is_file()):
            text = path.read_text()
            for used in re.findall(r'^#include "(\w+)/', text, re.MULTILINE):
                if used not in {folder, "support", "embedded", *allowed}:
                    found.append(f"{path.relative_to(root)} may not include from {used}/")
            if folder != "cost_model" and re.search(r"<Eigen/|cost_model/network\.h", text):
                found.append(f"{path.relative_to(root)} may not use Eigen")
    return found


if __name__ == "__main__":
    sys.exit("\n".join(breaches(Path(__file__).resolve().parent.parent)) or None)
