// Texts with values in them, and the branches of `if` and `for`.

scripts.text = async (view) => {
  const [row = []] = await rowsOf(view, 0);
  const { columns } = view.feeds[0];
  view.element.innerHTML = view.parts.map((part) => {
    if (typeof part === "string") return part;
    if (typeof part === "number") return escapeHtml(write(row[part], columns[part]));
    const target = address(part.link, row, columns);
    return target ? ` ${part.attribute}="${escapeHtml(target)}"` : "";
  }).join("");
};

scripts.switch = async (view) => {
  const [row] = await rowsOf(view, 0);
  const { above, otherwise } = view.element.dataset;
  view.element.hidden = row?.[0] > +above === (otherwise !== undefined);
};
