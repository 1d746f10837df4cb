"""From a diff to its modified-function set, through git and tree-sitter."""

import ast
import difflib
import json
import lzma
import os
import random
import re
from collections import Counter
from pathlib import Path

import pytest

from vtc.tasks.repair.functions import named_functions
from vtc.tasks.repair.git import LINK, File, scratch_repository
from vtc.tasks.repair.patches import NoCredit, apply_patch, read_patch
from vtc.tasks.repair.sites import outcome_keys

# Each line that ends in a comment names the site that a change to it must have.
PYTHON = """\
import os  # <module>
@cache  # top
@other(  # top
    1)  # top
def top(a):  # top
    def inner():  # top.inner
        return map(lambda x:  # top.inner
            x, a)  # top.inner
    return inner  # top

class Outer:  # <module>
    limit = 1  # <module>
    @property  # Outer.size
    async def size(self):  # Outer.size
        return 1  # Outer.size
    class Inner:  # <module>
        def size(self):  # Outer.Inner.size
            return 2  # Outer.Inner.size
double = lambda x: (  # double
    2 * x)  # double
"""
JAVASCRIPT = """\
const fs = require("fs"); // <module>
export function* top(a) { // top
  return a.map((x) => { // top
    return x; // top
  }); // top
} // top
const arrow = // arrow
  async () => { // arrow
  function inner() { // arrow.inner
  } // arrow.inner
}; // arrow
exports.member = function named() { // exports.member
}; // exports.member
Queue.prototype.push = (function () { // Queue.prototype.push
}); // Queue.prototype.push
const handlers = { // <module>
  get() { // handlers.get
  }, // handlers.get
  "put": () => { // handlers.put
  }, // handlers.put
}; // <module>
class Box { // <module>
  @bound // Box.open
  open() { // Box.open
  } // Box.open
  close = () => { // Box.close
  }; // Box.close
} // <module>
setTimeout(function () { // <module>
  fs.close(); // <module>
}); // <module>
export default function () { // default
} // default
"""
TYPED = """\
interface Shape { area(): number } // <module>
namespace Geometry { // <module>
  export const area = ((s: Shape): number => { // Geometry.area
    return s.area(); // Geometry.area
  }) as Measure; // Geometry.area
} // <module>
"""
TSX = """\
const View = (p: Props) => ( // View
  <a onClick={() => p.go()}>x</a> // View
); // View
"""
GO = """\
package p // <module>
type Stack[T any] struct{} // <module>
func (s *Stack[T]) Push(v T) { // Stack.Push
	go func() { // Stack.Push
	}() // Stack.Push
	n, check := 1, func() { // Stack.Push.check
	} // Stack.Push.check
} // Stack.Push
func (Queue) Push() { // Queue.Push
} // Queue.Push
var hook = func() { // hook
} // hook
var command = &Command{ // <module>
	Run: func() { // command.Run
	}, // command.Run
} // <module>
"""
SOURCES = {"a.py": PYTHON, "a.js": JAVASCRIPT, "a.ts": JAVASCRIPT + TYPED, "a.tsx": TSX, "a.go": GO}


def diff(path, before, after, context=3):
    names = (f"a/{path}" if before else "/dev/null", f"b/{path}" if after else "/dev/null")
    lines = (text.splitlines(keepends=True) for text in (before, after))
    return "".join(difflib.unified_diff(*lines, *names, n=context))


def keys(snapshot, patch):
    with scratch_repository() as repository:
        return outcome_keys(apply_patch(read_patch(patch, repository), snapshot, repository))


@pytest.mark.slow
@pytest.mark.parametrize("path", SOURCES)
def test_each_line_belongs_to_its_innermost_named_function(snapshot_of, path):
    source = SOURCES[path]
    snapshot, lines = snapshot_of({path: source}), source.splitlines(keepends=True)
    found, expected = {}, {}
    for number, line in enumerate(lines):
        if site := re.search(r"(?:#|//) (\S+)$", line):
            changed = "".join([*lines[:number], "changed\n", *lines[number + 1 :]])
            found[number, line] = keys(snapshot, diff(path, source, changed))[0]
            expected[number, line] = f"{path}::{site[1]}"
    assert found == expected


