// Tooltips, and choosing an input's value in a chart: by click, by brush and by keyboard.

const tooltip = Object.assign(document.createElement("div"), { className: "tooltip", hidden: true, role: "status" });
const BRUSH_FROM_PIXELS = 5;

// Each mark that stands for a row, with its place in the plot.
function pointsOf(view) {
  if (view.points || !view.flow || view.plot.matches(".no-rows")) return view.points ?? [];
  const found = new Map();
  const visit = (mark, left, top) => {
    for (const item of mark.items) {
      if (mark.marktype === "group") item.items.forEach((inner) => visit(inner, left + (item.x || 0), top + (item.y || 0)));
      else if (item.datum?.$ && mark.marktype !== "text" && item.defined !== false) {
        const { x1, x2, y1, y2 } = item.bounds;
        const [x, y] = /line|area/.test(mark.marktype) ? [item.x, item.y] : [(x1 + x2) / 2, (y1 + y2) / 2];
        const half = mark.marktype === "rect" ? item.width / 2 : 0;
        found.set(item.datum.$, { ...item.datum.$, datum: item.datum, x: left + x, y: top + y, half });
      }
    }
  };
  const [left, top] = view.flow.origin();
  visit(view.flow.scenegraph().root, left + view.flow.padding().left, top + view.flow.padding().top);
  return (view.points = [...found.values()].sort((a, b) => a.layer - b.layer || a.datum.row - b.datum.row));
}

const leastBy = (items, cost) => items.reduce((best, item) => (cost(item) < cost(best) ? item : best), items[0]);

// The marks that the pointer means: the one under it, the nearest one, or every series at the nearest x.
function pointed(view, event) {
  const box = view.plot.getBoundingClientRect();
  const [x, y] = [event.clientX - box.left, event.clientY - box.top];
  const distance = (point) => Math.hypot(point.x - x, point.y - y);
  const points = pointsOf(view).filter((point) => !view.layers[point.layer].aside);
  if (view.layers.some((layer) => layer.hover === "x") && points.length) {
    const { facet } = leastBy(points, distance).datum;
    const near = points.filter((point) => point.datum.facet === facet);
    const { datum } = leastBy(near, (point) => Math.abs(point.x - x));
    return near.filter((point) => point.datum.x === datum.x).sort((a, b) => distance(a) - distance(b));
  }
  const under = event.target.__data__?.datum?.$;
  const nearest = leastBy(points.filter((point) => view.layers[point.layer].hover === "nearest"), distance);
  if (nearest && distance(nearest) < 30) return [nearest];
  return under ? pointsOf(view).filter((point) => point.datum.$ === under) : [];
}

function tooltipHtml(view, points) {
  const line = (name, text, colour) => `<div><span>${colour ? `<i style="background:${colour}"></i>` : ""}${escapeHtml(name)}</span><b>${escapeHtml(text)}</b></div>`;
  const cell = ({ layer, pass, row }, field) => {
    const [at] = view.layers[layer].passes[pass].fields[field];
    return [view.feeds[layer].columns[at].title, write(row[at], view.feeds[layer].columns[at])];
  };
  const [{ layer, row }] = points;
  if (points.length === 1) return view.feeds[layer].columns.map((column, at) => line(column.title, write(row[at], column))).join("");
  const colours = new Map(view.colors);
  const listed = points.slice(0, 14).sort((a, b) => a.y - b.y);
  return `<p>${escapeHtml(cell(points[0], "x")[1])}</p>`
    + listed.map((point) => line(point.datum.series ?? cell(point, "y")[0], cell(point, "y")[1], colours.get(point.datum.series))).join("");
}

function showTooltip(view, points, event) {
  view.plot.querySelectorAll(".spot").forEach((marker) => marker.remove());
  tooltip.hidden = !points.length;
  view.plot.style.cursor = points.length && view.layers[points[0].layer].select ? "pointer" : "";
  if (!points.length) return;
  const { hover } = view.layers[points[0].layer];
  const spots = hover === "mark" && event ? [] : points.map(({ x, y }) => `<i class="spot" style="left:${x}px;top:${y}px"></i>`);
  view.plot.insertAdjacentHTML("beforeend", spots.join(""));
  document.body.append(tooltip);
  tooltip.innerHTML = tooltipHtml(view, points);
  const box = view.plot.getBoundingClientRect();
  const [x, y] = event ? [event.clientX, event.clientY] : [box.left + points[0].x, box.top + points[0].y];
  const beside = (at, size, room) => `${Math.max(4, at + 16 + size < room ? at + 14 : at - 14 - size)}px`;
  tooltip.style.left = beside(x, tooltip.offsetWidth, document.documentElement.clientWidth);
  tooltip.style.top = beside(y, tooltip.offsetHeight, innerHeight);
}

// The stretch of a range that a row stands for.
function stretchOf(row, { column, end }, columns) {
  const start = magnitude(row[column], columns[column]);
  return start == null ? [NaN, NaN] : [start, end == null ? periodEnd(start, columns[column].grain) : magnitude(row[end], columns[end])];
}

