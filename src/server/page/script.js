// The address's fragment holds all that the user has chosen, so every view can be linked to.

const REFRESH_MS = 2000;
/** For a hidden tab, and for the views by cluster, which have the exporter go through every target. */
const SLOW_REFRESH_MS = 10000;
const REQUEST_TIMEOUT_MS = 15000;
/** More rows than this make each refresh slow to lay out. The filters still search them all. */
const PAGE_ROWS = 200;
const SHORT_MESSAGE = 300;
const MOST_BLOCKING_CLUSTERS = 5;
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

/** @type {{url: string, reply: Reply, received: number} | undefined} */
let latest;
/** @type {Outage | undefined} */
let outage;
/** @type {Place | undefined} */
let place;
/** Scrolls and moves the focus, once the view that the user went to has its data. @type {(() => void) | undefined} */
let arrive;
let pending = new AbortController();
let timer = 0;

/** @type {(id: string) => HTMLElement} */
const region = (id) => /** @type {HTMLElement} */ (document.getElementById(id));
const filter = /** @type {HTMLInputElement} */ (region("filter"));
/** @type {(key: string) => string} */
const chosen = (key) => choices(location.hash)[key] ?? "";
/** @type {(hash: string) => Record<string, string>} */
const choices = (hash) =>
  Object.fromEntries([...new URLSearchParams(hash.slice(1))].map(([key, value]) => [key.toLowerCase(), value]));
/** @type {(one: string, other: string) => boolean} */
const same = (one, other) => one.toLowerCase() === other.toLowerCase();
/** @type {(count: number | undefined) => string} */
const figure = (count) => count?.toLocaleString("en") ?? "?";
/** @type {(object: {namespace?: string | undefined, name: string}) => string} */
const path = ({ namespace, name }) => (namespace ? `${namespace}/${name}` : name);
/** @type {(object: Identity) => string} */
const fullName = (object) => `${object.kind}/${path(object)}`;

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
 * By a key that stays the same from one refresh to the next.
 * @type {(parent: Node) => Map<string, ChildNode>}
 */
function keyedChildren(parent) {
  /** @type {Map<string, number>} */
  const seen = new Map();
  const entries = [...parent.childNodes].map((node) => {
    const key = node instanceof HTMLElement ? (node.dataset.key ?? `${node.tagName}.${node.className}`) : "text";
    seen.set(key, (seen.get(key) ?? 0) + 1);
    return /** @type {const} */ ([`${key} ${seen.get(key)}`, node]);
  });
  return new Map(entries);
}

/**
 * Changes only what differs, so that focus, selected text and a click under way survive a refresh.
 * @type {(shown: Node, wanted: Node) => void}
 */
function morph(shown, wanted) {
  const [present, next] = [keyedChildren(shown), keyedChildren(wanted)];
  for (const [key, node] of present) if (!next.has(key)) node.remove();
  /** @type {Node | null} */
  let follower = null;
  for (const [key, fresh] of [...next].reverse()) {
    const node = present.get(key) ?? fresh;
    if (!node.isEqualNode(fresh)) update(node, fresh);
    // A node that is moved loses focus and selection, so the others move around it.
    const mayStay =
      node.parentNode === shown &&
      (node.nextSibling === follower ||
        ((!follower || node.compareDocumentPosition(follower) & Node.DOCUMENT_POSITION_FOLLOWING) && isInUse(node)));
    if (!mayStay) shown.insertBefore(node, follower);
    follower = node;
  }
}

/** @type {(node: Node) => boolean} */
const isInUse = (node) => node.contains(document.activeElement) || Boolean(getSelection()?.containsNode(node, true));

/** @type {(node: Node, fresh: Node) => void} */
function update(node, fresh) {
  if (node instanceof HTMLElement && fresh instanceof HTMLElement) {
    for (const { name, value } of fresh.attributes) {
      // The content security policy refuses style as an attribute.
      if (name === "style") node.style.cssText = value;
      else if (node.getAttribute(name) !== value) node.setAttribute(name, value);
    }
    morph(node, fresh);
  } else node.nodeValue = fresh.nodeValue;
}

