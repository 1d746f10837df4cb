"""Compiles and runs strangers' C++ programs in confinement. See docs/judge.md."""

from vtc.tasks.bugs.judge._compare import same_output as same_output
from vtc.tasks.bugs.judge._judge import Judge as Judge
from vtc.tasks.bugs.judge._judge import shared_judge as shared_judge
from vtc.tasks.bugs.judge._toolchain import toolchain as toolchain
from vtc.tasks.bugs.judge._types import CompileFailure as CompileFailure
from vtc.tasks.bugs.judge._types import Limits as Limits
from vtc.tasks.bugs.judge._types import NeedsAnotherProcessor as NeedsAnotherProcessor
from vtc.tasks.bugs.judge._types import Program as Program
from vtc.tasks.bugs.judge._types import Run as Run
from vtc.tasks.bugs.judge._types import Status as Status
from vtc.tasks.bugs.judge._types import Unjudgeable as Unjudgeable
