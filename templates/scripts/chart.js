// Charts: Vega takes over from the SVG that was drawn at build time, and is then only handed new rows.

// As in dmgen/views/charts/marks.py.
const MOST_DESCRIBED = 1000;
const USES = {
  label: writeLabel,
  text: write,
  number: magnitude,
  positive: (value, column) => (magnitude(value, column) > 0 ? magnitude(value, column) : null),
  raw: (value, column) => (column.number ? magnitude(value, column) : value && column.kind === "time" ? `${value.slice(0, 19)}Z` : value),
};
const resizes = new ResizeObserver(() => update());

function marksOf(view, layer, rows) {
  const { passes, select } = view.layers[layer];
  const { columns } = view.feeds[layer];
  const isChosen = select && selectionTest(select, columns);
  return passes.flatMap(({ fields, series }, pass) => {
    const entries = Object.entries(fields);
    const told = rows.length > MOST_DESCRIBED ? [] : [...new Set(entries.map(([, [at]]) => at))].sort((a, b) => a - b);
    return rows.map((row, number) => {
      const about = told.map((at) => `${columns[at].title}: ${write(row[at], columns[at])}`).join("; ");
      const mark = { key: pass * rows.length + number, row: number, about, series, $: { layer, pass, row }, off: isChosen ? !isChosen(row) : false };
      for (const [name, [at, use]] of entries) mark[name] = USES[use](row[at], columns[at]);
      return mark;
    });
  });
}

// Merging can bring up a series that the build did not meet. It takes the colour that it has elsewhere, or a free one.
function coloursOf(view, marks) {
  const present = new Set(marks.map((mark) => mark.series));
  const known = new Map(view.colors);
  for (const name of view.colors.length || !view.own ? present : []) {
    if (name == null || known.has(name)) continue;
    const elsewhere = model.views.flatMap((each) => each.colors ?? []).find(([other]) => other === name);
    view.colors.push(elsewhere ?? [name, `var(--series-${(view.colors.length % model.colors) + 1})`]);
  }
  return view.colors.filter(([name]) => present.has(name));
}

scripts.chart = async (view) => {
  const [tables] = await Promise.all([allRowsOf(view), loadVega()]);
  const { plot } = view;
  const marks = tables.map((rows, layer) => marksOf(view, layer, rows));
  const empty = !tables.some((rows, layer) => rows.length && !view.layers[layer].aside);
  plot.classList.toggle("no-rows", empty);
  plot.nextElementSibling.hidden = !empty;
  view.points = null;
  if (empty) return plot.replaceChildren(), showSelection(view);
  const colours = coloursOf(view, marks.flat());
  const ranks = new Map(colours.map(([name], rank) => [name, rank]));
  const fresh = !view.flow;
  const flow = (view.flow ??= new vega.View(vega.parse(view.spec), { renderer: "svg", hover: view.own }));
  marks.forEach((each, layer) => {
    for (const mark of each) if (!view.own) mark.rank = ranks.get(mark.series) ?? 0;
    flow.data(`rows${layer}`, each);
  });
  if (view.legend !== String(colours) || fresh) {
    view.legend = String(colours);
    flow.signal("series", colours.map(([name]) => name)).signal("colors", colours.map(([, colour]) => colour));
  }
  if (view.box !== view.drawnBox || fresh) {
    const [width, height] = (view.drawnBox = view.box).split(",").map(Number);
    flow.signal("box", width);
    if (plot.matches(".fitted")) flow.width(width).height(height);
  }
  // It draws out of sight at first, so that the SVG from the build stays until its successor is whole.
  if (fresh) flow.initialize(document.createElement("div"));
  await flow.resize().runAsync();
  if (flow.container().parentNode !== plot) plot.replaceChildren(flow.container());
  // Vega names its element a document; the plot around it has the chart's own name.
  for (const name of ["role", "aria-roledescription", "aria-label"]) flow.container().removeAttribute(name);
  showSelection(view);
};

// A chart's size is part of what it shows. One that is out of sight has none, and waits.
function measureChart(view) {
  const { plot } = view;
  const visible = plot.clientWidth > 0 && !plot.closest("details:not([open])");
  view.box = visible && `${plot.clientWidth},${plot.matches(".fitted") ? plot.clientHeight : 0}`;
}

function watchChart(view) {
  view.plot = view.element.querySelector(".plot");
  const title = view.element.querySelector("h2")?.textContent ?? "Chart";
  Object.assign(view.plot, { tabIndex: 0, role: "group", ariaLabel: `${title}. The arrow keys read its values.` });
  resizes.observe(view.plot);
  watchPointer(view);
}
