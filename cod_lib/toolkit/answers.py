"""The findings of a comparison, by subject. One that does not apply to it has none."""

from collections.abc import Callable, Iterable

from cod_lib import paper
from cod_lib.algorithms import PAPER
from cod_lib.toolkit import blending, ranking, similarity
from cod_lib.toolkit.analyses import Analyses
from cod_lib.toolkit.findings import Findings, answered, caution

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
    return ranking.which_is_best(result.leaderboard, result.held_out)


def _likeness(result: Analyses) -> Findings:
    if len(result.models) < 2:
        return Findings()
    return similarity.which_are_alike(result.similarity, result.unit)


def _newcomers(result: Analyses) -> Findings:
    if (both := result.among_published) is None or len(both.models) > len(PAPER) + _MOST_NEWCOMERS:
        return Findings()
    said = [
        f"{name} behaves most like the paper's {row.idxmin()}, {row.min():.1%} away."
        for name, row in both.matrix.iloc[len(PAPER) :, : len(PAPER)].iterrows()
    ]
    return Findings(answered("newcomers", said, "Is it new?"))


def _blend(result: Analyses) -> Findings:
    if len(result.models) < 2 or not result.has_truth:
        return Findings()
    if len(result.held_out) == 1:
        return result.blend().findings
    verdict, *rest = result.blend(result.detail).findings
    verdict = verdict._replace(answer=f"On {result.detail}: {verdict.answer}", question="")
    overall = blending.across_tasks({name: result.blend(name) for name in result.held_out})
    return Findings([overall, verdict, *rest])


SUBJECTS: dict[str, Callable[[Analyses], Findings]] = {
    "paper": _paper,
    "update": _update,
    "ranking": _ranking,
    "likeness": _likeness,
    "newcomers": _newcomers,
    "blend": _blend,
}


def findings(result: Analyses, subjects: Iterable[str] = SUBJECTS) -> Findings:
    """Those on these subjects, and then the cautions that concern them all."""
    answers = [own for name in subjects for own in SUBJECTS[name](result)]
    return Findings(
        dict.fromkeys([*answers, *result.left_out, *map(caution, result.provenance.cautions)])
    )
