"""The jobs that derive something from the log. None of them calls a model or adds an event."""

import pkgutil
import runpy
import sys
from pathlib import Path

from gca.api.opening import PathLike, opened, viewing
from gca.projections.analysis import anchoring, diagnosis, rescoring
from gca.projections.comparing import explanation
from gca.projections.output import Output
from gca.projections.tables.rows import REBUILT_TABLES
from gca.projections.tables.view import View, all_evaluations
from gca.protocol.errors import BadInput
from gca.protocol.judge.scoring import VARIANTS, ScoringRule


class Rebuilt(Output):
    rows: dict[str, int]
    damage: list[str]
    """Streams that break their hash chain. Their sessions have no score."""


def rebuild(*, db: PathLike | None = None) -> Rebuilt:
    """Derive every table again, from the events alone."""
    with opened(db, write=True) as space:
        space.projector.rebuild()
        with space.reading():
            damaged = space.tables.utils.query(
                "SELECT name, stopped AS reason FROM evaluations "
                "WHERE design IS NULL AND NOT removed UNION ALL "
                "SELECT name, reason FROM sessions JOIN evaluations USING (evaluation) "
                "WHERE status = 'damaged' AND NOT removed"
            )
            return Rebuilt(
                rows={table.name: space.tables.count(table) for table in REBUILT_TABLES},
                damage=[f"{row['name']}: {row['reason']}" for row in damaged],
            )


def rescore(
    rule: str | ScoringRule, evaluation: str | None = None, *, db: PathLike | None = None
) -> list[rescoring.Rescoring]:
    """Add a rule's scores beside the protocol's, for one evaluation or for all.

    `rule` is a built-in's name, `module:function`, or a function from a `Judgement` to a number.
    Its scores replace those of an earlier rule with the same name.
    """
    if isinstance(rule, str):
        name, function = _find_rule(rule)
    else:
        name, function = f"{rule.__module__}:{getattr(rule, '__name__', 'rule')}", rule
    with opened(db, write=True) as space:
        space.projector.refresh()
        with space.tables.transaction(write=True):
            readable = [row for row in all_evaluations(space.tables) if row.design]
            views = (
                [space.view(evaluation)]
                if evaluation
                else [View(space.tables, row) for row in readable]
            )
            return [rescoring.rescore(view, name, function) for view in views]


def _find_rule(name: str) -> tuple[str, ScoringRule | None]:
    """Its name as it is stored, and its function unless it is built in."""
    spelled = name.replace("-", "").replace("_", "").lower()
    if known := [variant for variant in VARIANTS if variant.lower() == spelled]:
        return known[0], None
    module, colon, function = name.rpartition(":")
    if not colon:
        raise BadInput(f"There is no rule {name!r}. Use {', '.join(VARIANTS)} or module:function.")
    sys.path.insert(0, here := str(Path.cwd()))  # As with `python -m`.
    try:
        is_file = module.endswith(".py")
        rule = runpy.run_path(module)[function] if is_file else pkgutil.resolve_name(name)
    except Exception as error:
        raise BadInput(f"Cannot load the rule {name}: {type(error).__name__}: {error}") from error
    finally:
        sys.path.remove(here)
    return name, rule


def diagnose(evaluation: str | None = None, *, db: PathLike | None = None) -> diagnosis.Diagnosis:
    """Floors, flaw counts, the effect of length, and the smallest difference that can be found."""
    with viewing(db, evaluation) as view:
        return diagnosis.diagnose(view)


def explain(
    evaluation: str | None = None, other: str | None = None, *, db: PathLike | None = None
) -> explanation.Explanation:
    """The points that each kind of flaw cost an evaluation, or cost it more than the `other`."""
    with opened(db) as space, space.reading():
        second = None if other is None else space.view(other)
        return explanation.explain(space.view(evaluation), second)


def anchor(evaluation: str | None = None, *, db: PathLike | None = None) -> anchoring.Anchoring:
    """The V09 verdict. Raises `BadInput` unless the evaluation is set up as the anchor was."""
    with viewing(db, evaluation) as view:
        return anchoring.anchoring(view)
