// Value, as dmgen/views/value.py writes it at build time.

function changeHtml(amount, text, downIsGood) {
  const way = amount == null ? "missing" : amount > 0 ? "up" : amount < 0 ? "down" : "neutral";
  const arrow = { up: "▲ ", down: "▼ " }[way];
  const verdict = !arrow ? "" : (way === "down") === downIsGood ? " good" : " bad";
  return `<span class="change ${way}${verdict}">${arrow ? `<span aria-hidden="true">${arrow}</span>` : ""}${escapeHtml(text)}</span>`;
}

function extentOf(sizes) {
  const present = sizes.filter((size) => size != null);
  return present.reduce(([low, high], size) => [Math.min(low, size), Math.max(high, size)], [present[0] ?? 0, present[0] ?? 0]);
}

const valueParts = {
  data([row = []], [column]) {
    const text = write(row[0], column);
    return `<p class="number" style="--length:${[...text].length}">${escapeHtml(text)}</p>`;
  },
  compare([row = []], columns, view) {
    const [earlier, difference, ratio] = columns.map((column, at) => write(row[at], column));
    const versus = view.versus || (row[0] == null ? "no earlier value" : `from ${earlier}`);
    return `<p class="comparison">${changeHtml(row[1], row[2] == null ? difference : ratio, view.downIsGood)} ${escapeHtml(versus)}</p>`;
  },
  trend(rows, columns) {
    const sizes = rows.map((row) => magnitude(row.at(-1), columns.at(-1)));
    const [low, high] = extentOf(sizes);
    const points = sizes.flatMap((size, at) => size == null ? [] :
      `${Math.trunc((at / (rows.length - 1)) * 1000)},${high > low ? Math.trunc(95 - ((size - low) / (high - low)) * 90) : 50}`);
    const path = points.length > 1 ? `<path class="tint" d="M${points.join("L")}V100H0Z"></path><path d="M${points.join("L")}"></path>` : "";
    return `<svg class="trend" viewBox="0 0 1000 100" preserveAspectRatio="none" aria-hidden="true">${path}</svg>`;
  },
};

scripts.value = async (view) => {
  const tables = await allRowsOf(view);
  view.element.querySelector(".body").innerHTML = view.roles
    .map((role, at) => valueParts[role](tables[at], view.feeds[at].columns, view)).join("");
};
