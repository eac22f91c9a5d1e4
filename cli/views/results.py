"""`gca results` and `gca list`."""

import shlex
from collections.abc import Sequence

from gca.api import Results, Summary
from gca.cli.terminal import Cell, dollars, facts, interval, number, plain, say, table
from gca.cli.views.marks import marks_of, print_heading
from gca.engine.models.secrets import REDACTED
from gca.projections.analysis.against import Against
from gca.projections.analysis.results import model_label
from gca.projections.analysis.spending import Spending

_FAILURES_SHOWN = 5
_REASONS_SHOWN = 2
_STATES = {
    "running": "running. To follow it: gca results {id} --watch",
    "dead": "dead: its process ended without stopping the run. To go on: gca resume {id}",
    "idle": "",
}
_SPARKS = " ▁▂▃▄▅▆▇█"


def histogram(counts: dict[int, int]) -> str:
    """From the least value to the greatest, in 40 bars at most."""
    if not counts:
        return "-"
    low, high = min(counts), max(counts)
    bars = [0] * min(40, high - low + 1)
    for value, count in counts.items():
        bars[(value - low) * len(bars) // (high - low + 1)] += count
    return f"{low} {''.join(_SPARKS[-(-8 * bar // max(bars))] for bar in bars)} {high}"


def reasons_in_a_line(reasons: Sequence[str]) -> str:
    more = len(reasons[_REASONS_SHOWN:])
    return "; ".join([*reasons[:_REASONS_SHOWN], *[f"{more} more in --json"] * bool(more)])


def _scale(found: Summary) -> str:
    return f"{found.scale.id} ({found.scale.summary})" if found.scale else "-"


def tags_in_a_line(found: Summary) -> str:
    return " ".join(f"{key}={value}" for key, value in found.tags.items())


def _sessions(found: Summary) -> str:
    return ", ".join(f"{count} {status}" for status, count in found.sessions if count) or "none"


def _verdict(test: Against) -> str:
    if test.obstacle:
        return f"none against {test.baseline}, as {test.obstacle}"
    words = {
        "better": "better than",
        "worse": "worse than",
        "same": f"the same, within {test.margin or 0:g} points, as",
        "undecided": "undecided against",
    }
    verdict = f"{words[test.verdict]} {test.baseline}"
    if not test.ci95:
        return verdict
    gap = f"{number(test.gap, '+.2f')} on the Average (95%: {interval(test.ci95)})"
    return f"{verdict}: {gap}, after {test.sessions} sessions"


def _spent(spending: Spending) -> str:
    if spending.usd is None and spending.known_usd:
        return f"{dollars(spending.known_usd)} and {spending.unknown_calls} calls of unknown cost"
    return dollars(spending.usd)


def print_results(found: Results) -> None:
    design = found.design
    print_heading(found, f" ({found.id})")
    scenes = f"{found.scenes} scene{'s' * (found.scenes != 1)}"
    material = f"{scenes} ({design.scenes_name}), prompts {design.prompts_name}"
    facts(
        [
            ("Tags", tags_in_a_line(found)),
            ("Protocol", f"{found.protocol}, {material}"),
            *(
                (role.upper() if role == "nsp" else role.title(), model_label(model))
                for role, model in design.models.items()
            ),
            ("Scale", _scale(found)),
            ("Sessions", _sessions(found)),
            ("State", _STATES[found.state].format(id=found.id)),
            *([("Verdict", plain(_verdict(found.against), "bold"))] if found.against else []),
        ]
    )
    if found.sessions.complete:
        say()
        _print_scores(found)
    elif found.sessions.unjudged:
        say(f"Not judged. To score it: gca rejudge {found.id} --judge MODEL")
    say()
    facts(_measurements(found) + _caveats(found))


def _measurements(found: Results) -> list[tuple[str, Cell]]:
    counters, cost = found.gca, found.cost
    pairs: list[tuple[str, Cell]] = []
    if found.bleu is not None:
        pairs.append(("Overlap", f"BLEU {number(found.bleu)}, ROUGE-L {number(found.rouge_l)}"))
    lines = (f"{kind} unknown" if n is None else f"{n:,} {kind}" for kind, n in counters.lines)
    pairs.append(("Lines", ", ".join(lines)))
    pairs.append(("Mended", ", ".join(f"{count:,} {kind}" for kind, count in found.mended.items())))
    if (rounds := counters.rounds).mean is not None:
        drawn = f"{number(counters.nsp_fallback_rate, '.1%')} of speakers drawn by fallback"
        early = f"{number(counters.early_end_rate, '.1%')} of sessions ended early"
        pairs.append(("R", f"mean {number(rounds.mean)}, from {histogram(rounds.counts)}"))
        if counters.nsp_fallback_rate is not None:
            pairs.append(("Turns", f"{drawn}, {early}"))
        elif counters.early_end_rate:
            pairs.append(("Turns", early))
    if cost.calls:
        words = f"{_spent(cost)} for {cost.calls:,} call{'s' * (cost.calls != 1)}"
        if cost.known_usd:
            words += f" ({', '.join(f'{role} {_spent(of)}' for role, of in cost.roles.items())})"
        if found.limits and found.limits.budget is not None:
            words += f", under a budget of {dollars(found.limits.budget)}"
        pairs.append(("Cost", words))
    return [*pairs, ("Digest", found.digest)]


def _caveats(found: Results) -> list[tuple[str, Cell]]:
    pairs: list[tuple[str, Cell]] = [("Note", note) for note in found.notes]
    for failure in found.failures[:_FAILURES_SHOWN]:
        place = f"session {failure.session} ({failure.scene})"
        pairs.append(("Failed", plain(f"{place}: {failure.reason}", "red")))
    if more := len(found.failures[_FAILURES_SHOWN:]):
        pairs.append(("Failed", f"and {more} more, which --json lists"))
    if found.stopped:
        pairs.append(("Stopped", plain(found.stopped, "yellow")))
    against = reasons_in_a_line(found.ranking.reasons)
    return [*pairs, ("Ranking", f"not eligible: {against}" if against else "eligible")]


def _print_scores(found: Results) -> None:
    groups = {name: rule for name, rule in found.rules.items() if name != "upperClipped"}
    if len(found.gca.splits) > 1:
        groups |= dict(list(found.gca.splits.items())[:4])
    runs = found.gca.runs
    several = len(runs.means) > 1
    table(
        ["", "Score", "95% interval", "upperClipped", *groups, *["SD of runs"] * several],
        [
            [
                measure,
                plain(number(score), "bold"),
                interval(found.ci95[measure]),
                number(found.upper_clipped[measure]),
                *(number(group.scores[measure]) for group in groups.values()),
                *[number(runs.sd[measure])] * several,
            ]
            for measure, score in found.scores.items()
        ],
    )
    if several:
        averages = [number(run.scores["Average"]) for run in runs.means.values()]
        say("Average of each run: ", ", ".join(averages[:10]), ", ..." * (len(averages) > 10))
    for name, rule in found.rules.items():
        if rule.sessions != found.sessions.complete:
            say(f"{name} covers only {rule.sessions} sessions. Rescore to cover the rest.")


def print_how_to_resume(found: Results, db: str | None, config: str | None) -> None:
    words = ["gca", "resume", found.id, *(["--db", db] if db else [])]
    limits = found.limits
    in_url = any(REDACTED in model.url for model in found.design.models.values())
    # A resume remembers all but secrets. A file that is read again must not change the budget.
    if limits and config and (in_url or any(a.headers for a in limits.access.values())):
        words += ["--config", config]
        words += [] if limits.budget is None else ["--budget", f"{limits.budget:g}"]
    for role in found.design.called:
        if function := found.design.models[role].function_name:
            words += [f"--{role}", f"FILE.py:{function}"]
    if found.stopped:
        say(found.stopped, style="yellow", stderr=True)
    left = f"Unfinished sessions: {found.sessions.unfinished} of {found.sessions.total}. "
    say(left, "To go on: ", plain(shlex.join(words), "bold"), stderr=True)
    if not found.gca.lines.total:
        say("If the model, URL or a request field was wrong, run anew instead.", stderr=True)


def _marks(found: Summary) -> list[str]:
    unofficial = ["unofficial"] if found.off_protocol else []
    state = [] if found.state == "idle" else [found.state]
    return [*state, *marks_of(found)] + unofficial + [found.kind] * (found.kind != "run")


def print_list(summaries: Sequence[Summary]) -> None:
    tagged = any(found.tags for found in summaries)
    headers = ["Id", "Name", "Created (UTC)", "Sessions", "Average", "Scale", "Marks"]
    table(
        headers + ["Tags"] * tagged,
        [
            [
                found.id,
                found.name,
                f"{found.created:%Y-%m-%d %H:%M}",
                f"{found.sessions.total - found.sessions.unfinished}/{found.sessions.total}",
                number(found.scores["Average"]),
                _scale(found),
                found.unreadable or ", ".join(_marks(found)),
                *[tags_in_a_line(found)] * tagged,
            ]
            for found in summaries
        ],
        left=(0, 1, 2, 5, 6, 7),
    )
