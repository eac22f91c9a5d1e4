"""Scenes in Chinese, from their replies to the terminal."""

import json

import pytest
from nltk.translate.bleu_score import sentence_bleu
from rich.cells import cell_len

from gca import api
from gca.engine.models.readings import TOLERANT
from gca.engine.planning import drafting
from gca.protocol.judge.critiques import find_json, is_critique
from gca.protocol.languages import CHINESE, characters, language_of
from gca.protocol.metrics.overlap import bleu
from gca.protocol.names import ANYONE, END_CHAT
from gca.protocol.play.text import labelled_speaker, named_speaker
from gca.protocol.reading import Content
from gca.protocol.scenes import parse_scene
from gca.protocol.steps import Reply, Request
from tests.support import gca, open_scenes, simulate, write_json

CAST = ["贾宝玉", "甄宝玉", "林黛玉", "晴雯", "哈利·波特", "Environment"]
QUALITY = "Storyline Quality"


def read(role, text, about="林黛玉", **how):
    asked = {"cast": CAST, "language": CHINESE} | how
    return TOLERANT(Request(role, about, 1, 0, 512, "", [], **asked), Content(text))


def with_dialogue(*messages):
    lines = [{"character": "贾宝玉", "message": message} for message in messages]
    return open_scenes()[1] | {"dialogues": lines}


@pytest.mark.parametrize(
    ("said", "language"),
    [
        ("这是 Harry 的扇子，你拿去罢。", CHINESE),
        ("He wrote 再见 on the fan.", None),
        ("今日は天気が良いですね。", None),
        ("……", None),
    ],
)
def test_a_scene_is_known_by_its_dialogue(said, language):
    assert language_of(parse_scene(with_dialogue(said), "")) == language


@pytest.mark.parametrize(
    ("reply", "told"),
    [
        ("【他又来了。】（冷笑）［罢了］请坐。", "[他又来了。]（冷笑）[罢了]请坐。"),
        ("林黛玉：我说：请坐。\n晴雯：是。", "林黛玉: 我说：请坐。\n晴雯: 是。"),
        ("【林黛玉】请坐。", "林黛玉: 请坐。"),
        ("**黛玉：** 请坐。", "林黛玉: 请坐。"),
        ("林黛玉：<think>嗯</think>请坐。", "林黛玉: 请坐。"),
        ("林黛玉: [嗯]请坐。", "林黛玉: [嗯]请坐。"),
        ("我只说一句：请坐。", "我只说一句：请坐。"),
    ],
)
def test_brackets_and_names_are_put_as_the_rules_know_them(reply, told):
    found = read("actor", reply)
    assert (found.text, bool(found.mends)) == (told, told != reply)


def test_environments_brackets_and_english_scenes_are_left_alone():
    assert read("environment", "匾上写着【怡红院】。", "Environment").mends == ()
    assert read("actor", "林黛玉：【嗯】", language=None) == Reply("林黛玉：【嗯】")


@pytest.mark.parametrize(
    ("reply", "meant"),
    [
        ("晴雯。", "晴雯"),
        ("『晴雯』", "晴雯"),
        ("晴雯：我不依。", "晴雯"),
        ("晴雯（她正在气头上）", "晴雯"),
        ("下一位发言者：【晴雯】", "晴雯"),
        ("黛玉刚说完，所以下一个说话的应该是晴雯，因为她被点了名。", "晴雯"),
        ("Next Speaker：黛玉", "林黛玉"),
        ("哈利", "哈利·波特"),
        ("哈利・波特", "哈利·波特"),
        ("环境", "Environment"),
        ("随机", ANYONE),
        ("＜ＥＮＤ　ＣＨＡＴ＞", END_CHAT),
        ("宝玉", None),
        ("晴雯或者黛玉", None),
        ("晴雯，刚才已经说过了", None),
        ("下一位不是晴雯", None),
        ("下一位：晴雯\n不对，她刚说过。", None),
    ],
)
@pytest.mark.parametrize("labelled", [False, True])
def test_the_nsps_choice_is_found_under_either_protocol(reply, meant, labelled):
    parse = labelled_speaker if labelled else named_speaker
    answer = parse(read("nsp", reply, "NSP", labelled=labelled).text)
    assert (answer if answer in (*CAST, ANYONE, END_CHAT) else None) == meant


