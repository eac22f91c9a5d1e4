"""gca's jobs as typed functions, one for each command. docs/api.md is the guide.

Each function blocks until its job is done, also inside a notebook's running event loop. Each takes
`db`, which defaults to the variable GCA_DB and then to `gca.db`. An evaluation is named by its name
or the start of its id, and defaults to the latest. Results are frozen pydantic models, and every
error that gca raises on purpose is a `GcaError`.
"""

from gca.api.analysing import Rebuilt, anchor, diagnose, explain, rebuild, rescore
from gca.api.auditing import replay
from gca.api.calibrating import calibrate, estimate_calibration
from gca.api.comparing import compare
from gca.api.drafts.estimating import Estimate
from gca.api.driving import Interrupted
from gca.api.exporting import Exported, export
from gca.api.extending import estimate_extension, extend
from gca.api.housekeeping import remove, rename, restore, tag
from gca.api.importing import import_results
from gca.api.judging import estimate_judging, judge
from gca.api.live.evaluator import Evaluator
from gca.api.live.outcomes import Played, Scored
from gca.api.live.rewards import training_rows, trl_reward, verl_reward
from gca.api.material import fetch, scenes, write_prompts
from gca.api.merging import Merged, import_store
from gca.api.options import Options
from gca.api.panelling import PanelSummary, panels
from gca.api.reading import (
    evaluations,
    events,
    request_bytes,
    response_bytes,
    results,
    session,
    session_rows,
)
from gca.api.reporting import report
from gca.api.result_files import Imported
from gca.api.running import estimate, rejudge, rejudge_all, resume, run
from gca.api.simulating import Demo, demo, simulated_server
from gca.api.watching import watch
from gca.engine.models.functions import Answer, Call
from gca.engine.run.live import Progress
from gca.projections.analysis.anchoring import Anchoring
from gca.projections.analysis.details import SessionDetail
from gca.projections.analysis.diagnosis import Diagnosis
from gca.projections.analysis.rescoring import Rescoring
from gca.projections.analysis.results import Results, Summary
from gca.projections.calibration.calibration import Calibration
from gca.projections.comparing.comparison import Comparison
from gca.projections.comparing.explanation import Explanation
from gca.protocol.errors import BadInput, GcaError, Mismatch, SessionFailed, Stopped, StoreError
from gca.protocol.judge.scoring import Judgement, protocol_score
from gca.protocol.scenes import Scene
from gca.protocol.steps import Message
from gca.replay.outcome import Replay

__all__ = [
    "Anchoring",
    "Answer",
    "BadInput",
    "Calibration",
    "Call",
    "Comparison",
    "Demo",
    "Diagnosis",
    "Estimate",
    "Evaluator",
    "Explanation",
    "Exported",
    "GcaError",
    "Imported",
    "Interrupted",
    "Judgement",
    "Merged",
    "Message",
    "Mismatch",
    "Options",
    "PanelSummary",
    "Played",
    "Progress",
    "Rebuilt",
    "Replay",
    "Rescoring",
    "Results",
    "Scene",
    "Scored",
    "SessionDetail",
    "SessionFailed",
    "Stopped",
    "StoreError",
    "Summary",
    "anchor",
    "calibrate",
    "compare",
    "demo",
    "diagnose",
    "estimate",
    "estimate_calibration",
    "estimate_extension",
    "estimate_judging",
    "evaluations",
    "events",
    "explain",
    "export",
    "extend",
    "fetch",
    "import_results",
    "import_store",
    "judge",
    "panels",
    "protocol_score",
    "rebuild",
    "rejudge",
    "rejudge_all",
    "remove",
    "rename",
    "replay",
    "report",
    "request_bytes",
    "rescore",
    "response_bytes",
    "restore",
    "results",
    "resume",
    "run",
    "scenes",
    "session",
    "session_rows",
    "simulated_server",
    "tag",
    "training_rows",
    "trl_reward",
    "verl_reward",
    "watch",
    "write_prompts",
]
