"""The findings of a comparison, by subject. One that does not apply to it has none."""

from collections.abc import Callable, Iterable

from cod_lib import paper
from cod_lib.algorithms import PAPER
from cod_lib.core import WRONG, join_names
from cod_lib.toolkit import blending, ranking, similarity
from cod_lib.toolkit.analyses import Analyses
from cod_lib.toolkit.findings import Finding, Findings, answered, caution
from cod_lib.toolkit.label_errors import has_labels_to_doubt
from cod_lib.toolkit.ranking.recommending import thresholds_to_use

_MOST_NEWCOMERS = 3


def _paper(result: Analyses) -> Findings:
    papers, said = result.provenance.papers_algorithms, []
    if not (result.provenance.has_papers_tasks and result.provenance.has_only_papers_tasks):
        return Findings()
    if result.claims is not None:
        holds, fails = ((result.claims["verdict"] == word).sum() for word in ("holds", "FAILS"))
        said.append(f"{holds} of the paper's {holds + fails} testable claims hold.")
    if len(papers) > 1:
        gap = paper.agreement(paper.compare_with_printed(result.matrix.loc[papers, papers]))
        said.append(f"Our distances differ from those that it printed by {gap}.")
    return Findings(answered("paper", said, "Does the paper hold?"))


def _update(result: Analyses) -> Findings:
    return Findings() if result.settings.old is None else result.update.findings


def _ranking(result: Analyses) -> Findings:
    if not result.has_truth:
        return Findings()
    found = ranking.which_is_best(result.leaderboard, result.held_out)
    if leaks := result.provenance.leaks:
        of = " of {}" * (len(result.held_out) > 1)
        names = [f"“{name}”{of.format(task)}" for task, own in leaks.items() for name in own]
        alone = "it alone gives" if len(names) == 1 else "each alone gives"
        answer = f"Check the input {join_names(names)} first: {alone} the target away."
        advice = "If it will not be known when you predict, leave it out with `drop`. If it will:"
        found[0] = found[0]._replace(answer=answer, evidence=f"{advice} {found[0].text}")
    if result.thresholds is not None:
        said = thresholds_to_use(result.thresholds, result.positive, result.settings.miss_cost)
        found.insert(1, said if len(result.held_out) == 1 else _on_detail(result, said))
    return found


def _on_detail(result: Analyses, finding: Finding) -> Finding:
    return finding._replace(answer=f"On {result.detail}: {finding.answer}")


def _likeness(result: Analyses) -> Findings:
    if len(result.models) < 2:
        return Findings()
    first, *rest = similarity.which_are_alike(result.similarity, result.unit)
    if any(WRONG in task.classes for task in result.held_out.values()):
        bound = "That counts where one is right and the other wrong, which is a lower bound on COD."
        first = first._replace(evidence=f"{first.evidence} {bound}".strip())
    return Findings([first, *rest])


def _newcomers(result: Analyses) -> Findings:
    if (both := result.among_published) is None or len(both.models) > len(PAPER) + _MOST_NEWCOMERS:
        return Findings()
    said = [
        f"{name} behaves most like the paper's {row.idxmin()}, {row.min():.1%} away."
        for name, row in both.matrix.iloc[len(PAPER) :, : len(PAPER)].iterrows()
    ]
    return Findings(answered("newcomers", said, "Is it new?"))


def _blend(result: Analyses) -> Findings:
    if len(result.models) < 2 or not result.has_truth or result.task.graded is not None:
        return Findings()
    blends = {name: result.blend(name) for name in result.held_out}
    first, *rest = blends[result.detail].findings
    if len(blends) > 1:
        rest.insert(0, _on_detail(result, first)._replace(question=""))
        first = blending.across_tasks(blends)
    # It is one of the main answers only if the reader has something to gain.
    is_worth_it = 2 * sum(own.summary["worth_it"] for own in blends.values()) >= len(blends)
    return Findings([first if is_worth_it else first._replace(question=""), *rest])


def _labels(result: Analyses) -> Findings:
    if len(result.models) < 2 or not has_labels_to_doubt(result.task):
        return Findings()
    count, cases = len(result.suspects(result.detail)), len(result.task.truth)
    answer = f"On {count:,} of {cases:,} cases, the models agree on a class that is not the label."
    where = "To check those labels, start at the top of suspects.csv, or of result.suspects()."
    said = Finding("suspects", answer, where * bool(count))
    return Findings([said if len(result.held_out) == 1 else _on_detail(result, said)])


SUBJECTS: dict[str, Callable[[Analyses], Findings]] = {
    "paper": _paper,
    "update": _update,
    "ranking": _ranking,
    "likeness": _likeness,
    "newcomers": _newcomers,
    "blend": _blend,
    "labels": _labels,
}


def findings(result: Analyses, subjects: Iterable[str] = SUBJECTS) -> Findings:
    """Those on these subjects, and then the cautions that concern them all."""
    if subjects is SUBJECTS and result.settings.old is not None:
        subjects = [name for name in SUBJECTS if name != "blend"]  # nobody asked for a third model
    answers = [own for name in subjects for own in SUBJECTS[name](result)]
    cautions = [*result.left_out, *map(caution, result.provenance.cautions)]
    return Findings(dict.fromkeys(answers + cautions))
