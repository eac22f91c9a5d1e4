"""A written report, and the texts that the tests put into theirs."""

import json
import re
from pathlib import Path
from typing import NamedTuple

from gca import api

MARKUP = (
    "</script><script>window.hacked=1</script><img src=x.png onerror='window.hacked=1'>"
    '<!--<script>"{{ 7*7 }}{% raw %}${7*7}&amp;</title></noscript>'
)
HOSTILE = MARKUP + "W" * 300
BRACKETS = "[" * 9_000 + "(" * 9_000
CHECKPOINT = "acme-roleplay-qwen3-32b-sft-mixture-v7-lr2e-5-checkpoint-{}"
STEPS = range(500, 4001, 500)
VERSE = "It’s late.\n\n    So late."
ARABIC = "لا سبب لذلك.\n\n1. يكرر كلامه."
CHINESE = "[他又来了。]（放下书）“你这会子又来做什么？”"


class Report(NamedTuple):
    file: Path
    db: Path
    results: list[api.Results]

    @property
    def ids(self):
        return [found.id for found in self.results]

    @property
    def data(self):
        text = self.file.read_text("utf-8")
        return json.loads(re.search(r'<script id="data"[^>]*>(.*?)</script>', text)[1])


def write_report(db, *results):
    file = api.report([found.id for found in results], db.with_suffix(".html"), db=db)
    return Report(file, db, list(results))
