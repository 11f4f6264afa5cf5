// The address's fragment holds all that the user has chosen, so every view can be linked to.

const REFRESH_MS = 2000;
const REQUEST_TIMEOUT_MS = 15000;
/** More rows than this make each refresh slow to lay out. The filters still search them all. */
const PAGE_ROWS = 200;
const SHORT_MESSAGE = 300;
const WITHHELD =
  "The controllers' own messages are hidden, since they can quote secrets. To read them, open this page through " +
  "kubectl port-forward or run rollout-exporter status. Whoever runs the exporter can also set passwords with " +
  "--web.config.file, or pass --web.public-messages behind a sign-in proxy.";
const ROOT = location.origin + location.pathname.replace(/\/?$/, "/");

/** @type {Phase[]} */
const PHASES = ["stalled", "unknown", "progressing", "held", "empty", "complete"];
/** @type {State[]} */
const STATES = ["failed", "unknown", "updating", "notReady", "waiting", "paused", "updated"];
/** @type {State[]} */
const BAR_ORDER = ["updated", "updating", "failed", "notReady", "paused", "unknown", "waiting"];

/** @type {{url: string, reply: Reply} | undefined} */
let latest;
/** Why the last request got no answer. */
let outage = "";
let pending = new AbortController();
let timer = 0;

/** @type {(id: string) => HTMLElement} */
const region = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const filter = /** @type {HTMLInputElement} */ (region("filter"));
/** @type {(key: string) => string} */
const chosen = (key) => new URLSearchParams(location.hash.slice(1)).get(key) ?? "";
/** @type {(count: number | undefined) => string} */
const figure = (count) => count?.toLocaleString("en") ?? "?";
/** @type {(object: Identity) => string} */
const path = ({ namespace, name }) => (namespace ? `${namespace}/${name}` : name);

/**
 * Strings become text nodes, so nothing from an object is ever parsed as markup.
 * @type {(tagAndClasses: string, ...children: Child[]) => HTMLElement}
 */
function h(tagAndClasses, ...children) {
  const [tag = "div", ...classes] = tagAndClasses.split(".");
  const element = document.createElement(tag);
  element.classList.add(...classes);
  element.append(...children.flatMap((child) => child || []));
  return element;
}

/** @type {(element: HTMLElement, attributes: Record<string, string>) => HTMLElement} */
function having(element, attributes) {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  return element;
}

/**
 * Changes only what differs, so that focus, selected text and a click under way survive a refresh.
 * @type {(shown: Node, wanted: Node) => void}
 */
function morph(shown, wanted) {
  const children = [...wanted.childNodes];
  while (shown.childNodes.length > children.length) shown.lastChild?.remove();
  children.forEach((next, index) => {
    const current = shown.childNodes[index];
    if (current instanceof HTMLDetailsElement && next instanceof HTMLDetailsElement) next.open = current.open;
    if (!current) shown.appendChild(next);
    else if (current.isEqualNode(next)) return;
    else if (current.cloneNode().isEqualNode(next.cloneNode())) morph(current, next);
    else current.replaceWith(next);
  });
}

/** @type {(changes: Record<string, string>, base?: string) => string} */
function fragment(changes, base = location.hash.slice(1)) {
  const merged = { ...Object.fromEntries(new URLSearchParams(base)), rows: "", ...changes };
  return `#${new URLSearchParams(Object.entries(merged).filter(([, value]) => value))}`;
}

/** @type {(seconds: number) => string} */
function duration(seconds) {
  const [days, hours, minutes] = [seconds / 86400, (seconds / 3600) % 24, (seconds / 60) % 60].map(Math.floor);
  if (days) return hours ? `${days}d ${hours}h` : `${days}d`;
  if (hours) return minutes ? `${hours}h ${minutes}m` : `${hours}h`;
  return minutes ? `${minutes}m` : `${seconds}s`;
}

/**
 * By the exporter's clock, which for a dump is not the browser's.
 * @type {(time: string | undefined, now: string) => Child}
 */
function ago(time, now) {
  if (!time) return undefined;
  const seconds = Math.max(0, (Date.parse(now) - Date.parse(time)) / 1000);
  return having(h("time", `${duration(seconds)} ago`), { datetime: time, title: time });
}

/** @type {(phase: Phase) => HTMLElement} */
const badge = (phase) => h(`span.badge.${phase}`, phase);
/** @type {(state: State, text: string) => HTMLElement} */
const keyed = (state, text) => h("span.keyed", h(`i.swatch.${state}`), text);
/** @type {(rollout: Rollout) => HTMLElement} */
const family = (rollout) => h("small", `${rollout.kind} · ${rollout.system}`);
const back = () => having(h("a.back", "← All rollouts"), { href: "#" });