def test_a_critique_in_full_width_punctuation_keeps_that_of_its_strings():
    reply = f'｛"{QUALITY}"：{{"flaws"：［{{"instance"："他说：好，好"，"severity"：3}}］}}｝'
    told = read("judge", reply, QUALITY)
    assert json.loads(told.text)[QUALITY]["flaws"] == [{"instance": "他说：好，好", "severity": 3}]
    assert told.mends == ("syntax",)


@pytest.mark.parametrize(
    ("reply", "severities"),
    [
        ('{"%s": {"缺陷": [{"实例": "不像", "严重程度": ４}]}}', [4]),
        ('评价如下：{"%s": {"flaws": [{"severity": 2}]}}\n总严重程度：2', [2]),
        ('草稿：{"%s": {"flaws": [{"severity": 1}]}}', None),
        ('{"%s": {"flaws": [{"severity": 1}]}}\n还有一处，严重程度：5', None),
        ('{"%s": {"flaws": [{"severity": 1}], "其他": [{"严重程度": 5}]}}', None),
    ],
)
def test_a_critique_in_chinese_words_is_read_as_one_in_english_is(reply, severities):
    told = find_json(read("judge", reply % QUALITY, QUALITY).text)
    flaws = told[QUALITY]["flaws"] if is_critique(told) else None
    assert (flaws and [flaw["severity"] for flaw in flaws]) == severities


def test_a_dry_run_counts_a_token_for_each_chinese_character():
    def tokens(said):
        scenes = write_json("zh.json", with_dialogue(said))
        return api.estimate(simulate=True, scenes=scenes, rounds=1).roles["judge"].input_tokens

    assert tokens("扇" * 1001) - tokens("扇") == 4 * 1000


def test_a_chinese_import_is_judged_again_as_a_run_is():
    run = api.run(simulate=True, scenes="open-zh", limit=1, rounds=1)
    api.export(run.id, format="coser", output="out")
    again = api.rejudge(api.import_results("out/simulation.json").results.id, simulate=True)
    assert again.scale.judge_prompts == run.scale.judge_prompts
    assert again.scale.helpers["judge"] == run.scale.helpers["judge"]


def test_overlap_counts_characters_and_whole_latin_words():
    assert characters("（笑）OK，１２个") == ["(", "笑", ")", "ok", ",", "12", "个"]
    book, played = "原是这扇子不结实，我早就嫌它了。", "原是那扇子不结实，我早就嫌它了。"
    expected = sentence_bleu([characters(book)], characters(played))
    assert bleu(book, played, characters) == pytest.approx(expected) and expected > 0.8


def test_a_chinese_evaluation_needs_no_setting_and_its_columns_align():
    found = api.run(simulate=True, scenes="open-zh", rounds=3, name="中文")
    assert (found.design.prompts_name, found.valid, found.scenes) == ("open-zh", True, 10)
    assert "count characters: 10." in found.notes[-1]
    assert found.mended["brackets"] and found.bleu > 0
    judged = api.session(None, 1).judge_input
    assert "（" in judged and not {"【", "["} & set(judged)
    assert api.replay().mismatches == []
    _, *table, _ = gca("show", "中文", 1, "--calls").stdout.splitlines()
    assert len(set(map(cell_len, table))) == 1 < len(set(map(len, table)))


def test_english_prompts_for_chinese_scenes_are_kept_with_a_notice(caplog):
    assert simulate(scenes="open-zh", limit=1, rounds=1).design.prompts_name == "open"
    assert "--prompts open-zh" in caplog.text


@pytest.mark.parametrize("known", [True, False])
def test_what_is_made_from_an_evaluation_treats_its_scenes_as_it_did(provider, monkeypatch, known):
    """A log that names no language stands for one of an earlier release."""
    scenes = write_json("zh.json", with_dialogue("【真烦。】原是这扇子不结实。"))
    server = provider(lambda call: "【唉。】原是那扇子不结实。" if call.at(0, 0) else None)
    with monkeypatch.context() as patch:
        if not known:
            patch.setattr(drafting, "language_of", lambda _: None)
        run = server.run(scenes=scenes, rounds=1)
    judged = server.in_lane(1)[0].raw.decode()
    assert (run.bleu > 50, "真烦" not in judged, "唉" not in judged) == (known,) * 3
    assert api.replay().mismatches == []
    assert api.rejudge(run.id, simulate=True).bleu == run.bleu
    api.export(run.id, format="coser", output="out")
    imported = api.import_results("out/simulation.json", "out/evaluation.json")
    assert (imported.differences, imported.other_rouge) == ([], [])
