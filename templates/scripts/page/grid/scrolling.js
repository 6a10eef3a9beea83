// Shows that a grid is wider than its card, lets the keyboard scroll it, and freezes its first column.

import { find } from "../dom.js";
import { translate } from "../logic/words.js";

/** @import { GridView } from "../types.js" */

// A first column that takes more of the width than this would leave too little room to scroll in.
const MAX_FROZEN_SHARE = 0.62;

/** @param {GridView} grid */
export function watchScrolling({ element, freeze }) {
  const scroller = element.querySelector(".scroller");
  if (!(scroller instanceof HTMLElement)) return;
  const showEdges = () => {
    scroller.classList.toggle("has-before", scroller.scrollLeft > 0);
    scroller.classList.toggle("has-after", scroller.scrollLeft + scroller.clientWidth < scroller.scrollWidth - 1);
  };
  const observer = new ResizeObserver(() => {
    const { clientWidth, clientHeight, scrollWidth, scrollHeight } = scroller;
    const isWide = scrollWidth > clientWidth + 1;
    const firstWidth = scroller.querySelector("thead tr:last-child > *")?.clientWidth ?? 0;
    const isFrozen = isWide && freeze !== false && firstWidth < clientWidth * MAX_FROZEN_SHARE;
    scroller.classList.toggle("frozen-column", isFrozen);
    // A cell that gets the focus must not stay behind the frozen column.
    scroller.style.scrollPaddingLeft = isFrozen ? `${firstWidth}px` : "";
    const attributes = { tabindex: "0", role: "group", "aria-label": translate("Scrollable table") };
    for (const [name, value] of Object.entries(attributes)) {
      if (isWide || scrollHeight > clientHeight + 1) scroller.setAttribute(name, value);
      else scroller.removeAttribute(name);
    }
    showEdges();
  });
  scroller.classList.toggle("frozen-rows", freeze === true);
  scroller.onscroll = showEdges;
  observer.observe(scroller);
  observer.observe(find(scroller, "table"));
}
