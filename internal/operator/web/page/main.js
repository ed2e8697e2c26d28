// Shows the view that the address names, and keeps it current.
//
// A view is an async function of the address's name and values. It fetches what it
// needs, and returns a function that draws that, given the fleet's status.

import {field} from "./actions.js";
import {get, hasToken, setToken} from "./api.js";
import {commits} from "./commits.js";
import {h, show} from "./dom.js";
import {holds} from "./holds.js";
import {letters} from "./letters.js";
import {overview} from "./overview.js";
import {badge, button, empty, heading, number, route} from "./parts.js";
import {pauses} from "./pauses.js";
import {targets} from "./targets.js";

const views = new Map([
  ["", {title: "Overview", load: overview}],
  ["commits", {title: "Commits", load: commits}],
  ["targets", {title: "Targets", load: targets}],
  ["dead-letters", {title: "Dead letters", load: letters, alert: (status) => ["dead", status.steps.dead]}],
  ["holds", {title: "Held deletions", load: holds, alert: (status) => ["held", status.heldDeletions]}],
  ["pauses", {title: "Pauses", load: pauses, alert: (status) => ["paused", status.pauses.length]}],
]);
const refreshEvery = 2000;
const [header, main] = ["header", "main"].map((id) => document.getElementById(id));

let status; // the last that was read
let shown; // the place that main holds
let turn = 0; // an answer to an earlier turn is dropped
let timer;
let wantsSearch = false;

function place() {
  const [, view, name, search] = location.hash.match(/^#?\/?([^/?]*)\/?([^?]*)\??(.*)$/);
  const values = Object.fromEntries(new URLSearchParams(search));
  try {
    return {view, name: decodeURIComponent(name), values};
  } catch {
    return {view, name, values};
  }
}

async function refresh() {
  clearTimeout(timer);
  const [mine, started, {view, name, values}] = [++turn, Date.now(), place()];
  const here = [view, name, values.after].join(" ");
  const load = views.get(view)?.load ?? (() => Promise.reject(Object.assign(new Error("there is no such page"), {status: 404})));
  const [fleet, drawing] = await Promise.allSettled([get("status"), load(name, values)]);
  if (mine !== turn) return;
  const error = fleet.reason ?? drawing.reason;
  if (error?.status === 401 || error?.status === 403) return askForToken(error);
  status = fleet.value ?? status;
  // What is on the page stays through an outage, and is marked as old.
  const outage = error && !(error.status < 500);
  drawHeader(view, outage && error);
  main.classList.toggle("stale", Boolean(outage && shown === here));
  if (!error) draw(here, drawing.value(status));
  else if (!outage || shown !== here) draw(here, [heading(outage ? "The fleet cannot be read" : "Not found"), empty(error.message[0].toUpperCase() + error.message.slice(1) + ".")]);
  document.title = [name, views.get(view)?.title, "qfleet"].filter(Boolean).join(" · ");
  // A fleet that is slow to read is read less often.
  if (!document.hidden) timer = setTimeout(refresh, Math.max(refreshEvery, 4 * (Date.now() - started)));
}

function draw(here, content) {
  if (shown !== here) main.replaceChildren();
  show(main, content);
  if (shown !== here && shown !== undefined) {
    main.focus({preventScroll: true});
    scrollTo(0, 0);
  }
  if (wantsSearch) document.getElementById("search")?.focus();
  [shown, wantsSearch] = [here, false];
}

function drawHeader(current, outage) {
  const tab = ([view, {title, alert}]) => {
    const [word, n] = (status && alert?.(status)) || [];
    return h("a", {href: route(view), "aria-current": view === current && "page"}, title, n > 0 && badge(word, number(n)));
  };
  show(header, h("div.top",
    h("span.brand", h("img", {src: "page/icon.svg", alt: ""}), "qfleet", status?.dryRun && badge("blocked", "dry run")),
    h("nav", {"aria-label": "Views"}, current !== undefined && [...views].map(tab)),
    button(isDark() ? "Light" : "Dark", switchTheme, "small"),
    hasToken() && current !== undefined && button("Forget the token", () => (setToken(""), refresh()), "small")),
  outage && h("p.outage", {role: "alert"}, `Not live: ${outage.message}. Trying again.`));
}

function askForToken(error) {
  const submit = (event) => {
    event.preventDefault();
    setToken(new FormData(event.target).get("token").trim());
    refresh();
  };
  status = undefined;
  drawHeader();
  main.classList.remove("stale");
  const isNews = hasToken() || !error.message.includes("missing");
  draw("token", h("form.card.login", {onsubmit: submit}, h("h1", "This fleet needs its token"),
    h("p.dim", "It is the producer's ", h("span.code", "--token"), ", and is kept until this tab is closed."),
    field("Token", {name: "token", type: "password", required: true, pattern: "[ -~]+"}),
    isNews && h("p.problem", {role: "alert"}, error.message.includes("missing") ? "That is not the token." : error.message),
    h("button.primary", "Continue")));
  main.querySelector("input").focus();
}

const isDark = () => (document.documentElement.dataset.theme ?? (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light")) === "dark";

function switchTheme() {
  localStorage.setItem("qfleet-theme", (document.documentElement.dataset.theme = isDark() ? "light" : "dark"));
  refresh();
}

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.ctrlKey || event.metaKey || event.target.closest("input, select, dialog")) return;
  event.preventDefault();
  const search = document.getElementById("search");
  if (search) return search.focus();
  wantsSearch = true;
  location.hash = route("targets");
});
addEventListener("hashchange", refresh);
addEventListener("refresh", refresh);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
if (localStorage.getItem("qfleet-theme")) document.documentElement.dataset.theme = localStorage.getItem("qfleet-theme");
refresh();
