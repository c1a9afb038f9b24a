"""Tells whether a program that a test started may have run the repository's code out of the recorder's sight."""

import os
import re
import shutil
from collections.abc import Sequence

_ELSEWHERE = {"ssh", "sudo", "su", "docker", "podman", "apptainer", "singularity", "kubectl", "srun", "sbatch", "ray"}
_PYTHON = re.compile(r"(python|pypy)[\d.]*t?")
_STARTERS = {"sh", "bash", "dash", "zsh", "env", "timeout", "nohup", "setsid", "xargs", "make", "numactl", "taskset"}
_ISOLATED = re.compile(r"python[\d.]*t?[\"']? +(?:-[XW] *\S+ +|-[bBdiOPqRsuv]+ +)*-[bBdiOPqRsuv]*[EIS]")
_DROPS_PATH = re.compile(
    r"\bPYTHONPATH=(?!\S*\$\{?PYTHONPATH)|\bunset +PYTHONPATH|\benv +(-i?\s|--ignore-env|-u *PYTHONPATH)"
)
_SCRIPT_BYTES = 1 << 18


def is_python(program: str) -> bool:
    return bool(_PYTHON.fullmatch(os.path.basename(program)))


def blind_spot(words: Sequence[str], folder: str, keeps_environment: bool) -> str | None:
    # ctypes runs ldconfig, a shell script on some systems, with an empty environment.
    if not words or words[0].endswith("/ldconfig"):
        return None
    name = os.path.basename(words[0])
    program = os.path.join(folder, words[0]) if os.sep in words[0] else shutil.which(words[0]) or ""
    if name in _ELSEWHERE:
        return f"it started `{name}`, whose processes cannot be followed"
    if not keeps_environment:
        may_run_python = is_python(name) or name in _STARTERS or not program or _script(program)
        return f"it started `{name}` without the recorder's PYTHONPATH and variables" if may_run_python else None
    # What follows Python's own options is the program's, such as the text of -c.
    line = " ".join(words)
    if is_python(name):
        return f"it started `{name}` with -I, -E or -S" if _ISOLATED.match(" ".join([name, *words[1:]])) else None
    scripts = [_script(program), *(_read(os.path.join(folder, word)) for word in words if word.endswith(".sh"))]
    shell_text = "\n".join([line if name in _STARTERS else "", *filter(_is_shell, scripts)])
    shebangs = "\n".join(script.partition("\n")[0] for script in scripts)
    if _DROPS_PATH.search(shell_text) or _ISOLATED.search(f"{shell_text}\n{shebangs}"):
        return f"it started `{name}`, which replaces PYTHONPATH or isolates Python"
    return None


def _is_shell(text: str) -> bool:
    return "python" not in text.partition("\n")[0] or not text.startswith("#!")


def _script(path: str) -> str:
    return _read(path) if _read(path, 2) == "#!" else ""


def _read(path: str, limit: int = _SCRIPT_BYTES) -> str:
    try:
        if not os.path.isfile(path):
            return ""
        with open(path, "rb") as file:
            return file.read(limit).decode(errors="replace")
    except OSError:
        return ""
