#!/bin/sh
# Usage: find-python.sh VERSION [INTERPRETER]. Prints an interpreter of that minor version, fetched with uv if needed.
version=$1

for candidate in $2 "python$version" python3 python; do
  if "$candidate" -c "import sys; sys.exit('%d.%d' % sys.version_info[:2] != '$version')" 2> /dev/null; then
    echo "$candidate"
    exit 0
  fi
done

if command -v uv > /dev/null; then
  # --system skips the project's .venv, which is about to be replaced.
  uv python find --system "$version" 2> /dev/null && exit 0
  uv python install --quiet "$version" && uv python find --system "$version" && exit 0
fi

echo "Sievework needs Python $version: install it, or install uv, and run make again." >&2
exit 1