function selectionTest(select, columns) {
  const { chosen, options, kind, column } = inputs.get(select.input);
  if (!chosen.length) return null;
  const keys = new Set(chosen.map((at) => options[at][1]));
  if (kind !== "span") return (row) => keys.has(optionKey(row[select.column], columns[select.column]));
  const [from, to] = [options[chosen[0]][1], options[chosen.at(-1)][3]].map((text) => boundOf(text, column));
  return (row) => {
    const [start, end] = stretchOf(row, select, columns);
    return start < to && end > from;
  };
}

// Choosing what is already chosen clears it.
function selectPoints(view, points) {
  const layer = view.layers.findIndex((each) => each.select);
  const rows = points.filter((point) => point.layer === layer).map((point) => point.row);
  if (layer < 0) return;
  const [{ select }, { columns }] = [view.layers[layer], view.feeds[layer]];
  const input = inputs.get(select.input);
  let found;
  if (input.kind === "span") {
    const [from, to] = extentOf(rows.flatMap((row) => stretchOf(row, select, columns)).filter(isFinite));
    found = positionsWhere(input.options, (step) => rows.length && boundOf(step[1], input.column) < to && boundOf(step[3], input.column) > from);
  } else {
    const key = rows.length && optionKey(rows[0][select.column], columns[select.column]);
    found = positionsWhere(input.options, (option) => option[1] === key);
  }
  if (!found.length) return;
  if (input.kind === "set") found = input.chosen.includes(found[0]) ? input.chosen.filter((at) => at !== found[0]) : [...input.chosen, ...found].sort((a, b) => a - b);
  else if (input.kind !== "one" && String(found) === String(input.chosen)) found = [];
  choose(input, found);
}

function showBrush(view, from, to) {
  view.plot.querySelector(".brush")?.remove();
  if (from === undefined) return;
  const top = view.flow.origin()[1] + view.flow.padding().top;
  const style = `left:${Math.min(from, to)}px;width:${Math.abs(to - from)}px;top:${top}px;height:${view.flow.height()}px`;
  view.plot.insertAdjacentHTML("beforeend", `<i class="brush" style="${style}"></i>`);
}

const selectedInput = (view) => inputs.get(view.layers?.find((layer) => layer.select)?.select.input);

function showSelection(view) {
  const input = selectedInput(view);
  if (!input) return;
  view.element.querySelector(".clear").hidden = input.kind === "one" || !input.chosen.length;
  view.plot.classList.toggle("brushable", input.kind === "span" && view.layers.some((layer) => layer.select?.along === "x"));
  const chosen = view.plot.matches(".brushable") && input.chosen.length ? pointsOf(view).filter((point) => view.layers[point.layer].select && !point.datum.off) : [];
  showBrush(view, ...(chosen.length ? extentOf(chosen.flatMap(({ x, half }) => [x - half - 3, x + half + 3])) : []));
}

function watchPointer(view) {
  const { plot } = view;
  const across = (event) => event.clientX - plot.getBoundingClientRect().left;
  let start, cursor = -1, anchor = 0;
  const isBrushing = (event) => start !== undefined && plot.matches(".brushable") && Math.abs(across(event) - start) >= BRUSH_FROM_PIXELS;
  plot.onpointerdown = (event) => {
    start = event.button ? undefined : across(event);
    showTooltip(view, pointed(view, event), event);
  };
  plot.onpointermove = (event) => {
    if (!isBrushing(event)) return showTooltip(view, pointed(view, event), event);
    plot.setPointerCapture(event.pointerId);
    showTooltip(view, []);
    showBrush(view, start, across(event));
  };
  plot.onpointerup = (event) => {
    const [from, to] = extentOf([start, across(event)]);
    const points = isBrushing(event) ? pointsOf(view).filter(({ x }) => x >= from && x <= to) : pointed(view, event);
    if (start !== undefined && view.flow) showSelection(view), selectPoints(view, points);
    start = undefined;
  };
  plot.onpointerleave = plot.onpointercancel = plot.onblur = (event) => {
    if (event.type !== "blur") start = undefined;
    if (event.pointerType !== "touch" || event.type === "pointercancel") showTooltip(view, []);
  };
  // With Shift, the arrow keys gather a stretch for Enter to choose.
  plot.onkeydown = (event) => {
    const points = pointsOf(view);
    const step = { ArrowRight: 1, ArrowDown: 1, ArrowLeft: -1, ArrowUp: -1, End: Infinity, Home: -Infinity }[event.key];
    if (step) {
      cursor = Math.max(0, Math.min(points.length - 1, cursor + step));
      anchor = event.shiftKey && plot.matches(".brushable") ? anchor : cursor;
      showTooltip(view, points.slice(cursor, cursor + 1));
    } else if (event.key === "Enter" || event.key === " ") {
      selectPoints(view, points.slice(Math.min(anchor, cursor), Math.max(anchor, cursor) + 1));
    } else return void (event.key === "Escape" && showTooltip(view, []));
    event.preventDefault();
  };
}

addEventListener("scroll", () => (tooltip.hidden = true), { passive: true });