/** @type {(changes: Record<string, string>, base?: string) => string} */
function fragment(changes, base = location.hash) {
  const merged = { ...choices(base), rows: "", ...changes };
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
const back = () => having(h("a.back", "← All rollouts"), { href: place?.list.hash || "#" });
/** @type {(text: string) => HTMLElement} */
const heading = (text) => having(h("h1", text), { tabindex: "-1" });
/** @type {(rollout: Identity) => string} */
const rolloutAddress = ({ kind, namespace, name }) => fragment({ kind, namespace: namespace ?? "", name }, "");
/** @type {(tagAndClasses: string, cluster: string) => HTMLElement} */
const clusterLink = (tagAndClasses, cluster) => having(h(tagAndClasses, cluster), { href: fragment({ cluster }, "") });
/** @type {(rollout: Rollout) => HTMLElement} */
const rolloutName = (rollout) =>
  h("div", having(h("a.name", path(rollout)), { href: rolloutAddress(rollout) }), family(rollout));
/** @type {(counts: {upToDate?: number, total?: number}) => HTMLElement} */
const share = ({ upToDate, total }) => h("span", h("b", figure(upToDate)), ` / ${figure(total)}`);

/** @type {(counts: Partial<Rollout>) => State[]} */
const presentStates = ({ states }) => BAR_ORDER.filter((state) => states?.[state]);

/** @type {(rollout: Partial<Rollout>) => string[]} */
const remarks = (rollout) =>
  [
    rollout.total === 0 && "no targets",
    rollout.unreadable && "cannot be decoded",
    rollout.partial && "targets may be missing",
    rollout.deleting && "being deleted",
    rollout.paused && "rollout paused",
    Boolean(rollout.generationLag) && "latest spec not observed",
    rollout.countersOnly && "counters only",
  ].flatMap((remark) => remark || []);

/** @type {(rollout: Partial<Rollout>) => HTMLElement} */
function bar(rollout) {
  const segments = presentStates(rollout).map((state) => {
    const segment = h(`i.swatch.${state}`);
    segment.style.flexGrow = String(rollout.states?.[state]);
    return segment;
  });
  const legend = h(
    "div.legend",
    ...presentStates(rollout).map((state) =>
      having(keyed(state, `${figure(rollout.states?.[state])} ${state}`), { "data-key": state }),
    ),
    rollout.error && h("span.fault", `error: ${rollout.error.reason}`),
    ...remarks(rollout).map((remark) => h("em", remark)),
  );
  return h("div", h("div.bar", ...segments), legend, rollout.cause && h("p.cause", rollout.cause));
}

/**
 * What the text filter finds in a rollout's row.
 * @type {(rollout: Rollout) => Words}
 */
const rolloutWords = (rollout) => [
  fullName(rollout),
  rollout.system,
  rollout.phase,
  rollout.error && `error: ${rollout.error.reason}`,
  rollout.cause,
  ...presentStates(rollout),
  ...remarks(rollout),
];

/** @type {(target: Target) => Words} */
const targetWords = (target) => [
  fullName(target),
  target.state,
  target.cluster,
  target.revision,
  target.reason,
  target.blockedBy,
  target.message,
  ...(target.blockingPods ?? []).map(path),
];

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
    (count > 0 || !value || same(value, chosen("only"))) &&
    having(h("a.chip", value || "all", h("b", figure(count))), {
      href: fragment({ only: value }),
      "aria-current": String(same(value, chosen("only"))),
      "data-key": value,
    });
  const counted = values.map((value) => chip(value, found.filter((other) => other === value).length));
  return [chip("", found.length), ...counted];
}

/**
 * The chips count what the typed words leave, and the table has what the chosen chip leaves of that.
 * @type {<T>(items: T[], layout: Layout<T>) => Pick<View, "chips" | "results">}
 */
function filtered(items, layout) {
  if (items.length === 0) return { chips: [], results: [layout.none && h("p.blank", layout.none)] };
  const [only, typed] = [chosen("only").trim(), chosen("q").toLowerCase().split(/\s+/)];
  const found = items.filter((item) => {
    const text = layout.words(item).join(" ").toLowerCase();
    return typed.every((word) => text.includes(word));
  });
  const shown = found.filter((item) => !only || same(only, layout.category(item)));
  return { chips: chips(layout.categories, found.map(layout.category)), results: table(shown, layout) };
}

const rowLimit = () => Math.max(PAGE_ROWS, Number(chosen("rows")) || 0);

