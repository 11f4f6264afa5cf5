// Opens dashboards as Grafana would, follows every link in their tables, and prints what each address shows.
// Takes {prometheus, dashboards, addresses} on standard input.
//
// Transformations, field settings and links are run by Grafana's own library. Variables and the Prometheus data
// source are not in that library, so the few rules of theirs that matter are stated here.

import { readFileSync } from "node:fs";
import { createRequire } from "node:module";

const require = createRequire(new URL("../../.tools/grafana/", import.meta.url));
const { window } = new (require("jsdom").JSDOM)("", { url: "http://localhost/" });
Object.assign(globalThis, { window, document: window.document, localStorage: window.localStorage });
globalThis.navigator ??= window.navigator;
const grafana = require("@grafana/data");
const { lastValueFrom } = require("rxjs");

const { prometheus, dashboards, addresses } = JSON.parse(readFileSync(0, "utf8"));
const now = Math.floor(Date.now() / 1000);
const RANGE_SECONDS = 60;

grafana.standardTransformersRegistry.setInit(() =>
  [...new Set(Object.values(grafana.standardTransformers))].map((transformer) => ({
    id: transformer.id,
    name: transformer.name,
    transformation: () => Promise.resolve(transformer),
  })),
);
const setting = (id, process) => ({ id, path: id, name: id, process, shouldApply: () => true });
const fieldConfigRegistry = new grafana.FieldConfigOptionsRegistry(() => [
  setting("unit", grafana.unitOverrideProcessor),
  setting("noValue", grafana.stringOverrideProcessor),
  setting("links", grafana.dataLinksOverrideProcessor),
  setting("mappings", grafana.valueMappingsOverrideProcessor),
  ...["min", "max", "decimals"].map((id) => setting(id, grafana.numberOverrideProcessor)),
  { ...setting("custom.hidden", grafana.booleanOverrideProcessor), path: "hidden", isCustom: true },
]);

async function ask(endpoint, parameters) {
  const reply = await (await fetch(`${prometheus}/api/v1/${endpoint}?${new URLSearchParams(parameters)}`)).json();
  if (reply.status !== "success") throw new Error(`${JSON.stringify(parameters)}: ${reply.error}`);
  return reply.data;
}

function fill(query, variables) {
  const builtIn = { __rate_interval: "5m", __range: "6h", __from: String((now - 6 * 3600) * 1000) };
  return query.replace(/\$(\w+)/g, (_, name) => ({ ...builtIn, ...variables })[name]);
}

/** A value in the address is taken as it is. Otherwise a variable is All, or its first option, or empty. */
async function choose(dashboard, given) {
  const variables = {};
  for (const { name, query, allValue } of dashboard.templating.list.filter(({ type }) => type === "query")) {
    const [, selector, label] = query.match(/^label_values\((.*), (\w+)\)$/);
    const options = await ask(`label/${label}/values`, { "match[]": fill(selector, variables) });
    variables[name] = given.get(`var-${name}`) ?? allValue ?? options[0] ?? "";
  }
  return variables;
}

/** A frame has a field for each label that any of its series has, which is empty for the others. */
function tableFrame({ refId, result }, _, answers) {
  const labels = [...new Set(result.flatMap(({ metric }) => Object.keys(metric)))].sort();
  const name = answers.length > 1 ? `Value #${refId}` : "Value";
  const fields = [
    { name: "Time", type: "time", values: result.map(() => now * 1000) },
    ...labels.map((name) => ({ name, type: "string", values: result.map(({ metric }) => metric[name] ?? "") })),
    { name, type: "number", values: result.map(({ value }) => Number(value[1])) },
  ];
  return grafana.createDataFrame({ refId, fields });
}

function replaceVariables(text, scoped) {
  return text.replace(/\$\{([^}:]+)(?::(\w+))?\}/g, (_, path, format) => {
    if (!path.startsWith("__data.fields.")) return "";
    const { frame, rowIndex } = scoped.__dataContext.value;
    const shown = String(grafana.getFieldDisplayValuesProxy({ frame, rowIndex })[path.split(".")[2]] ?? "");
    return format === "percentencode" ? encodeURIComponent(shown) : encodeURI(shown);
  });
}

async function table(panel, answers) {
  const data = await lastValueFrom(grafana.transformDataFrame(panel.transformations, answers.map(tableFrame)));
  const { fieldConfig } = panel;
  const theme = grafana.createTheme();
  const frames = grafana.applyFieldOverrides({ data, fieldConfig, fieldConfigRegistry, replaceVariables, theme });
  if (frames.length !== 1) throw new Error(`${panel.title} would offer ${frames.length} tables to choose from`);
  const fields = frames[0].fields.filter((field) => !field.config.custom?.hidden);
  const row = (_, index) => ({
    cells: fields.map((field) => grafana.formattedValueToString(field.display(field.values[index]))),
    links: fields.flatMap((field) => field.getLinks({ valueRowIndex: index }).map(({ href }) => href)),
  });
  const headings = fields.map((field) => grafana.getFieldDisplayName(field, frames[0]));
  return { headings, rows: Array.from({ length: frames[0].length }, row) };
}

async function answer({ refId, expr, instant }, variables) {
  const query = fill(expr, variables);
  const when = instant ? { time: now } : { start: now - RANGE_SECONDS, end: now, step: RANGE_SECONDS };
  return { refId, result: (await ask(instant ? "query" : "query_range", { query, ...when })).result };
}

async function open(address) {
  const { pathname, searchParams } = new URL(address, "http://localhost/");
  const dashboard = dashboards.find(({ uid }) => pathname === `/d/${uid}`);
  const variables = await choose(dashboard, searchParams);
  const marks = dashboard.annotations.list.map(({ name, expr }) => ({ title: name, targets: [{ expr }] }));
  const shown = {};
  for (const panel of [...dashboard.panels, ...marks]) {
    const all = await Promise.all(panel.targets.map((target) => answer(target, variables)));
    const answers = all.filter(({ result }) => result.length > 0);
    const isTable = panel.type === "table" && answers.length > 0;
    shown[panel.title] = { answers: answers.length, ...(isTable && (await table(panel, answers))) };
  }
  return shown;
}

const pages = {};
for (const address of addresses) {
  pages[address] ??= await open(address);
  const links = Object.values(pages[address]).flatMap(({ rows = [] }) => rows.flatMap((row) => row.links));
  addresses.push(...links.filter((link) => !addresses.includes(link)));
}
console.log(JSON.stringify(pages));