/** @type {(rollout: Rollout) => HTMLElement} */
function bar(rollout) {
  const present = BAR_ORDER.filter((state) => rollout.states?.[state]);
  const segments = present.map((state) => {
    const segment = h(`i.swatch.${state}`);
    segment.style.flexGrow = String(rollout.states?.[state]);
    return segment;
  });
  const remarks = [
    rollout.total === 0 && "no targets",
    rollout.unreadable && "cannot be decoded",
    rollout.partial && "targets may be missing",
    rollout.deleting && "being deleted",
    rollout.paused && "rollout paused",
    Boolean(rollout.generationLag) && "latest spec not observed",
    rollout.countersOnly && "counters only",
  ];
  const legend = h(
    "div.legend",
    ...present.map((state) => keyed(state, `${figure(rollout.states?.[state])} ${state}`)),
    rollout.error && h("span.fault", `error: ${rollout.error.reason}`),
    ...remarks.map((remark) => remark && h("em", remark)),
  );
  return h("div", h("div.bar", ...segments), legend, rollout.cause && h("p.cause", rollout.cause));
}

/**
 * A long message shows its start and its end, where the cause usually is, until it is opened.
 * @type {(text: string) => HTMLElement}
 */
function message(text) {
  if (text.length <= SHORT_MESSAGE) return h("samp", text);
  const short = `${text.slice(0, SHORT_MESSAGE / 3)} … ${text.slice((-SHORT_MESSAGE * 2) / 3)}`;
  return h("details", h("summary", h("samp", short), h("small", "Whole message")), h("samp", text));
}

/** @type {(fault: Fault & Pick<Target, "blockingPods">) => Child[]} */
const explanation = ({ reason, blockedBy, blockingPods, message: text }) => [
  reason,
  blockedBy && h("div.blocker", blockedBy),
  blockingPods && h("small", `Pods: ${blockingPods.map(path).join(", ")}`),
  text && message(text),
];

/** @type {(values: string[], found: string[]) => Child[]} */
function chips(values, found) {
  /** @type {(value: string, count: number) => Child} */
  const chip = (value, count) =>
    (count > 0 || !value || value === chosen("only")) &&
    having(h("a.chip", value || "all", h("b", figure(count))), {
      href: fragment({ only: value }),
      "aria-current": String(value === chosen("only")),
    });
  const counted = values.map((value) => chip(value, found.filter((other) => other === value).length));
  return [chip("", found.length), ...counted];
}

/**
 * Tests a row against the chosen chip and every typed word.
 * @type {() => (category: string, ...texts: (string | undefined)[]) => boolean}
 */
function matcher() {
  const only = chosen("only");
  const words = chosen("q").toLowerCase().split(/\s+/);
  return (category, ...texts) => {
    const text = [category, ...texts].join(" ").toLowerCase();
    return (!only || only === category) && words.every((word) => text.includes(word));
  };
}

/** @type {<T>(name: string, headings: string[], items: T[], cells: (item: T) => Child[]) => Child[]} */
function table(name, headings, items, cells) {
  if (items.length === 0) return [h("p.blank", `No ${name} match the filter.`)];
  const limit = Math.max(PAGE_ROWS, Number(chosen("rows")) || 0);
  const rows = items.slice(0, limit).map((item) => h("tr", ...cells(item).map((cell) => h("td", cell))));
  const head = h("tr", ...headings.map((heading) => having(h("th", heading), { scope: "col" })));
  const more = having(h("a", "Show more"), { href: fragment({ rows: String(limit + PAGE_ROWS) }) });
  return [
    h(`table.${name}`, h("thead", head), h("tbody", ...rows)),
    items.length > limit && h("p.more", `The worst ${figure(limit)} of ${figure(items.length)}. `, more),
  ];
}

/** @type {(list: RolloutList) => View} */
function listView({ at, warnings, rollouts }) {
  /** @type {(rollout: Rollout) => Child[]} */
  const cells = (rollout) => {
    const href = fragment({ kind: rollout.kind, namespace: rollout.namespace ?? "", name: rollout.name }, "");
    return [
      h("div", having(h("a.name", path(rollout)), { href }), family(rollout)),
      badge(rollout.phase),
      bar(rollout),
      h("span", h("b", figure(rollout.upToDate)), ` / ${figure(rollout.total)}`),
      (!rollout.clockAssumed && ago(rollout.lastProgressAt, at)) || "–",
    ];
  };
  const matches = matcher();
  const shown = rollouts.filter((it) =>
    matches(it.phase, `${it.kind}/${path(it)}`, it.system, it.error?.reason, it.cause),
  );
  const phases = rollouts.map((rollout) => rollout.phase);
  const stalled = phases.filter((phase) => phase === "stalled").length;
  const none = warnings.length > 0 ? "No rollout can be seen." : "There are no rollouts of the kinds in scope.";
  const headings = ["Rollout", "Phase", "Targets", "Up to date", "Last progress"];
  return {
    title: stalled > 0 ? `${stalled} stalled · Rollouts` : "Rollouts",
    warnings,
    summary: [h("h1", "Rollouts")],
    chips: rollouts.length > 0 ? chips(PHASES, phases) : [],
    results: rollouts.length > 0 ? table("rollouts", headings, shown, cells) : [h("p.blank", none)],
  };
}