@pytest.mark.parametrize(
    ("before", "inserted", "site"),
    [
        ("import os", "import re\n", "<module>"),
        ("    def inner", "    check(a)\n", "top"),
        ("        return map", "        check(a)\n", "top.inner"),
        ("    return inner", "    check(a)\n", "top"),
        ("class Outer", "def new():\n    pass\n", "<module>"),
        ("        def size", "        @checked(\n            1\n        )\n", "Outer.Inner.size"),
        ("        def size", "        @checked\n        def new(self): pass\n", "<module>"),
    ],
)
def test_an_insertion_belongs_to_what_encloses_both_neighbours(snapshot_of, before, inserted, site):
    patch = diff("a.py", PYTHON, PYTHON.replace(before, inserted + before))
    assert keys(snapshot_of({"a.py": PYTHON}), patch)[0] == f"a.py::{site}"


def test_offsets_context_and_unchanged_lines_do_not_change_the_key(snapshot_of):
    after = PYTHON.replace("return 1", "return 3").replace("2 * x", "x + x")
    everything = "".join(
        sign + line
        for sign, text in (("-", PYTHON), ("+", after))
        for line in text.splitlines(True)
    )
    patches = [
        *(diff("a.py", PYTHON, after, context) for context in (1, 3, 50)),
        diff("a.py", "\n" * 40 + PYTHON, "\n" * 40 + after),
        f"--- a/a.py\n+++ b/a.py\n@@ -1,20 +1,20 @@\n{everything}",
        f"<think>{diff('b.py', '', 'x')}</think>Here:\n```diff\n{diff('a.py', PYTHON, after)}```",
    ]
    snapshot = snapshot_of({"a.py": PYTHON})
    assert {keys(snapshot, patch)[0] for patch in patches} == {"a.py::Outer.size + a.py::double"}


def test_other_files_are_sites_and_product_code_leaves_out_the_stray_ones(snapshot_of):
    files = {"setup.cfg": "a\n", "broken.py": "def f(:\n", "tests/a.py": "x\n", "a_test.go": GO}
    patch = "".join(diff(path, text, f"// new\n{text}") for path, text in files.items())
    scratch = diff("try it.py", "", "def f(): pass\n").replace(".py\n", ".py\t\n")
    assert keys(snapshot_of(files), patch + scratch) == (
        "a_test.go::<module> + broken.py + setup.cfg + tests/a.py::<module> + try it.py",
        "broken.py + setup.cfg",
    )
    assert keys(snapshot_of(files), scratch) == ("try it.py", "(no product code)")


def test_a_missing_last_line_end_changes_nothing(snapshot_of):
    last = "func f() {}\ntype A struct{}"
    for ending, before in (("func g() {}", "package p\nfunc f() {}"), ("", f"package p\n{last}")):
        line = before.rpartition("\n")[2]
        count = before.count("\n") + 1
        hunk = f"@@ -{count} +{count},2 @@\n-{line}\n\\ No newline at end of file\n"
        hunk += f"+{line}\n+{ending}\n"
        assert (
            keys(snapshot_of({"a.go": before}), f"--- a/a.go\n+++ b/a.go\n{hunk}")[0]
            == "a.go::<module>"
        )


def test_a_thinking_tag_in_the_code_is_code(snapshot_of):
    patch = "Subject: a fix\n\n" + diff("a.py", "x\n", "'<think>'\n")
    assert keys(snapshot_of({"a.py": "x\n"}), patch)[0] == "a.py::<module>"


def test_a_rename_and_a_mode_change(snapshot_of):
    snapshot = snapshot_of({"a.py": "def f(): pass\n"})
    rename = "diff --git a/a.py b/b.py\nsimilarity index 100%\nrename from a.py\nrename to b.py\n"
    mode = "diff --git a/a.py b/a.py\nold mode 100644\nnew mode 100755\n"
    assert (keys(snapshot, rename)[0], keys(snapshot, mode)[0]) == ("a.py::f + b.py", "a.py")


LINK_OUT = (
    "diff --git a/out b/out\nnew file mode 120000\n--- /dev/null\n+++ b/out\n"
    "@@ -0,0 +1 @@\n+..\n\\ No newline at end of file\n"
)


