"""Usage: old_runtime.py COMPILER FOLDER

Fills FOLDER so that linking with -LFOLDER needs no newer C++ library than manylinux_2_28 allows.

What that library has comes from the system's copy, so exceptions, locales and error categories are the same
for the whole process. What was added since comes from the compiler's archive. To that end the linker is shown
a hollow libstdc++ that has the old names alone.
"""

import re
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

# The versions of GCC 7, as the policy of auditwheel lists them.
NEWEST = {"GLIBCXX": (3, 4, 24), "CXXABI": (1, 3, 11)}


class Symbol(NamedTuple):
    name: str
    version: str
    kind: str
    size: int

    def definition(self) -> str:
        section, kind = {
            "FUNC": (".text", "function"),
            "OBJECT": (".bss", "object"),
            "TLS": (".tbss", "tls_object"),
        }[self.kind]
        # A program copies the data that it uses, so sizes must be the real ones.
        return (
            f".section {section}; .balign 16; .globl {self.name}; .type {self.name}, %{kind}\n"
            f"{self.name}: .zero {self.size}; .size {self.name}, {self.size}\n"
        )


def is_old(version: str) -> bool:
    parts = re.fullmatch(r"([A-Z]+)_([\d.]+)", version)
    return parts is not None and tuple(map(int, parts[2].split("."))) <= NEWEST[parts[1]]


def old_symbols(readelf: str, library: str) -> list[Symbol]:
    symbols = []
    for line in output(readelf, "--dyn-syms", "--wide", library).splitlines():
        if "@@" in line:
            _, _, size, kind, *_, versioned = line.split()
            name, version = versioned.split("@@")
            if is_old(version):
                symbols.append(Symbol(name, version, kind, int(size, 0)))
    return symbols


def version_script(symbols: list[Symbol]) -> str:
    names: dict[str, str] = {}
    for symbol in symbols:
        names[symbol.version] = f"{names.get(symbol.version, '')} {symbol.name};"
    return "".join(f"{version} {{{listed} }};\n" for version, listed in names.items())


def output(*command: str | Path) -> str:
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.strip()


def main(compiler: str, folder: Path) -> None:
    readelf = compiler.removesuffix("g++") + "readelf"
    symbols = old_symbols(readelf, output(compiler, "-print-file-name=libstdc++.so"))
    folder.mkdir(parents=True, exist_ok=True)
    source, versions, hollow = (folder / f"hollow.{suffix}" for suffix in ("s", "map", "so"))
    source.write_text("".join(symbol.definition() for symbol in symbols))
    versions.write_text(version_script(symbols))
    linking = f"-Wl,-soname,libstdc++.so.6,--version-script,{versions}"
    output(compiler, "-shared", "-nostdlib", linking, source, "-o", hollow)
    (folder / "libstdc++.so").write_text(f"INPUT({hollow.name} -l:libstdc++.a)\n")


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
