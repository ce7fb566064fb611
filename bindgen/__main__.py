"""python -m bindgen: writes the tables, stubs and Cython declarations of cuspid.bindings."""

import argparse
import compileall
import sys
from pathlib import Path

from bindgen import capsules, cython, outputs
from bindgen.headers import read_headers
from bindgen.model import Headers, Uncovered
from bindgen.module import bind
from bindgen.tables import LIBRARIES, OPTIONAL_LIBRARIES


def write_if_changed(path: Path, text: str) -> None:
    """An unchanged file keeps its time, so that nothing is compiled again."""
    if not path.exists() or path.read_text() != text:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bindgen", description=__doc__)
    parser.add_argument("--cuda", type=Path, required=True, help="the folder of NVIDIA's headers")
    parser.add_argument(
        "--system", type=Path, nargs="+", required=True, help="the C compiler's include folders"
    )
    parser.add_argument("--package", type=Path, required=True, help="where the files of cuspid.bindings go")
    parser.add_argument("--include", type=Path, required=True, help="where the files for the extensions go")
    options = parser.parse_args()

    modules = []
    known: dict[tuple[str, ...], Headers] = {}
    found = (library for library in OPTIONAL_LIBRARIES if (options.cuda / library.headers[0]).exists())
    for library in (*LIBRARIES, *found):
        try:
            if library.headers not in known:
                known[library.headers] = read_headers(library, options.cuda, options.system)
            modules.append(bind(library, known[library.headers]))
        except Uncovered as error:
            sys.exit(f"cuspid.bindings.{library.module} cannot be generated; see bindgen/tables:\n{error}")
    for module in modules:
        name = module.library.module.replace(".", "/")
        table = options.package / "_internal" / f"{module.library.table}.py"
        write_if_changed(table, outputs.table(module))
        compileall.compile_file(table, quiet=1)  # As pip would; parsing it takes 50 times as long as loading.
        source = options.package / f"{name}.py"
        write_if_changed(source.with_suffix(".pyi"), outputs.stub(module, source.read_text()))
        if not module.library.is_v2:
            write_if_changed(options.package / f"cy{name}.pxd", cython.declarations(module))
            write_if_changed(options.package / f"cy{name}.py", capsules.python_module(module.library))
    write_if_changed(options.include / "handle_rows.inc", outputs.handle_rows(modules))
    write_if_changed(options.include / "capsules.inc", capsules.rows(modules))
    write_if_changed(options.include / "shapes.inc", outputs.shapes(modules))


if __name__ == "__main__":
    main()
