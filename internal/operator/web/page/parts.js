// What several views show.

import {query} from "./api.js";
import {h} from "./dom.js";

export const number = (n) => n.toLocaleString("en");
export const count = (n, noun) => `${number(n)} ${noun}${n === 1 ? "" : "s"}`;
export const short = (commit) => (/^[0-9a-f]{8,}$/.test(commit) ? commit.slice(0, 7) : commit);
export const stepName = (step) => step.integration + (step.instance ? "/" + step.instance : "");

// route is the address of a view.
export const route = (view, name, values) => "#/" + view + (name ? "/" + encodeURIComponent(name).replace(/%2F/g, "/").replace(/%3A/g, ":") : "") + query(values);

export function duration(seconds) {
  if (seconds < 0.9995) return Math.round(Math.max(0, seconds) * 1000) + " ms";
  for (const [unit, size, upTo] of [["s", 1, 100], ["min", 60, 100], ["h", 3600, 48]]) {
    if (seconds / size < upTo) return Number((seconds / size).toFixed(seconds / size < 10 ? 1 : 0)) + " " + unit;
  }
  return count(Math.round(seconds / 86400), "day");
}

export function when(time) {
  if (!time) return h("span.dim", "–");
  const seconds = Math.round((Date.now() - Date.parse(time)) / 1000);
  const span = duration(Math.abs(seconds));
  return h("time", {datetime: time, title: new Date(time).toLocaleString()}, Math.abs(seconds) < 2 ? "just now" : seconds > 0 ? span + " ago" : "in " + span);
}

// timeToApply is in seconds, from the commit if the bundle knows its time. It is NaN if it is not applied.
export const timeToApply = (commit) => Math.max(0, Date.parse(commit.applied) - Date.parse(commit.time ?? commit.accepted)) / 1000;

const tones = {
  done: "good", applied: "good", pending: "busy", running: "busy", applying: "busy", waiting: "busy", retrying: "warn",
  parked: "warn", paused: "warn", held: "warn", blocked: "warn", quarantined: "warn", dead: "bad", failed: "bad",
};
export const toneOf = (word) => tones[word] ?? "plain";
export const badge = (word, text = word) => h("span.badge." + toneOf(word), text);

export function stepBadge(step) {
  if (step.discarded) return badge("discarded");
  if (step.running && step.phase !== "dead") return badge("running");
  return badge(step.held ? "held" : step.phase);
}

export const targetLink = (target) => h("a.name", {href: route("targets", target)}, target);
export const commitLink = (commit) => (commit ? h("a.code", {href: route("commits", commit)}, short(commit)) : h("span.dim", "–"));

// inRepository links into app-interface, whose address is a user's text and must be a web address.
export function inRepository(status, path, text) {
  const base = (status.repoUrl ?? "").replace(/(\.git)?\/*$/, "");
  if (!/^https?:\/\//i.test(base)) return h("span.code", text);
  return h("a.code", {href: base + "/" + path.split("/").map(encodeURIComponent).join("/"), target: "_blank", rel: "noopener noreferrer"}, text);
}

// byline isolates each text, so that one written from right to left reorders nothing around it.
export const byline = ({subject, author}) => (subject || author) && [h("bdi", subject), author && h("span.dim", " by ", h("bdi", author))];

// Unless a checkout is clean it has no commit, only a hash of its content.
export const hasCommits = (status) => Boolean(status.bundle?.time || status.bundle?.author);
export const fileLink = (status, file) => inRepository(status, `blob/${hasCommits(status) ? status.bundle.commit : "HEAD"}/${file}`, file);

export const progress = ({done, targets, outcome}) =>
  h("span.progress", h("progress." + toneOf(outcome), {max: targets || 1, value: targets ? done : 1, "aria-label": "Targets done"}), h("span", `${number(done)} of ${number(targets)}`));

export const button = (text, onclick, kind = "") => h("button." + kind, {type: "button", onclick, "data-key": text}, text);
export const empty = (...text) => h("p.empty", ...text);
export const heading = (title, ...beside) => h("div.heading", h("h1", title), ...beside);
export const section = (title, ...content) => h("section", {"data-key": title}, h("h2", title), ...content);

// table has a row of cells for each item. A heading that starts with ">" is of numbers, and one with "*" takes the spare width.
export function table(headings, items, keyOf, cellsOf) {
  const kind = (i) => ({">": ".right", "*": ".wide"})[headings[i][0]] ?? "";
  return h("div.card.scroll", h("table",
    h("thead", h("tr", headings.map((text, i) => h("th" + kind(i), {scope: "col"}, text.replace(/^[>*]/, ""))))),
    h("tbody", items.map((item) => h("tr", {"data-key": keyOf(item)}, cellsOf(item).map((cell, i) => h("td" + kind(i), cell)))))));
}

export const reason = (text) => text && h("span.reason", {title: text}, text);

export const stepTable = (steps, say = (step) => step.error) =>
  table(["Target", "Step", "State", "*Why"], steps, (step) => step.target + " " + stepName(step),
    (step) => [targetLink(step.target), stepName(step), stepBadge(step), reason(say(step))]);

export function pager(view, name, values, page, noun) {
  return h("p.pager", h("span.dim", count(page.total, noun)),
    values.after && h("a", {href: route(view, name, {...values, after: ""})}, "First page"),
    page.next && h("a", {href: route(view, name, {...values, after: page.next}), rel: "next"}, "Next page"));
}
