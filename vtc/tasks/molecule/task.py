"""Defines the molecule task. RDKit is imported late, so that drawing works without it."""

from collections.abc import Sequence
from pathlib import Path

from vtc.errors import InputError
from vtc.tasks.interface import (
    Baseline,
    Chat,
    Instance,
    Prepared,
    PrepareRequest,
    Submission,
    Task,
    Verdict,
)
from vtc.tasks.molecule import specs, zinc
from vtc.tasks.molecule.answer import NoCredit, extract_answer
from vtc.utils.extras import require


class MoleculeTask(Task):
    """Asks for a molecule whose properties lie within given ranges."""

    version = 1
    smallest_share = 32
    baselines = ("zinc",)
    baselines_read_source = True

    def toolchain(self) -> dict[str, str]:
        require("rdkit", "molecule")
        from vtc.tasks.molecule.chemistry import rdkit_version

        return {"rdkit": rdkit_version()}

    def prepare(self, request: PrepareRequest) -> Prepared:
        self.toolchain()
        from vtc.tasks.molecule.prepare import prepare

        return prepare(request, self.workspace, self.options)

    async def attempt(self, instance: Instance, chat: Chat) -> Submission:
        ranges = [
            {"property": specs.DESCRIPTORS[name].wording, "low": f"{low:g}", "high": f"{high:g}"}
            for name, low, high in specs.from_instance(instance)
        ]
        return Submission(await chat.ask("attempt", ranges=ranges))

    def recall(self, instance: Instance, submission: Submission, characters: int) -> str:
        try:
            return extract_answer(submission.output, cut_off=submission.cut_off)
        except NoCredit:
            return ""

    def score(self, instance: Instance, submissions: Sequence[Submission]) -> list[Verdict]:
        from vtc.tasks.molecule.score import score_replies

        return score_replies(specs.from_instance(instance), submissions, units=self.wants_units)

    def explain(self, instance: Instance, submission: Submission, status: str) -> str | None:
        if status != "off_spec" or submission.answers > 1:
            return None
        require("rdkit", "molecule")
        from vtc.tasks.molecule import chemistry

        try:
            with chemistry.quiet():
                mol = chemistry.parse(extract_answer(submission.output, cut_off=submission.cut_off))
        except NoCredit:  # another version of RDKit has scored it
            return None
        missed = [
            f"{specs.DESCRIPTORS[name].wording} is {value:.5g}, outside {low:g} to {high:g}"
            for name, low, high in specs.from_instance(instance)
            if not low <= (value := chemistry.measure(mol, name)) <= high
        ]
        return f"The molecule is valid, but its {', and its '.join(missed)}." if missed else None

    def picture(self, outcome: str) -> str | None:
        require("rdkit", "molecule")
        from vtc.tasks.molecule.chemistry import picture

        return picture(outcome)

    def baseline(self, name: str, source: Path | None) -> Baseline:
        pool = zinc.load(source, self.workspace)
        if pool.sha256 != zinc.TEXT_SHA256:
            raise InputError(
                f"{source} is not ZINC250k, which baseline/zinc draws from. Leave out source= to "
                "download it."
            )
        return Baseline(
            lambda _, random: Submission(random.choice(pool.smiles)), {"source": pool.sha256}
        )
