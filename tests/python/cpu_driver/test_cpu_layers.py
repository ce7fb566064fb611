import re
from pathlib import Path

SOURCE = Path(__file__).parents[3] / "cpu" / "src"
LOWEST_FIRST = [
    "common",
    "kernel",
    "checks",
    "execution",
    "driver",
    "compiler",
    "context",
    "memory",
    "launch",
    "graph",
]


def test_each_folder_includes_only_those_below_it():
    assert sorted(LOWEST_FIRST) == sorted(folder.name for folder in SOURCE.iterdir())
    upward = [
        f"{folder}/{file.name} includes {included}"
        for level, folder in enumerate(LOWEST_FIRST)
        for file in (SOURCE / folder).iterdir()
        for included in re.findall(r'#include "(\w+)/', file.read_text())
        if included in LOWEST_FIRST[level + 1 :]
    ]
    assert upward == []
