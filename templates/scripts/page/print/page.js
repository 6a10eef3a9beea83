// Prepares the page for printing, and undoes that afterwards. styles/print.css does the rest.
//
// The browser prints as soon as `beforeprint` returns, so nothing here may wait, not even for a resolved promise.

import { create, findAll } from "../dom.js";
import { translate } from "../logic/words.js";
import { handlerOf } from "../scripts.js";
import { views } from "../views.js";

export function listenToPrinting() {
  addEventListener("beforeprint", prepare);
  addEventListener("afterprint", removeCopies);
}

function prepare() {
  removeCopies();
  const textContent = translate("This page was still loading, so its numbers are left out. Print it again.");
  document.querySelector("main[aria-busy], .awaiting-inputs main")
    ?.prepend(create("p", { className: "on-paper note warning", textContent }));
  const panels = findAll(document, "[role=tabpanel]");
  for (const panel of panels) {
    const name = document.getElementById(panel.getAttribute("aria-labelledby") ?? "")?.textContent;
    panel.prepend(create("h2", { className: "on-paper section-title", textContent: name }));
    // A grid measures its columns, which it cannot do while it is hidden.
    panel.style.display = "block";
  }
  try {
    // Charts come last, as their widths depend on those of the tables beside them.
    const inOrder = [...views].sort((a, b) => Number(a.script === "chart") - Number(b.script === "chart"));
    for (const view of inOrder) handlerOf(view)?.print?.(view);
  } finally {
    for (const panel of panels) panel.style.display = "";
  }
  // A dialog would cover each sheet, so the rows of an open one follow the block that they were opened from.
  for (const figure of findAll(document, "dialog[open] figure")) {
    const copy = create("div", { className: "on-paper" });
    copy.append(figure.cloneNode(true));
    figure.closest("main > *")?.after(copy);
  }
}

function removeCopies() {
  for (const copy of findAll(document, ".on-paper")) copy.remove();
}
