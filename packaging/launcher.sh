#!/usr/bin/env bash
# Usage: launcher.sh PYTHON_PREFIX SYSROOT OLD_LIBRARIES [EMULATOR]
# Writes PYTHON_PREFIX/launcher/run, which runs a program with the sysroot's glibc, and launcher/python.
set -euo pipefail

prefix=$1 sysroot=$2 old_libraries=$3 emulator=${4-}
folder=$prefix/launcher
mkdir -p "$folder"

# Python's RPATH would put its own, newer copies first.
if [ -d "$old_libraries" ]; then rm -f "$prefix"/lib/lib{stdc++,gcc_s}.so*; fi

cat >"$folder/run" <<SCRIPT
#!/bin/sh
exec $emulator $(echo "$sysroot"/lib64/ld-2.*.so) \\
  --library-path "$old_libraries:$sysroot/lib64:$prefix/lib\${LD_LIBRARY_PATH:+:\$LD_LIBRARY_PATH}" "\$@"
SCRIPT
printf '#!/bin/sh\nexec %s %s "$@"\n' "$folder/run" "$prefix/bin/python" >"$folder/python"
chmod +x "$folder/run" "$folder/python"

# So that child processes take the same way.
site=$("$folder/python" -c 'import site; print(site.getsitepackages()[0])')
echo "import sys; sys.executable = '$folder/python'" >"$site/launcher.pth"
