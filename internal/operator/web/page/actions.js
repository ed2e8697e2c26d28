// What an operator can do. Only a click or a key leads here, never an address.

import {post} from "./api.js";
import {h, show} from "./dom.js";
import {button, count, short} from "./parts.js";

const dialog = document.getElementById("dialog");
const toast = document.getElementById("toast");
let fading;

function tell(tone, text) {
  clearTimeout(fading);
  show(toast, h("p." + tone, text));
  fading = setTimeout(() => show(toast), tone === "bad" ? 20_000 : 6000);
}

async function act(path, order, describe) {
  try {
    tell("good", describe(await post(path, order)));
  } catch (error) {
    tell("bad", "That failed: " + error.message);
  }
  dispatchEvent(new Event("refresh"));
}

// ask calls then with the form's values, unless the operator backs out.
function ask(question, content, answer, then) {
  const submit = (event) => {
    event.preventDefault();
    dialog.close();
    then(Object.fromEntries(new FormData(event.target)));
  };
  dialog.replaceChildren(h("form", {onsubmit: submit}, h("h2", {id: "question"}, question), content, h("p.buttons", button("Cancel", () => dialog.close()), answer)));
  dialog.showModal();
}

export const field = (label, attributes) => h("label", label, h("input", {autocomplete: "off", spellcheck: "false", ...attributes}));

export const replay = (order) => act("dead-letters/replay", order, (result) => `Replaying ${count(result.steps.length, "dead letter")}.`);
export const resync = (selector) => act("resync", selector, (result) => `Queued a resync of ${count(result.targets, "target")}.`);

export function discard(order, n) {
  ask(`Discard ${count(n, "dead letter")}?`, h("p", "They leave lists and alerts until their specs change. Resyncs still try them."), h("button.primary", "Discard"),
    () => act("dead-letters/discard", order, (result) => `Discarded ${count(result.steps.length, "dead letter")}.`));
}

export function approve(hold) {
  const critical = hold.critical ? ` Of these, ${hold.critical} hold data or capacity.` : "";
  ask(`Approve ${short(hold.commit)}?`,
    h("p", `This releases ${count(hold.deletions, "held deletion")}, and any more that the commit comes to.${critical} It cannot be undone.`),
    h("button.danger", "Approve and delete"),
    () => act("approve", {commit: hold.commit}, (held) => `Approved ${short(held.commit)}: ${count(held.deletions, "deletion")} released.`));
}

export function scopeOf({target, cluster, namespace, integration}) {
  const where = target || (cluster && namespace ? `${cluster}/${namespace}` : cluster ? `cluster ${cluster}` : namespace && `every namespace ${namespace}`);
  return [integration, where].filter(Boolean).join(" on ") || "everything";
}

const orderFor = ({target, cluster, namespace, integration}) => ({target, cluster, namespace, integration, all: true});

export function pause(selector) {
  ask(`Pause ${scopeOf(selector)}?`, [h("p", "Steps that are running finish, and no others start."), field("Reason", {name: "reason", required: true})], h("button.primary", "Pause"),
    ({reason}) => act("pause", {...orderFor(selector), reason}, (result) => `Paused ${count(result.targets, "target")}.`));
}

export function resume(selector) {
  ask(`Resume ${scopeOf(selector)}?`, h("p", "This also ends every pause within it, and runs what they held back."), h("button.primary", "Resume"),
    () => act("resume", orderFor(selector), (result) => `Resumed ${count(result.targets, "target")}.`));
}
