// Two takes on one scene, side by side.

import { dimensionCritique, scoreStrip, scoringKey } from "./critique.js";
import { DIMENSIONS, SESSION_BY_KEY, TAKES } from "./data.js";
import { absent, h } from "./dom.js";
import { fixed } from "./format.js";
import {
  badge,
  chooser,
  field,
  heading,
  marks,
  named,
  note,
  sceneFacts,
  section,
  stepper,
  trouble,
} from "./parts.js";
import { bookDialogue, stageSetting, transcript } from "./play.js";
import { address, go } from "./router.js";

export function takesAddress(left, right) {
  return address("takes", { left: left.key, right: right?.key });
}

/** The take by `model`'s evaluation, of the same run if there is one. */
function takeLike(model, takes) {
  const same = takes.filter((take) => take.evaluation === model.evaluation);
  return same.find((take) => take.run === model.run) ?? same[0];
}

/** Another evaluation's take if there is one, and of the same run if there is one. */
function rivalOf(left) {
  const rest = TAKES.get(left.scene).filter((take) => take !== left);
  const rivals = rest.filter((take) => take.evaluation !== left.evaluation);
  return rivals.find((take) => take.run === left.run) ?? rivals[0] ?? rest[0];
}

function chosenTakes(params) {
  const [wanted, other] = ["left", "right"].map((side) => SESSION_BY_KEY.get(params.get(side)));
  const firsts = Array.from(TAKES.values(), ([first]) => first);
  const opening = () => firsts.find((s) => rivalOf(s).evaluation !== s.evaluation) ?? firsts[0];
  const left = TAKES.get(wanted?.scene)?.includes(wanted) ? wanted : opening();
  const fits = other !== left && TAKES.get(left.scene).includes(other);
  return [left, fits ? other : rivalOf(left)];
}

/** For each scene that both sides played, the address of their takes on it. */
function sharedScenes(left, right) {
  const addresses = new Map();
  for (const [scene, takes] of TAKES) {
    const first = takeLike(left, takes);
    const second = takeLike(
      right,
      takes.filter((take) => take !== first),
    );
    if (first && second) addresses.set(scene, takesAddress(first, second));
  }
  return addresses;
}

function takeName({ evaluation, run, average, status }) {
  return `${evaluation.label}, run ${run} (${absent(average) ? status : fixed(average)})`;
}

export function takesView(params) {
  const pair = chosenTakes(params);
  const [left, right] = pair;
  const addresses = sharedScenes(left, right);
  const scenes = [...addresses.keys()];
  const sceneAddress = (scene) => addresses.get(scene);
  const options = TAKES.get(left.scene).map((take) => [take.key, takeName(take)]);
  const sideField = (label, side) => {
    const choose = (key) => {
      const take = SESSION_BY_KEY.get(key);
      go(takesAddress(...(pair.includes(take) ? [right, left] : pair.with(side, take))));
    };
    return field(label, chooser(`take-${side}`, options, pair[side].key, choose));
  };
  const place = scenes.indexOf(left.scene);
  const who = (take) => [named(take.evaluation), `, run ${take.run}`];
  const played = (take) =>
    section(
      [who(take), marks(take.evaluation)],
      trouble(take),
      scoreStrip(take),
      note(h("a", { href: take.href }, `Session ${take.session}, with its calls`)),
      transcript(take),
    );
  const critiques = DIMENSIONS.flatMap((dimension) =>
    pair.map((take) => {
      const critique = dimensionCritique(take, dimension);
      return h("div", critique && [note(who(take)), critique]);
    }),
  );
  return {
    title: `${left.title} · side by side`,
    content: [
      h(
        "div.filters",
        field(
          "Scene",
          chooser(
            "take-scene",
            scenes.map((s) => [s, s]),
            left.scene,
            (s) => go(sceneAddress(s)),
          ),
        ),
        sideField("First take", 0),
        sideField("Second take", 1),
        stepper("scene", sceneAddress(scenes[place - 1]), sceneAddress(scenes[place + 1])),
      ),
      heading(left.title, ...sceneFacts(left)),
      left.setting.digest !== right.setting.digest &&
        h(
          "p.trouble",
          badge("differs", "warn"),
          " The two scenes have the same id but other text. This is the first.",
        ),
      stageSetting(left.setting),
      h("details", h("summary", "The book's dialogue"), bookDialogue(left.setting)),
      h("div.columns", pair.map(played)),
      pair.some((take) => !absent(take.average)) &&
        section("The judge's flaws", scoringKey(left.evaluation), h("div.columns", critiques)),
    ],
  };
}
