"""Import paths that earlier releases had, and where their names live now.

A program written against a release keeps working, silently, through this one table. Nothing in
the package or its notebooks uses the old paths.
"""

import sys
from collections.abc import Callable
from functools import partial
from importlib import import_module
from importlib.abc import Loader, MetaPathFinder
from importlib.machinery import ModuleSpec
from types import ModuleType

import lazy_loader

# For each old module: the modules that its names are now in. A renamed one is written old=new.
MOVED = {
    "advice": {
        "toolkit.blending": "best_weights blend blend_loss",
        "toolkit.ranking": "which_is_best",
        "toolkit.similarity": "which_are_alike",
        "toolkit.updates": "what_changed",
        "toolkit.what_next": "Experience=PastResults STRATEGIES coverage "
        "leave_out=leave_one_task_out regrets suggest summarise_regrets",
    },
    "api": {
        "toolkit.api": "compare compare_predictions diff load_predictions",
        "toolkit.comparison": "Comparison",
    },
    "catalogue": {"experiment": "CATALOGUE PAPER make_algorithm"},
    "claims": {"paper.claims": "check_claims"},
    "errors": {"core": "InputError InputWarning require_whole_number resolve_name"},
    "held_out": {"core": "HeldOut"},
    "lesson": {"paper.plane": "Plane"},
    "measures": {
        "core": "Map by_pair classical_mds cod cod_matrix count_violations error_rates "
        "fold_bounds mean_distance mean_over_tasks nearest_neighbours overall_cod task_cod "
        "triangle_bound whole_percent",
        "experiment": "positive_classes",
        "measures": "averaging=describe_averaging colouring=colour_by_quality "
        "intervals=cod_intervals",
        "toolkit.ranking": "calibration_curves standing=leaderboard threshold_curves",
        "toolkit.similarity": "likeness",
        "toolkit.updates": "Diff slices_by_pair",
    },
    "measures.slices": {"toolkit.updates": "find_slices"},
    "models": {"experiment": "describe_algorithms make_algorithms"},
    # A model from `make_algorithm` that a user has pickled names this function.
    "models.preparing": {"experiment.models.preprocessing": "_nominal_columns"},
    "outputs": {"core": "Unit", "core.prediction_types": "Labels Numbers"},
    "paper": {"paper": "beside_printed=compare_with_printed oriented=align_with_printed"},
    "plots": {
        "toolkit.blending": "blend_figure",
        "toolkit.ranking": "calibration_figure critical_difference_diagram curve_figure "
        "fit_figure ranking_figure score_boxplots score_overview threshold_figure",
        "toolkit.similarity": "likeness_figure",
        "toolkit.what_next": "regret_figure",
    },
    "plots.lesson": {
        "paper.lesson_figures": "classes_figure comparison_figure convergence_figure "
        "difference_figure regions_figure triangle_figure weighted_figure"
    },
    "published": {"paper.published": "beside_published published_labels"},
    "run": {"experiment": "Run"},
    "running": {"experiment": "Experiment assign_folds cross_validate"},
}
_STILL_THERE = {"measures", "paper", "plots"}  # these call `attach`; the others have no file
_GONE = {f"cod_lib.{module}" for module in MOVED.keys() - _STILL_THERE}


def attach(package: str, file: str) -> tuple[Callable, Callable, list[str]]:
    """Return a package's `__getattr__`, `__dir__` and `__all__`, with its released names too.

    Its present names are those in its `__init__.pyi`. All are imported on first use.
    """
    find_present, _, present = lazy_loader.attach_stub(package, file)
    names = sorted([*present, *_moved_from(package)])

    def find(name: str) -> object:
        return find_present(name) if name in present else _find_released(package, name)

    return find, lambda: names, names


def _moved_from(module: str) -> dict[str, tuple[str, str]]:
    return {
        name.partition("=")[0]: (f"cod_lib.{home}", name.rpartition("=")[2])
        for home, names in MOVED.get(module.removeprefix("cod_lib."), {}).items()
        for name in names.split()
    }


def _find_released(module: str, name: str) -> object:
    if place := _moved_from(module).get(name):
        return getattr(import_module(place[0]), place[1])
    # After `import cod_lib`, calling one of its functions used to make these available.
    if (submodule := f"{module}.{name}").removeprefix("cod_lib.") in MOVED:
        return import_module(submodule)
    raise AttributeError(f"module {module!r} has no attribute {name!r}")


class _GoneModules(MetaPathFinder, Loader):
    """Makes a module for each old path that no longer has a file."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        return ModuleSpec(name, self, is_package=True) if name in _GONE else None

    def exec_module(self, module: ModuleType) -> None:
        names = list(_moved_from(module.__name__))
        find = partial(_find_released, module.__name__)
        vars(module).update(__getattr__=find, __dir__=lambda: names, __all__=names)


# First, or a `__pycache__` that was left behind in an old folder would pass for the package.
sys.meta_path.insert(0, _GoneModules())
