"""`--dry-run`."""

from gca.api import Estimate
from gca.cli.terminal import dollars, say, table
from gca.cli.views.marks import print_title
from gca.projections.output import grouped


def print_estimate(estimate: Estimate) -> None:
    print_title(
        f"An estimate for {estimate.sessions:,} sessions", ["simulated"] * estimate.simulated
    )
    roles = estimate.roles.values()
    rows = [
        [
            name,
            r.model,
            f"{r.calls:,}",
            f"{r.input_tokens:,}",
            f"{r.cached_tokens:,}",
            f"{r.output_tokens:,}",
            dollars(r.usd),
            r.price_source or "-",
        ]
        for name, r in estimate.roles.items()
    ]
    totals = [
        f"{sum(getattr(r, field) for r in roles):,}"
        for field in ("calls", "input_tokens", "cached_tokens", "output_tokens")
    ]
    table(
        ["Role", "Model", "Calls", "Tokens in", "Cached", "Tokens out", "Cost", "Price"],
        [*rows, ["total", "", *totals, dollars(estimate.usd), ""]],
        left=(0, 1, 7),
    )
    served = [(name, role) for name, role in estimate.roles.items() if role.url]
    for url, alike in grouped(served, lambda pair: pair[1].url).items():
        say(f"{url} would get the calls of: {', '.join(name for name, _ in alike)}.")
    say("Nothing was sent. It assumes typical replies and caching, and no retries or reasoning.")
    if estimate.budget is not None and (estimate.usd or 0) > estimate.budget:
        say(
            f"The budget has {dollars(estimate.budget)} left, so it would stop this run part-way.",
            style="yellow",
        )
    if estimate.usd is None:
        say("For a role with no known price, give --ROLE-price INPUT,OUTPUT.")
