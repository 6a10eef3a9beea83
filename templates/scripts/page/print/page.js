// Prepares the page for printing, and undoes that afterwards. styles/print.css does the rest.
//
// The browser prints as soon as `beforeprint` and its promises' callbacks have run, so nothing here may wait for a file,
// a timer or the worker.

import { create, findAll } from "../dom.js";
import { translate } from "../logic/words.js";
import { handlerOf } from "../scripts.js";
import { ready } from "../url.js";
import { views } from "../views.js";

export function listenToPrinting() {
  let isPrepared = false;
  addEventListener("beforeprint", () => isPrepared || prepare());
  addEventListener("afterprint", removeCopies);
  // Within a script's call, the browser would print before the callbacks of any promise have run.
  const { print } = window;
  window.print = async () => {
    await ready().catch(() => {});
    await prepare();
    isPrepared = true;
    print();
    isPrepared = false;
  };
}

function prepare() {
  removeCopies();
  const className = "on-paper section-title";
  for (const tab of findAll(document, "[role=tab]")) {
    document.getElementById(tab.getAttribute("aria-controls") ?? "")
      ?.prepend(create("h2", { className, textContent: tab.textContent }));
  }
  const textContent = translate("This page was still loading, so its numbers are left out. Print it again.");
  document.querySelector("main[aria-busy], .awaiting-inputs main")
    ?.prepend(create("p", { className: "on-paper note warning", textContent }));
  return Promise.allSettled(views.map((view) => handlerOf(view)?.print?.(view)));
}

function removeCopies() {
  for (const copy of findAll(document, ".on-paper")) copy.remove();
}
