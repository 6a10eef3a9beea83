// The bar at the top of every page, and the lists that pop over the page.

const MOST_FOUND = 12;

function switchTheme() {
  const { dataset } = document.documentElement;
  const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  dataset.theme = isDark ? "light" : "dark";
  try {
    localStorage["dmgen-theme"] = dataset.theme;
  } catch {
    // Storage is refused in some private windows; the choice then lasts for this page.
  }
}

async function searchPages(box) {
  const pages = await load(page.search);
  const text = folded(box.value.trim());
  const words = text.split(/\s+/);
  const rank = ([title]) => (folded(title) === text ? 0 : folded(title).startsWith(text) ? 1 : 2);
  const found = text ? pages.filter((each) => words.every((word) => (each.text ??= folded(`${each[0]} ${each[2]}`)).includes(word))) : [];
  const list = Object.assign(box.nextElementSibling, { hidden: !text });
  list.innerHTML = [0, 1, 2].flatMap((wanted) => found.filter((each) => rank(each) === wanted)).slice(0, MOST_FOUND)
    .map(([title, url, program]) => `<a href="${escapeHtml(page.root + url)}">${escapeHtml(title)}${program === title ? "" : ` <small>${escapeHtml(program)}</small>`}</a>`)
    .join("") || "<p>No page matches</p>";
  carrySharedInputs(list);
}

function closePopovers(except) {
  for (const popover of document.querySelectorAll(".popover")) {
    const owner = popover.parentNode;
    if (!owner.contains(except)) owner.matches("details") ? (owner.open = false) : (popover.hidden = true);
  }
}

// On a narrow screen the rows of links scroll sideways, and the current one may be out of sight.
requestAnimationFrame(() => {
  for (const link of document.querySelectorAll("nav > [aria-current]")) {
    link.parentNode.scrollLeft = link.offsetLeft + (link.offsetWidth - innerWidth) / 2;
  }
});

addEventListener("input", ({ target }) => target.matches(".search input") && searchPages(target));
addEventListener("focusin", ({ target }) => closePopovers(target));
addEventListener("pointerdown", ({ target }) => closePopovers(target));
addEventListener("click", ({ target }) => {
  if (target.matches(".theme")) switchTheme();
  if (target.matches(".reset")) target.form.querySelector("summary, [name]:not(.unseen)").focus(), resetInputs();
});
addEventListener("keydown", (event) => {
  const { key, target } = event;
  const owner = target.closest(".search, details:has(> .popover)");
  const stops = owner ? [...owner.querySelectorAll("summary, input:not([hidden]), a, button")] : [];
  if (key === "/" && !target.matches("input, select, textarea")) document.querySelector(".search input")?.focus();
  else if (owner && key === "Escape") stops[0].focus(), closePopovers(null);
  else if (owner && (key === "ArrowDown" || key === "ArrowUp")) stops[stops.indexOf(target) + (key === "ArrowDown" ? 1 : -1)]?.focus();
  else if (key === "Enter" && target.matches(".search input")) stops[1]?.click();
  else return;
  event.preventDefault();
});