@pytest.mark.parametrize(
    ("patch", "status"),
    [
        (" \n", "no_patch"),
        ("--- a/a.py\n+++ b/a.py\n@@ -1 +1 @@\n-x\n+x\n", "no_patch"),
        ("I would escape the input.", "not_a_diff"),
        ("<think>" + diff("a.py", "x\n", "y\n"), "unfinished_thinking"),
        (diff("a.py", "x\n", "y\n").replace("-1 +1", "-1,5 +1,5"), "broken_diff"),
        (diff("a.py", "x\n", "\ud83d\n"), "broken_diff"),
        (diff("a.py", "z\n", "y\n"), "does_not_apply"),
        (diff("absent.py", "x\n", "y\n"), "does_not_apply"),
        (diff("insufficient.py", "x\n", "y\n"), "does_not_apply"),
        (
            "diff --git a/n b/n\n--- a/n\n+++ b/n\nnew file mode 100644\n@@ -0,0 +1 @@\n+a\n",
            "broken_diff|does_not_apply",
        ),
        (
            "diff --git a/n b/n\nnew file mode 160000\n"
            + diff("n", "", f"Subproject commit {0:040}\n"),
            "does_not_apply",
        ),
        (diff("a.py/b", "", "y\n"), "does_not_apply"),
        (diff("../fix-run.sh", "", "exit\n"), "outside_repository"),
        (diff("/etc/x", "", "y\n"), "outside_repository"),
        (diff(".GIT/config", "", "y\n"), "outside_repository"),
        (diff("link/x", "", "y\n"), "outside_repository"),
        (LINK_OUT + diff("out/x", "", "y\n"), "outside_repository"),
        pytest.param("x" * 5_000_001, "too_long", id="long"),
    ],
)
def test_what_is_no_patch_fails_with_its_reason(snapshot_of, patch, status):
    with pytest.raises(NoCredit, match=status):
        keys(snapshot_of({"a.py": "x\n", "link": File(LINK, b"..")}), patch)


def test_python_functions_are_those_of_python_s_own_parser():
    def walk(node, prefix):
        for child in ast.iter_child_nodes(node):
            named = isinstance(child, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef)
            if named and not isinstance(child, ast.ClassDef):
                first = min(each.lineno for each in [child, *child.decorator_list])
                yield prefix + child.name, first, child.end_lineno
            yield from walk(child, f"{prefix}{child.name}." if named else prefix)

    for module in (difflib, lzma, ast):
        source = Path(module.__file__).read_bytes()
        assert set(walk(ast.parse(source), "")) <= set(named_functions("a.py", source))


@pytest.mark.real_data
def test_every_real_diff_is_parsed_or_refused_with_a_reason(shared):
    statuses = Counter()
    with (
        lzma.open(shared / "data/repair/agent_patches.jsonl.xz") as lines,
        scratch_repository() as git,
    ):
        for text in (json.loads(line)["fix_patch"] for line in lines):
            try:
                paths = read_patch(text, git).paths
            except NoCredit as reason:
                statuses[str(reason)] += 1
            else:
                assert set(re.findall(r"^diff --git a/(\S+) b/\1$", text, re.M)) <= set(paths)
                statuses["parsed"] += 1
    assert statuses == {
        "parsed": 2241,
        "no_patch": 519,
    }  # those that start with "diff", or are blank


def test_a_changed_diff_gives_sites_or_a_status(snapshot_of):
    snapshot, chance = snapshot_of({"a.py": PYTHON}), random.Random(0)
    edited = PYTHON.replace("return 1", "return 3").splitlines(keepends=True)
    lines = difflib.unified_diff(PYTHON.splitlines(keepends=True), edited, "a/a.py", "b/a.py")
    clean = ["diff --git a/a.py b/a.py\n", *lines]
    odd = ["", "\n", "\0\n", "+\r\n", "@@ -0,0 +99999999999 @@\n", "\\ No newline at end of file\n"]
    odd += [
        "rename to ../x\n",
        "new file mode 120000\n",
        "+++ /dev/null\n",
        '+++ "b/\\377"\n',
        "+\ud83d\n",
    ]
    found = set()
    for _ in range(int(os.environ.get("VTC_FUZZ_ROUNDS", 100))):
        diff = list(clean)
        at = chance.randrange(len(diff))
        diff[at : at + chance.randint(0, 1)] = [chance.choice(odd + clean)]
        with scratch_repository() as repository:
            try:
                changes = apply_patch(read_patch("".join(diff), repository), snapshot, repository)
                found.add(outcome_keys(changes)[0])
            except NoCredit as status:
                found.add(str(status))
    assert {"broken_diff", "does_not_apply"} < found
    assert any("Outer.size" in key for key in found)
