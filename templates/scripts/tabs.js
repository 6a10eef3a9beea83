// Tabs. One that stands in a hidden branch leaves the list.

const panelOf = (tab) => document.getElementById(tab.getAttribute("aria-controls"));
const tabsBeside = (tab) => [...tab.parentNode.children].filter((each) => !each.hidden);

function openTab(chosen) {
  for (const tab of chosen.parentNode.children) {
    Object.assign(tab, { ariaSelected: tab === chosen, tabIndex: tab === chosen ? 0 : -1 });
    panelOf(tab).classList.toggle("open", tab === chosen);
  }
}

function listTabs() {
  const tabs = document.querySelectorAll("[role=tab]");
  for (const tab of tabs) tab.hidden = Boolean(panelOf(tab).closest(".branch[hidden]"));
  for (const tab of tabs) if (tab.hidden && tab.ariaSelected === "true" && tabsBeside(tab).length) openTab(tabsBeside(tab)[0]);
}

addEventListener("click", ({ target }) => {
  const tab = target.closest("[role=tab]");
  if (tab) openTab(tab), update();
});

addEventListener("keydown", (event) => {
  if (!event.target.matches("[role=tab]")) return;
  const tabs = tabsBeside(event.target);
  const at = tabs.indexOf(event.target);
  const next = tabs.at({ ArrowRight: (at + 1) % tabs.length, ArrowLeft: at - 1, Home: 0, End: -1 }[event.key] ?? tabs.length);
  if (next) event.preventDefault(), next.focus(), next.click();
});

addEventListener("toggle", () => update(), true);