/** @type {(rollout: Rollout, now: string) => HTMLElement} */
function facts(rollout, now) {
  const { outdated, progressDeadlineSeconds: deadline } = rollout;
  /** @type {Record<string, Child>} */
  const values = {
    "Up to date": `${figure(rollout.upToDate)} / ${figure(rollout.total)}`,
    Version: rollout.versions?.desired,
    "Last completed": rollout.versions?.lastCompleted,
    [rollout.clockAssumed ? "First seen" : "Started"]: ago(rollout.startedAt, now),
    "Last progress": !rollout.clockAssumed && ago(rollout.lastProgressAt, now),
    Deadline: deadline === undefined ? "off" : duration(deadline),
    "Max concurrent": rollout.maxConcurrent?.toString(),
    Generation: rollout.generation?.toString(),
    Outdated: outdated && `${outdated.spec} by spec, ${outdated.provider} by provider`,
    Skipped: Boolean(rollout.skipped) && figure(rollout.skipped),
  };
  return h("dl", ...Object.entries(values).map(([name, value]) => value && h("div", h("dt", name), h("dd", value))));
}

/** @type {(detail: RolloutDetail) => View} */
function detailView({ at, messagesWithheld, rollout, targets }) {
  /** @type {(target: Target) => Child[]} */
  const cells = (target) => [
    h("div", h("span.name", path(target)), h("small", target.kind)),
    keyed(target.state, target.state),
    h("div", ...explanation(target)),
    ago(target.since, at) || "–",
  ];
  const matches = matcher();
  const shown = targets.filter((it) =>
    matches(it.state, `${it.kind}/${path(it)}`, it.reason, it.blockedBy, it.message),
  );
  const states = targets.map((target) => target.state);
  const { error } = rollout;
  const card = h(
    "section.card",
    bar(rollout),
    facts(rollout, at),
    error && h("div.note.fault", ...explanation(error)),
    ...rollout.obstacles.map((obstacle) => h("div.note", ...explanation(obstacle))),
    ...rollout.notes.map((note) => h("p.note", note)),
    messagesWithheld && h("p.note.withheld", WITHHELD),
  );
  return {
    title: `${path(rollout)} is ${rollout.phase}`,
    warnings: [],
    summary: [back(), h("div.title", h("h1", path(rollout)), badge(rollout.phase), family(rollout)), card],
    chips: targets.length > 0 ? chips(STATES, states) : [],
    results: targets.length > 0 ? table("targets", ["Target", "State", "Reason", "Since"], shown, cells) : [],
  };
}

/** @type {(reply: Reply | undefined) => View} */
function view(reply) {
  if (reply && "rollouts" in reply) return listView(reply);
  if (reply && "rollout" in reply) return detailView(reply);
  const results = [h("p.blank", reply?.message ?? "Loading…")];
  return { title: "Rollouts", warnings: [], summary: [Boolean(chosen("name")) && back()], chips: [], results };
}

function apiUrl() {
  const [kind, name, namespace] = ["kind", "name", "namespace"].map((key) => encodeURIComponent(chosen(key)));
  return `${ROOT}api/v1/rollouts${name ? `/${kind}/${name}?namespace=${namespace}` : ""}`;
}

function draw() {
  const reply = latest?.url === apiUrl() ? latest.reply : undefined;
  const { title, warnings, ...regions } = view(reply);
  const banners = [
    outage && h("p.banner", h("b", "The exporter does not answer. "), `What is shown may be out of date (${outage}).`),
    warnings.length > 0 && h("p.banner", h("b", "The exporter cannot see everything. "), warnings.join(" ")),
  ];
  for (const [id, children] of Object.entries({ ...regions, banners })) morph(region(id), h("div", ...children));
  document.title = title;
  document.body.classList.toggle("outage", Boolean(outage));
  region("toolbar").hidden = regions.chips.length === 0;
  region("clock").textContent = reply && "at" in reply ? `as of ${reply.at.replace(/T(.*)Z/, " $1 UTC")}` : "";
  having(region("json"), { href: apiUrl() });
  filter.placeholder = chosen("name") ? "Filter by name, reason or message" : "Filter by name, kind, system or cause";
}

async function refresh() {
  clearTimeout(timer);
  pending.abort();
  const request = new AbortController();
  pending = request;
  const url = apiUrl();
  try {
    const signal = AbortSignal.any([request.signal, AbortSignal.timeout(REQUEST_TIMEOUT_MS)]);
    const response = await fetch(url, { signal });
    const reply = await response.json().catch(() => undefined);
    // A proxy in front has error pages of its own, and the API server's are JSON with a kind.
    if (!(reply?.at || reply?.reason) || reply.kind) throw new Error(`HTTP ${response.status}`);
    latest = { url, reply };
    outage = "";
  } catch (error) {
    if (request.signal.aborted) return;
    outage = error instanceof Error ? error.message : String(error);
  }
  if (!document.hidden) timer = setTimeout(refresh, REFRESH_MS);
  draw();
}

function navigate() {
  filter.value = chosen("q");
  draw();
  refresh();
}

filter.addEventListener("input", () => {
  history.replaceState(null, "", fragment({ q: filter.value }));
  draw();
});
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
having(region("metrics"), { href: `${ROOT}metrics` });
navigate();
