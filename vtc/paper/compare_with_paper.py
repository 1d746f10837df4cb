"""Shows a study's configurations among the 24 that the paper prints in Table 10."""

from itertools import chain

from vtc.errors import InputError
from vtc.paper.configuration_tables import Entry, as_table, main_entries
from vtc.paper.headings import scope, task_title
from vtc.paper.printed import read_cells
from vtc.paper.study import Study
from vtc.records.draws import DEFAULT_EDITION
from vtc.report.series import Series
from vtc.report.table import Table
from vtc.settings.compose import task_settings

_MARK = " (printed)"
_CAVEAT = (
    "Rows marked as printed are the paper's. Its prompts are not available, so the other rows were "
    "made with this project's own, and a difference may be due to the prompt"
)


def compare_with_paper(study: Study) -> Table:
    """Returns Table 10 with the printed rows, for the tasks that were run as in the paper."""
    printed = read_cells("table10")
    tasks = {
        task: runs
        for task, runs in study.main().items()
        if task in printed
        and runs[0].configuration.edition == DEFAULT_EDITION
        and study.budgets[task] == task_settings(task).budget
    }
    if not tasks:
        raise InputError(
            "No task has draws of its paper edition at the paper's budget, so nothing can be shown "
            "beside the paper. Leave out --paper."
        )
    comparable = list(chain(*tasks.values()))
    ours = main_entries(study, comparable, ("quality", "vtc"))
    theirs = [
        Entry(label._replace(model=label.model + _MARK), task, metric, title, cell.value)
        for task, metric, title in dict.fromkeys((e.task, e.metric, e.title) for e in ours)
        for label, cell in printed[task][metric].items()
    ]
    if taken := {entry.label for entry in ours} & {entry.label for entry in theirs}:
        raise InputError(
            f"{taken.pop()} would pass for a printed row. Give it another name in the 'model' "
            "column."
        )

    heading = [*scope(study, comparable), _CAVEAT]
    for task, runs in tasks.items():
        if (count := len(runs[0].instances)) != (whole := task_settings(task).paper_instances):
            heading.append(
                f"{task_title(task)}: {count} of the {whole} instances, so not like for like"
            )
    if left_out := [task_title(task) for task in study.main() if task not in tasks]:
        heading.append(f"Left out, as not the paper's edition or budget: {', '.join(left_out)}")
    table = as_table([*theirs, *ours], heading)
    labels = {entry.label for entry in theirs}
    for row in table.rows:
        row["printed"] = Series.of(row).variant in labels
    return table
