// Ties the page's elements to their views, keeps them current, and offers `dmgen` to other scripts.

const PAINTING_MILLISECONDS = 30;
let views = [];
// Work on the page is done in turns, so that no view ever shows a mix of two states.
let turn = Promise.resolve();
let isWaiting = false;

// A tab that is out of sight paints nothing.
const afterPaint = () => document.hidden || new Promise((resolve) => requestAnimationFrame(() => setTimeout(resolve, PAINTING_MILLISECONDS)));

function takeTurn(work) {
  turn = turn.catch(() => {}).then(work);
  turn.then(() => showFault(), showFault);
  return turn;
}

function update() {
  if (isWaiting) return;
  isWaiting = true;
  takeTurn(() => ((isWaiting = false), showViews()));
}

async function ready() {
  // A chart that has just changed size, or come into sight, has not been noticed yet.
  update();
  for (let awaited; awaited !== turn; ) await (awaited = turn);
  recordQuery();
}

function showFault(error) {
  document.querySelector("main > .fault")?.remove();
  if (!error) return;
  console.error(error);
  const text = "Some data could not be loaded, so this page may not match its filters. Reload it to try again.";
  document.querySelector("main").insertAdjacentHTML("afterbegin", `<p class="note danger fault" role="alert">${text}</p>`);
}

// Says what a view would show now. It is empty for what the build wrote.
function signature(view) {
  const names = view.feeds.flatMap((feed) => [...feed.inputs, ...(feed.merge?.inputs ?? [])]);
  const used = [...names.map((name) => inputs.get(name)), selectedInput(view)];
  return (view.box || "") + used.map((input) => (!input || input.isDefault ? "" : `|${input.name}=${input.chosen}`)).join("");
}

async function showView(view) {
  const wanted = signature(view);
  if (wanted === view.shown || view.box === false || view.element.parentNode.closest(".branch[hidden]")) return;
  view.shown = wanted;
  try {
    await scripts[view.script](view);
  } catch (error) {
    view.shown = null;
    throw error;
  }
}

async function showViews() {
  const having = (...names) => views.filter((view) => names.includes(view.script));
  for (const input of inputs.values()) await resolveInput(input);
  for (const view of having("switch")) await showView(view);
  listTabs();
  for (const reset of document.querySelectorAll(".reset")) reset.hidden = [...inputs.values()].every((input) => input.isDefault && !input.miss?.isConnected);
  // Measured before the other views change, which would make the browser lay the page out twice.
  having("chart").forEach(measureChart);
  await Promise.all(having("text", "value", "grid").map(showView));
  carrySharedInputs(document.body);
  await Promise.all(having("chart").map(showView));
}

async function start() {
  page = JSON.parse(document.querySelector("script#dmgen-page").textContent);
  model = await load(page.model ?? { views: [] });
  views = [...document.querySelectorAll("[data-view]")].map((element) => {
    const number = +element.dataset.view;
    return { ...model.views[number], number, element, first: +element.dataset.feed, shown: "" };
  });
  inputs.clear();
  for (const view of [...views].sort((a, b) => a.number - b.number)) {
    if (view.script === "input") inputs.set(view.name, view);
    if (view.script === "grid") watchGrid(view);
    if (view.script === "chart") watchChart(view);
    if (view.element.matches("figure") && view.feeds.length) addActions(view);
  }
}

// What the reader has set up carries over to the new page: open tabs, grids' order, and charts that kept their spec.
async function refresh(html) {
  html ??= await (await fetch(location.href, { cache: "no-store" })).text();
  const next = new DOMParser().parseFromString(html, "text/html");
  const coming = JSON.parse(next.getElementById("dmgen-page")?.textContent ?? "{}");
  if (coming.frame !== page.frame) return location.reload();
  // Loaded now, so that no frame is painted between the old charts and the new.
  await load(coming.model);
  const [earlier, left, top, focused] = [views, scrollX, scrollY, document.activeElement.id];
  const tabs = [...document.querySelectorAll("[role=tab][aria-selected=true]")].map((tab) => tab.id);
  const opened = [...document.querySelectorAll("details.card")].map((details) => details.open);
  resizes.disconnect();
  document.title = next.title;
  for (const part of ["header.bar", "main", "footer.foot", "#dmgen-page"]) document.querySelector(part)?.replaceWith(next.querySelector(part) ?? "");
  document.querySelectorAll("main noscript").forEach((each) => each.remove());
  document.querySelectorAll("details.card").forEach((details, at) => (details.open = opened[at] ?? details.open));
  for (const id of tabs) if (document.getElementById(id)) openTab(document.getElementById(id));
  await start();
  for (const old of earlier.filter((each) => each.element.dataset.viz)) {
    const view = views.find((each) => each.element.dataset.viz === old.element.dataset.viz && each.script === old.script && !each.flow);
    const search = view?.element.querySelector("input[type=search]");
    if (search) search.value = old.element.querySelector("input[type=search]")?.value ?? "";
    if (view?.cells?.length === old.cells?.length && (old.sort || old.start || search?.value)) Object.assign(view, { sort: old.sort, start: old.start, shown: null });
    if (old.flow) view?.plot.replaceChildren(old.flow.container());
    if (old.flow && JSON.stringify(view?.spec) === JSON.stringify(old.spec)) view.flow = old.flow;
    else old.flow?.finalize();
  }
  scrollTo(left, top);
  document.getElementById(focused)?.focus({ preventScroll: true });
  // At the defaults, the new numbers are in place already, and need not wait for the charts.
  if (!location.search) await afterPaint();
  await showViews();
}

async function data(id) {
  await ready();
  const named = views.filter((view) => view.element.closest("[data-viz]")?.dataset.viz === id && view.element.matches("figure, .prose"));
  const view = named.find((each) => !each.element.closest(".branch[hidden]"));
  if (view) return (await tablesOf(view)).flatMap(asObjects);
  const layered = views.find((each) => each.layers?.some((layer) => layer.id === id));
  if (layered) return asObjects((await tablesOf(layered))[layered.layers.findIndex((layer) => layer.id === id)]);
  if (named.length) return [];
  throw new Error(`This page has no visualization with the id "${id}".`);
}

window.dmgen = {
  ready,
  data,
  refresh: (html) => takeTurn(() => refresh(html)),
  receive: (value) => (document.currentScript.received = value),
};

// Where the other states fit in one file, it is fetched as the reader nears a control, so that a change is instant.
for (const type of ["pointerover", "focusin"]) {
  addEventListener(type, ({ target }) => {
    const packs = target.closest?.(".controls, figure:has(.clear)") ? Object.values(page?.packs ?? {}) : [];
    for (const files of packs) if (files.length === 1) load(files[0]).catch(() => {});
  });
}

takeTurn(async () => {
  // The page from the build is painted before anything else is done.
  if (!location.search && document.querySelector(".plot svg")) await afterPaint();
  await start().then(showViews).finally(() => document.documentElement.classList.remove("steering"));
});
