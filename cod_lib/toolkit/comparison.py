"""The one result, whichever way the predictions came: its findings, figures and report."""

from __future__ import annotations

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from cod_lib.core import InputError, resolve_name, warn
from cod_lib.settings import Judging, takes
from cod_lib.storage.files import write_atomically
from cod_lib.toolkit import figures
from cod_lib.toolkit.analyses import Analyses
from cod_lib.toolkit.answers import SUBJECTS, findings
from cod_lib.toolkit.findings import Findings, as_html

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Comparison(Analyses):
    """The result of `compare`, `compare_predictions`, `load_predictions` and `Run.comparison`.

    Each analysis is computed when it is first asked for. Tables hold fractions, not percentages.
    As the last line of a notebook's cell, it shows its findings and its ranking.

    Parameters
    ----------
    held_out : mapping of str to HeldOut
        The predictions for each dataset.
    settings : Settings, optional
        The options that were given.
    provenance : Provenance, optional
        How the predictions were made, and what was left out.

    Attributes
    ----------
    models : list of str
        The models' names.
    held_out, as_given : mapping of str to HeldOut
        The predictions, with and without the threshold that the settings may ask for.
    detail : str
        The dataset that is shown in detail, whose predictions are `task`.
    failures : list of dict
        For each model that failed, the `task`, `algorithm`, `repeat` and `error`.

    Examples
    --------
    >>> import pandas as pd
    >>> from cod_lib import compare_predictions
    >>> answers = {"truth": "aabbaabb", "old": "aabbabab", "new": "aabbaaba"}
    >>> result = compare_predictions(pd.DataFrame({k: list(v) for k, v in answers.items()}))
    >>> result.matrix
           old    new
    old  0.000  0.375
    new  0.375  0.000
    """

    def __repr__(self) -> str:
        return f"{self.unit.distance} between {len(self.models)} models:\n{self.matrix.round(3)}"

    def _repr_html_(self) -> str:
        table = self._ranking if self.has_truth else self.matrix
        return as_html(Findings(self.findings.answers() + self.findings.cautions()), table)

    @takes(Judging)
    def with_settings(self, **options: Any) -> Comparison:
        """Judge the same predictions in another way. Nothing is fitted again.

        Parameters
        ----------
        **options

        Returns
        -------
        Comparison
            A new one, with the other settings as they were.

        Examples
        --------
        >>> import pandas as pd
        >>> from cod_lib import compare_predictions
        >>> answers = {"truth": "aabbaabb", "old": "aabbabab", "new": "aabbaaba"}
        >>> result = compare_predictions(pd.DataFrame({k: list(v) for k, v in answers.items()}))
        >>> result.metric, result.with_settings(metric="recall").metric
        ('accuracy', 'recall')
        """
        return Comparison(self.as_given, self.settings.updated(options, Judging), self.provenance)

    @cached_property
    def ranking(self) -> pd.DataFrame:
        """A row per model and one for a constant baseline, best first.

        The columns are the `metric`, its `mean`, the 95% confidence interval from `low` to `high`,
        and `p_vs_best`, which from 0.05 up means that the model may be the best. With `miss_cost`
        there is each one's `threshold` too.
        """
        table = self._ranking  # which needs the truth
        for own in SUBJECTS["ranking"](self).cautions():
            warn(own.text)
        return table

    @property
    def _ranking(self) -> pd.DataFrame:
        table = self.leaderboard.table
        return table if self.thresholds is None else table.join(self.thresholds)

    @property
    def verdict(self) -> str:
        """Sentences that say which model is best, and what to beware of."""
        _ = self.ranking  # which needs the truth, and warns
        return "\n".join(own.text for own in self.findings_about("ranking"))

    @cached_property
    def findings(self) -> Findings:
        """Every answer that applies, and the cautions, as the terminal and the report give them."""
        return findings(self)

    def findings_about(self, *subjects: str) -> Findings:
        """Give only some of the findings, with the cautions that concern them all.

        Parameters
        ----------
        *subjects : {"paper", "update", "ranking", "likeness", "newcomers", "blend", "labels"}
            Those that do not apply to these predictions add nothing.

        Returns
        -------
        Findings
            A list that shows itself as sentences.

        Examples
        --------
        >>> import pandas as pd
        >>> from cod_lib import compare_predictions
        >>> answers = {"truth": "aabbaabb", "old": "aabbabab", "new": "aabbaaba"}
        >>> result = compare_predictions(pd.DataFrame({k: list(v) for k, v in answers.items()}))
        >>> result.findings_about("likeness")[0].answer
        'old and new disagree on 37.5% of the cases (95% CI 9.0% to 75.8%).'
        """
        return findings(self, [resolve_name(name, SUBJECTS, "subject") for name in subjects])

    def report(self, path: str | Path) -> Path:
        """Write the report: a page that opens offline, and beside it a file with its rows.

        It holds rows of your data, unless the setting `no_rows` is true.

        Parameters
        ----------
        path : str or Path
            The file to write, such as "report.html".

        Returns
        -------
        Path
            That file.

        Examples
        --------
        >>> import pandas as pd
        >>> from cod_lib import compare_predictions
        >>> answers = {"truth": "aabbaabb", "old": "aabbabab", "new": "aabbaaba"}
        >>> result = compare_predictions(pd.DataFrame({k: list(v) for k, v in answers.items()}))
        >>> result.report("report.html").name
        'report.html'
        """
        from cod_lib.toolkit.report.page import ROWS, report_files, rows_file  # a slow import

        if (path := Path(path).expanduser()).is_dir():
            raise InputError(f"Cannot write the report to {path}, which is a folder. Name a file.")
        rows, files = path.with_name(rows_file(path.name)), report_files(self, path.name)
        is_ours = rows.is_file() and rows.read_bytes().startswith(ROWS.encode())
        if rows.exists() and not is_ours and rows.name in files:
            raise InputError(f"This would overwrite {rows}, which cod-lib did not write.")
        for name, content in files.items():
            write_atomically(path.with_name(name), content)
        if is_ours and rows.name not in files:
            rows.unlink()
        return path

    def figure(self, name: str) -> Figure | None:
        """Draw one of the report's figures.

        Parameters
        ----------
        name : str
            One of ranking, boxplots, score_overview, score_over_time, calibration, residuals,
            critical_difference, likeness, stress_map, figure5_continuous, newcomers and blend.

        Returns
        -------
        Figure or None
            None if it does not apply to these predictions.

        Examples
        --------
        >>> import pandas as pd
        >>> from cod_lib import compare_predictions
        >>> answers = {"truth": "aabbaabb", "old": "aabbabab", "new": "aabbaaba"}
        >>> result = compare_predictions(pd.DataFrame({k: list(v) for k, v in answers.items()}))
        >>> result.figure("ranking").savefig("ranking.pdf")
        """
        return figures.draw(self, resolve_name(name, figures.FIGURES, "figure"))

    def heatmap(self, **options: object) -> Figure:
        """Draw the COD matrix, with similar models next to each other.

        Parameters
        ----------
        **options
            Keywords of `plots.heatmap`, such as `title`, `width` and `ax`.

        Returns
        -------
        Figure or Axes
            The new figure, or `ax` if it was given.

        Examples
        --------
        >>> import pandas as pd
        >>> from cod_lib import compare_predictions
        >>> answers = {"truth": "aabbaabb", "old": "aabbabab", "new": "aabbaaba"}
        >>> result = compare_predictions(pd.DataFrame({k: list(v) for k, v in answers.items()}))
        >>> result.heatmap(width=3.5).savefig("heatmap.pdf")
        """
        return figures.heatmap(self, **options)

    def map(self, method: str = "stress", **options: object) -> Figure:
        """Draw the models as points, so that those that agree lie close together.

        Parameters
        ----------
        method : {"stress", "classical"}
            The map of least stress, or the paper's kind, whose distances are further off.
        **options
            Keywords of `plots.map_figure`, such as `title`, `families`, `width` and `ax`.

        Returns
        -------
        Figure or Axes
            The new figure, or `ax` if it was given.

        Examples
        --------
        >>> import pandas as pd
        >>> from cod_lib import compare_predictions
        >>> answers = {"truth": "aabbaabb", "old": "aabbabab", "new": "aabbaaba"}
        >>> result = compare_predictions(pd.DataFrame({k: list(v) for k, v in answers.items()}))
        >>> result.map(title="Two models", width=3.5).savefig("map.pdf")
        """
        return figures.model_map(self, method, **options)

    def boxplots(
        self, task: str | None = None, whiskers: str | None = None, *, width: float | None = None
    ) -> Figure:
        """Draw each model's scores over the folds of one dataset, with a panel per metric.

        Parameters
        ----------
        task : str, optional
            The dataset. By default the one in `detail`.
        whiskers : {"extremes", "tukey"}, optional
            Whether the whiskers reach the extremes, or the last fold within 1.5 times the box's
            length. By default as in the settings.
        width : float, optional
            The figure's width in inches, such as 3.5 for a journal's column.

        Returns
        -------
        Figure
            A new figure, which a notebook shows and `savefig` saves.

        Examples
        --------
        >>> import pandas as pd
        >>> from cod_lib import compare_predictions
        >>> answers = {"truth": "aabbaabb", "old": "aabbabab", "new": "aabbaaba"}
        >>> result = compare_predictions(pd.DataFrame({k: list(v) for k, v in answers.items()}))
        >>> result.boxplots().axes[0].get_title()
        'Accuracy'
        """
        return figures.boxplots(self, task, whiskers, width)