/** @type {<T>(items: T[], layout: Layout<T>) => Child[]} */
function table(items, { name, headings, key, cells }) {
  if (items.length === 0) return [h("p.blank", `No ${name} match the filter.`)];
  const limit = rowLimit();
  const rows = items
    .slice(0, limit)
    .map((item) => having(h("tr", ...cells(item).map((cell) => h("td", cell))), { "data-key": key(item) }));
  const head = h("tr", ...headings.map((text) => having(h("th", text), { scope: "col" })));
  const more = having(h("a", "Show more"), { href: fragment({ rows: String(limit + PAGE_ROWS) }) });
  return [
    h(`table.${name}`, h("thead", head), h("tbody", ...rows)),
    items.length > limit && h("p.more", `The worst ${figure(limit)} of ${figure(items.length)}. `, more),
  ];
}

/** @type {(list: RolloutList) => View} */
function listView({ at, warnings, rollouts, blockingClusters }) {
  const stalled = rollouts.filter((rollout) => rollout.phase === "stalled").length;
  const blocking = blockingClusters
    .slice(0, MOST_BLOCKING_CLUSTERS)
    .map((it) => h("p.note.fault", clusterLink("a", path(it)), ` blocks ${figure(it.blocks)} rollouts`));
  const none = warnings.length > 0 ? "No rollout can be seen." : "There are no rollouts of the kinds in scope.";
  return {
    title: stalled > 0 ? `${stalled} stalled · Rollouts` : "Rollouts",
    summary: [heading("Rollouts"), Boolean(chosen("name")) && back(), ...blocking],
    ...filtered(rollouts.filter(hasChosenName), {
      name: "rollouts",
      none: chosen("name") ? `No rollout is called ${chosen("name")}.` : none,
      headings: ["Rollout", "Phase", "Targets", "Up to date", "Last progress"],
      categories: PHASES,
      category: (rollout) => rollout.phase,
      key: fullName,
      words: rolloutWords,
      cells: (rollout) => [
        rolloutName(rollout),
        badge(rollout.phase),
        bar(rollout),
        share(rollout),
        (!rollout.clockAssumed && ago(rollout.lastProgressAt, at)) || "–",
      ],
    }),
  };
}

/** @type {(rollout: Rollout) => boolean} */
const hasChosenName = (rollout) =>
  (!chosen("name") || same(rollout.name, chosen("name")) || same(path(rollout), chosen("name"))) &&
  (!chosen("namespace") || same(rollout.namespace ?? "", chosen("namespace")));

/** @type {(list: ClusterList) => View} */
const clustersView = ({ clusters }) => ({
  title: "Clusters",
  summary: [heading("Clusters")],
  ...filtered(clusters, {
    name: "clusters",
    none: "No rollout names a managed cluster.",
    headings: ["Cluster", "Blocks", "Targets", "Up to date"],
    categories: ["behind", "current"],
    category: (cluster) => (cluster.upToDate < cluster.total ? "behind" : "current"),
    key: path,
    words: (cluster) => [path(cluster), ...presentStates(cluster)],
    cells: (cluster) => [
      clusterLink("a.name", path(cluster)),
      cluster.blocks > 0 && h("span.fault", `blocks ${figure(cluster.blocks)}`),
      bar(cluster),
      share(cluster),
    ],
  }),
});

/** @type {(search: TargetSearch) => View} */
const clusterView = ({ at, messagesWithheld, rollouts }) => ({
  title: chosen("cluster"),
  summary: [back(), heading(chosen("cluster")), messagesWithheld && h("p.note.withheld", WITHHELD)],
  ...filtered(rollouts, {
    name: "targets",
    none: "No rollout has a target or a cluster of this name.",
    headings: ["Rollout", "State here", "Reason", "Since"],
    categories: STATES,
    category: worstState,
    key: fullName,
    words: (found) => [fullName(found), found.system, worstState(found), ...found.targets.flatMap(targetWords)],
    cells: (found) => {
      const [worst, ...others] = found.targets;
      const which = worst && others.length > 0 && h("small", `${fullName(worst)}, the worst of ${others.length + 1}`);
      return [
        rolloutName(found),
        keyed(worstState(found), worstState(found)),
        worst ? h("div", ...explanation(worst), which) : bar(found),
        ago(worst?.since, at) || "–",
      ];
    },
  }),
});

