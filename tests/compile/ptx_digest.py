"""Shows, with no GPU, whether a change left the PTX of every family of kernels as it was.

    python -m tests.compile.ptx_digest --against main
    python -m tests.compile.ptx_digest --save before.json
    python -m tests.compile.ptx_digest --against before.json --only matmul

It exits with 1 if a kernel differs. The first run compiles for some minutes. Later runs find the
unchanged kernels in Triton's cache.
"""

import argparse
import functools
import hashlib
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import triton

from tests.compile import hopper_families
from tests.compile.compiling import build_for, compiled_launches
from tests.support import families
from tests.support.paths import ROOT

_DEBUG_SECTION = re.compile(r"^\s*\.section\s+\.debug_.*?\}", re.M | re.S)
_COMMENT = re.compile(r"//.*")
_DEBUG_LINE = re.compile(r"\.loc\b|\.file\b|\$L__(tmp|func_begin|func_end)\d+:")


def instructions_of(ptx):
    """The PTX without whatever depends on the names of files and the numbers of lines."""
    code = _COMMENT.sub("", _DEBUG_SECTION.sub("", ptx))
    lines = (line.strip() for line in code.splitlines())
    return "\n".join(line for line in lines if line and not _DEBUG_LINE.match(line))


def portable_graph(declare):
    return build_for("sm_80", families.Family(declare).graph)


BUILDERS = {
    f"hopper: {name}": functools.partial(hopper_families.built, name)
    for name in hopper_families.FAMILIES
} | {
    f"portable: {declare.__name__}": functools.partial(portable_graph, declare)
    for declare in families.FAMILIES
}


def kernels_of(family):
    """The identifier of each kernel that the family launches, and a hash of its instructions."""
    return [
        [identifier, hashlib.sha256(instructions_of(kernel.asm["ptx"]).encode()).hexdigest()]
        for identifier, kernel in compiled_launches(BUILDERS[family]())
    ]


def digest_of_this_tree(pattern):
    kernels = {family: kernels_of(family) for family in BUILDERS if re.search(pattern, family)}
    return {"triton": triton.__version__, "families": kernels}


def digest_of_commit(commit, pattern):
    """By that commit's own copy of this script, which knows its internals."""
    with tempfile.TemporaryDirectory() as folder:
        tree, saved = Path(folder), Path(folder, "digest.json")
        subprocess.run(["git", "archive", "-o", tree / "tree.tar", commit], cwd=ROOT, check=True)
        subprocess.run(["tar", "xf", "tree.tar"], cwd=tree, check=True)
        path = os.pathsep.join([folder, str(tree / "backends"), *sys.path])
        command = [sys.executable, "-m", __spec__.name, "--save", saved, "--only", pattern]
        subprocess.run(command, cwd=tree, env=os.environ | {"PYTHONPATH": path}, check=True)
        return json.loads(saved.read_text())


def differences(before, after):
    """A line for each kernel whose instructions one side lacks. A new identifier is no change."""
    lines = []
    for family in before | after:
        old, new = before.get(family, []), after.get(family, [])
        gone, come = _missing_from(new, old), _missing_from(old, new)
        for identifier in dict.fromkeys(gone + come):
            if identifier in gone and identifier in come:
                lines.append(f"{family}: {identifier} differs")
            else:
                lines.append(f"{family}: {identifier} is {'gone' if identifier in gone else 'new'}")
    return lines


def _missing_from(others, kernels):
    unmatched, missing = [code for _, code in others], []
    for identifier, code in kernels:
        if code in unmatched:
            unmatched.remove(code)
        else:
            missing.append(identifier)
    return missing


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--against", help="a commit, or a saved digest whose name ends in .json")
    parser.add_argument("--save", type=Path, help="where to write this tree's digest")
    parser.add_argument("--only", default="", help="a pattern for the names of the families")
    options = parser.parse_args()
    if not (options.against or options.save):
        parser.error("give --against, --save or both")
    if not any(re.search(options.only, family) for family in BUILDERS):
        parser.error(f"--only matches none of: {'; '.join(BUILDERS)}")

    after = digest_of_this_tree(options.only)
    if options.save:
        options.save.write_text(json.dumps(after, indent=1))
    if not options.against:
        return 0
    if options.against.endswith(".json"):
        before = json.loads(Path(options.against).read_text())
    else:
        before = digest_of_commit(options.against, options.only)
    if before["triton"] != after["triton"]:
        parser.error(f"the digest is from Triton {before['triton']}, not {after['triton']}")

    chosen = {
        name: old for name, old in before["families"].items() if re.search(options.only, name)
    }
    lines = differences(chosen, after["families"])
    count = sum(map(len, after["families"].values()))
    print("\n".join(lines) or f"All {count} kernels are as they were.")
    return 1 if lines else 0


if __name__ == "__main__":
    sys.exit(main())
