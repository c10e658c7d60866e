# Sourced by the scripts beside it: goes to the repository, and defines how to set up Python there.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# Activate $VENV (by default .venv-3.x), made with $PYTHON (by default python3), with fasttree
# installed in it. The arguments go to `uv pip install`.
activate() {
    local python=${PYTHON:-python3} folder
    folder=${VENV:-.venv-$("$python" -c 'import sys; print("%d.%d" % sys.version_info[:2])')}
    if [ ! -x "$folder/bin/uv" ]; then
        echo "Setting up $folder" >&2
        "$python" -m venv "$folder"
        "$folder/bin/python" -m pip install --quiet --disable-pip-version-check uv
    fi
    source "$folder/bin/activate"
    uv pip install --quiet --editable . --requirements pyproject.toml "$@"
}

# scikit-learn 1.10 needs Python 3.12. Print such an interpreter if there is one, else python3.
recent_python() {
    local python
    for python in python3 python3.1{2,3,4} "${PYENV_ROOT:-$HOME/.pyenv}"/versions/3.*/bin/python3; do
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 12))' 2>/dev/null; then
            echo "$python"
            return
        fi
    done
    echo python3
}
