# The hooks run the pinned tools in .venv, which `make install` creates. They are the checks of `make lint`.
repos:
  - repo: local
    hooks:
      - id: ruff-check
        name: ruff check
        entry: .venv/bin/ruff check --fix --force-exclude
        language: unsupported
        types_or: [python, jupyter]
      - id: ruff-format
        name: ruff format
        entry: .venv/bin/ruff format --force-exclude
        language: unsupported
        types_or: [python, jupyter]
      - id: mypy
        name: mypy
        entry: .venv/bin/mypy
        language: unsupported
        files: ^(pipelines|assets|resources|sievework)/.*\.py$
        pass_filenames: false
      - id: lint-imports
        name: import contracts
        entry: .venv/bin/lint-imports
        language: unsupported
        files: ^((pipelines|assets|resources|sievework)/.*\.py|pyproject\.toml)$
        pass_filenames: false
