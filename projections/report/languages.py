"""The scenes that an evaluation read as Chinese. No table holds that, so it comes from the plan."""

from contextlib import suppress

from eventsourcing.persistence import StoredEvent

from gca.engine.log.events import EvaluationStarted, PlanExtended
from gca.engine.log.streams import decode, verified
from gca.projections.tables.view import View
from gca.protocol.errors import GcaError

_STREAM = (
    "SELECT originator_id, originator_version, topic, state FROM events "
    "WHERE originator_id = ? ORDER BY originator_version"
)


def chinese_scenes(view: View) -> list[str]:
    stored = [StoredEvent(*row) for row in view.tables.query(_STREAM, view.id)]
    found: list[str] = []
    with suppress(GcaError):  # The replay tells of a damaged log.
        for link in verified(view.id, stored):
            match decode(link).event:
                case EvaluationStarted(plan=roster) | PlanExtended(added=roster):
                    found += [scene.id for scene in roster.scenes if scene.language]
    return found