/** @type {(found: Found) => State} */
const worstState = ({ targets, states }) => targets[0]?.state ?? STATES.find((state) => states?.[state]) ?? "unknown";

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
    Completed: ago(rollout.completedAt, now),
    "Latest run took": rollout.durationSeconds !== undefined && duration(rollout.durationSeconds),
    Deadline: deadline === undefined ? "off" : duration(deadline),
    "Max concurrent": rollout.maxConcurrent?.toString(),
    Generation: rollout.generation?.toString(),
    Outdated: outdated && `${outdated.spec} by spec, ${outdated.provider} by provider`,
    Skipped: Boolean(rollout.skipped) && figure(rollout.skipped),
  };
  const fact = (/** @type {[string, Child]} */ [name, value]) =>
    value && having(h("div", h("dt", name), h("dd", value)), { "data-key": name });
  return h("dl", ...Object.entries(values).map(fact));
}

/** @type {(detail: RolloutDetail) => View} */
function detailView({ at, messagesWithheld, rollout, targets }) {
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
    summary: [back(), h("div.title", heading(path(rollout)), badge(rollout.phase), family(rollout)), card],
    ...filtered(targets, {
      name: "targets",
      headings: ["Target", "State", "Reason", "Since"],
      categories: STATES,
      category: (target) => target.state,
      key: fullName,
      words: targetWords,
      cells: (target) => [
        targetName(target),
        keyed(target.state, target.state),
        h("div", ...explanation(target), target.revision && h("small", `At ${target.revision}`)),
        ago(target.since, at) || "–",
      ],
    }),
  };
}

/** @type {(target: Target) => HTMLElement} */
function targetName(target) {
  const cluster = target.cluster && path({ namespace: target.clusterNamespace, name: target.cluster });
  if (cluster === path(target)) return h("div", clusterLink("a.name", cluster), h("small", target.kind));
  const small = h("small", target.kind, cluster && " in ", cluster && clusterLink("a", cluster));
  return h("div", h("span.name", path(target)), small);
}

/** @type {(reply: Reply | undefined) => View} */
function view(reply) {
  if (reply && "blockingClusters" in reply) return listView(reply);
  if (reply && "rollout" in reply) return detailView(reply);
  if (reply && "clusters" in reply) return clustersView(reply);
  if (reply && "rollouts" in reply) return clusterView(reply);
  const results = [h("p.blank", reply?.message ?? (outage ? "Nothing to show." : "Loading…"))];
  return { title: "Rollouts", summary: [!isList() && back()], chips: [], results };
}

const isByCluster = () => Boolean(chosen("cluster")) || same(chosen("view"), "clusters");
const isList = () => !chosen("name") && !isByCluster();

function apiUrl() {
  const encoded = ["kind", "name", "namespace", "cluster"].map((key) => encodeURIComponent(chosen(key)));
  const [kind, name, namespace, cluster] = encoded;
  if (isByCluster()) return `${ROOT}api/v1/${cluster ? `targets?name=${cluster}` : "clusters"}`;
  return `${ROOT}api/v1/rollouts${kind && name ? `/${kind}/${name}?namespace=${namespace}` : ""}`;
}

/** @type {(outage: Outage, received: number | undefined) => HTMLElement} */
function notice({ needsSignIn, detail }, received) {
  const age = received && `What is shown is ${duration(Math.round((Date.now() - received) / 1000))} old. `;
  if (!needsSignIn) return h("p.banner", h("b", "The exporter does not answer. "), age || "", `(${detail})`);
  const button = h("button", "Reload");
  button.addEventListener("click", () => location.reload());
  return h("p.banner", h("b", "Sign in again. "), age || "", button);
}

function draw() {
  const current = latest?.url === apiUrl() ? latest : undefined;
  const answer = current && "at" in current.reply ? current.reply : undefined;
  const { title, ...regions } = view(current?.reply);
  const { dump, warnings = [] } = answer ?? {};
  const banners = [
    dump && h("p.banner.dump", dump.note),
    warnings.length > 0 && h("p.banner", h("b", "The exporter cannot see everything. "), warnings.join(" ")),
  ];
  const contents = { ...regions, banners, notice: [outage && notice(outage, current?.received)] };
  for (const [id, children] of Object.entries(contents)) morph(region(id), h("div", ...children));
  const trouble = outage && `${outage.needsSignIn ? "Sign in again" : "No answer"} · Rollouts`;
  document.title = trouble ?? (dump ? `Dump · ${title}` : title);
  document.body.classList.toggle("outage", Boolean(outage));
  region("toolbar").hidden = regions.chips.length === 0;
  region("clock").textContent = answer ? `as of ${answer.at.replace(/T(.*)Z/, " $1 UTC")}` : "";
  having(region("json"), { href: apiUrl() });
  if (!current) return;
  arrive?.();
  arrive = undefined;
}

