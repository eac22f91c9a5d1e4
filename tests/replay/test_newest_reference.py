"""`coser-624efc5` and its variants against the authors' code at that commit."""

from dataclasses import replace
from itertools import cycle

import pytest

from gca import api
from gca.engine.sources import pinned_files
from gca.engine.sources.pins import PINS, RUN_PINS
from gca.protocol.names import ROLES
from gca.protocol.versions import COSER_624EFC5, COSER_GCA_1_1, PROTOCOLS
from tests.protocol.test_newest_rules import VECTORS
from tests.support import gca, simulate

NEWEST = {"protocol": COSER_624EFC5.name, "prompts": "coser", "limit": 1}


@pytest.fixture
def official(checkout):
    """Without the stored runs, which are slow to copy."""
    pinned_files.fetch(PINS.keys() - RUN_PINS.keys(), checkout)
    return pinned_files.cache_folder()


def theirs(checkout):
    proof = api.replay(reference=checkout)
    assert proof.mismatches == []
    return proof.reference


@pytest.mark.parametrize("model", ["claude-3", "llama3.1"])
def test_awkward_choices_and_faults_match(official, provider, model):
    replies = cycle([*[""] * 6, *(v for v in VECTORS if v != "Next Speaker: <END CHAT>")])

    def script(call):
        if call.who.role == "nsp":
            return next(replies).replace("Anna", "Mr. Bennet")
        return "[Hm.] Well?" if call.at(0) and call.who.call % 3 else None

    server = provider(script)
    roles = dict.fromkeys(ROLES, model)
    server.run(**NEWEST, **roles, reading="literal", keep_going=True, continue_from=1)
    checked = theirs(official)
    assert (checked.commit[:7], checked.compared["requests"]) == ("624efc5", len(server.calls))
    assert {"C07", "C21", "C24"}.isdisjoint(checked.departures)


def test_an_official_run_has_the_protocols_own_label(official):
    assert simulate(**NEWEST, scenes=None).protocol == COSER_624EFC5.name


def test_a_variant_read_tolerantly_in_chinese_matches(official):
    sampled = {"temperature": 0.7, "sampling": {"top_p": 0.9}}
    simulate(**NEWEST, scenes="open-zh", rounds=3, actor=sampled, simulate={"faults": 0.2})
    checked = theirs(official)
    assert checked.compared["scores"] == 4
    assert {"rounds", "Chinese", "tolerant reading"} <= set(checked.departures)
    assert "the actor's temperature, which was set off-protocol" in checked.unchecked


@pytest.mark.parametrize(
    "rules",
    [
        ("nsp_reasons", "official_prompts"),
        ("nsp_labelled",),
        ("nsp_keeps_replies",),
        ("names_lines",),
        ("reads_thoughts",),
        ("formula",),
    ],
    ids=lambda rules: rules[0],
)
def test_any_one_rule_of_1_1_in_its_place_fails(official, provider, monkeypatch, rules):
    changed = replace(COSER_624EFC5, **{name: getattr(COSER_GCA_1_1, name) for name in rules})
    monkeypatch.setitem(PROTOCOLS, changed.name, changed)

    def script(call):
        if call.who.role == "judge":
            return f'{{"{call.who.about}": {{"flaws": []}}}}'
        return "So.\nNext Speaker: Mr. Bennet" if call.who.role == "nsp" else "Well?"

    provider(script).run(**NEWEST, rounds=2)
    assert gca("replay").exit_code == 0
    (found,) = api.replay(reference=official).mismatches
    assert found.field.startswith("scores" if "formula" in rules else "request.")


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_the_official_prompts_written_out_are_still_the_official_ones(official, protocol):
    assert gca("prompts", "mine", "--from", "coser", "--protocol", protocol).exit_code == 0
    found = simulate(prompts="mine", protocol=protocol, limit=1, rounds=1)
    assert found.design.prompts == PROTOCOLS[protocol].official_prompts