/** @type {(url: string, signal: AbortSignal) => Promise<Reply | Outage>} */
async function ask(url, signal) {
  // A proxy may send the request on to its sign-in page, which a script is not allowed to read.
  const response = await fetch(url, { signal, redirect: "manual" });
  const reply = await response.json().catch(() => undefined);
  // A proxy has error pages of its own, and the API server's are JSON with a kind.
  if ((reply?.at || reply?.reason) && !reply.kind && response.status !== 401) return reply;
  const isPage = response.ok && Boolean(response.headers.get("content-type")?.includes("html"));
  const needsSignIn = isPage || response.type === "opaqueredirect" || [401, 403, 511].includes(response.status);
  return { needsSignIn, detail: `HTTP ${response.status}` };
}

async function refresh() {
  clearTimeout(timer);
  pending.abort();
  const request = new AbortController();
  pending = request;
  const [url, signal] = [apiUrl(), AbortSignal.any([request.signal, AbortSignal.timeout(REQUEST_TIMEOUT_MS)])];
  const reply = await ask(url, signal).catch((error) => ({ needsSignIn: false, detail: String(error.message) }));
  if (request.signal.aborted) return;
  if ("needsSignIn" in reply) outage = reply;
  else [latest, outage] = [{ url, reply, received: Date.now() }, undefined];
  const [only, ...others] = "blockingClusters" in reply && chosen("name") ? reply.rollouts.filter(hasChosenName) : [];
  if (only && others.length === 0) {
    history.replaceState(place, "", fragment(choices(rolloutAddress(only))));
    if (place) place.url = apiUrl();
    refresh();
    return;
  }
  // A hidden tab goes on too, since its title is read.
  timer = setTimeout(refresh, document.hidden || (isByCluster() && !outage) ? SLOW_REFRESH_MS : REFRESH_MS);
  draw();
}

/** Keeps the user's place in the history entry, for Back and for a reload. */
function remember() {
  // A link's new entry has no state until `navigate` has run, and one written before that would look like a return.
  if (!place || !history.state || arrive || place.url !== apiUrl()) return;
  const spot = { scroll: scrollY, focus: document.activeElement?.getAttribute("href") ?? undefined };
  place = { ...place, ...spot, rows: rowLimit(), list: isList() ? { hash: location.hash, ...spot } : place.list };
  history.replaceState(place, "");
}

/** @type {(spot: Spot) => void} */
function goTo({ scroll, focus }) {
  const link = [...document.querySelectorAll("main a")].find((it) => it.getAttribute("href") === focus);
  const element = link ?? document.querySelector("h1");
  if (element instanceof HTMLElement) element.focus({ preventScroll: true });
  scrollTo(0, scroll);
}

/** @type {(index: number) => void} */
function focusRow(index) {
  const row = document.querySelectorAll("tbody tr")[index];
  if (row instanceof HTMLElement) (row.querySelector("a") ?? having(row, { tabindex: "-1" })).focus();
}

function navigate() {
  /** @type {[Place | undefined, Place | null]} */
  const [previous, saved] = [place, history.state];
  const list = saved?.list ?? previous?.list ?? { hash: "", scroll: 0 };
  const isReturn = isList() && location.hash === list.hash;
  const spot = saved ?? (isReturn ? list : { scroll: 0 });
  if (saved || previous?.url !== apiUrl()) arrive = () => goTo(spot);
  else if (previous.rows < rowLimit()) arrive = () => focusRow(previous.rows);
  place = { ...spot, url: apiUrl(), rows: rowLimit(), list };
  history.replaceState(place, "");
  filter.value = chosen("q");
  draw();
  refresh();
}

filter.addEventListener("input", () => {
  history.replaceState(place, "", fragment({ q: filter.value }));
  draw();
});
// The browser would restore the position before the rows are there.
history.scrollRestoration = "manual";
for (const event of ["click", "scrollend", "beforeunload"]) addEventListener(event, remember, true);
addEventListener("hashchange", navigate);
document.addEventListener("visibilitychange", () => document.hidden || refresh());
having(region("metrics"), { href: `${ROOT}metrics` });
navigate();
