// Highlighting and completion for a textarea. The server's own lexer, library and catalog give both.

export async function ask(path, body, signal) {
  const reply = await fetch(path, { method: "POST", headers: { "content-type": "application/json" }, body: JSON.stringify(body), signal });
  if (!reply.ok) throw new Error(reply.status === 401 || reply.status === 403 ? "Reload this page and sign in again." : await reply.text());
  return reply.json();
}

export function make(tag, className = "", ...children) {
  const element = Object.assign(document.createElement(tag), { className });
  element.append(...children);
  return element;
}

const SHARED_STYLES = ["fontFamily", "fontSize", "lineHeight", "letterSpacing", "tabSize", "padding", "borderWidth", "whiteSpace", "overflowWrap"];
let count = 0;

// `context` goes with each request for completions: `program`, and a console's `earlier` definitions.
export function assist(field, context) {
  const [paint, list, detail] = [make("pre", "paint"), make("ul"), make("p")];
  const [menu, frame] = [make("div", "offers", list, detail), make("div", "assist")];
  const wasFocused = document.activeElement === field;
  field.replaceWith(frame);
  frame.append(field, paint, menu);
  if (wasFocused) field.focus();
  Object.assign(list, { id: `offers-${++count}`, role: "listbox", ariaLabel: "Completions", tabIndex: -1 });
  Object.assign(field, { spellcheck: false, autocapitalize: "off", ariaAutoComplete: "list" });
  paint.ariaHidden = "true";
  let [pieces, painted, isColouring] = [[], "", false];
  let [offers, typed, chosen, isSteered, asking] = [[], "", 0, false, null];

  function align() {
    const style = getComputedStyle(field);
    for (const name of SHARED_STYLES) paint.style[name] = style[name];
    paint.style.width = `${field.clientWidth + 2 * field.clientLeft}px`;
    paint.style.height = `${field.clientHeight + 2 * field.clientTop}px`;
    paint.scrollTo(field.scrollLeft, field.scrollTop);
  }

  // Only the pieces that differ are replaced, so a key in a long program costs little.
  function draw(next) {
    const same = (a, b) => a && b && a[0] === b[0] && a[1] === b[1];
    let [head, tail] = [0, 0];
    while (same(pieces[head], next[head])) head++;
    while (head + tail < Math.min(pieces.length, next.length) && same(pieces.at(-1 - tail), next.at(-1 - tail))) tail++;
    for (let left = pieces.length - head - tail; left > 0; left--) paint.children[head].remove();
    const following = paint.children[head] ?? null;
    for (const [kind, text] of next.slice(head, next.length - tail)) paint.insertBefore(make("span", kind && `dm-${kind}`, text), following);
    pieces = next;
    align();
  }

  function between(start, end) {
    let at = 0;
    const cut = pieces.map(([kind, text]) => [kind, text.slice(Math.max(0, start - at), Math.max(0, end - (at += text.length) + text.length))]);
    return cut.filter(([, text]) => text);
  }

  // What was typed shows at once, between the old colours, and gets its own when the server answers.
  async function colour() {
    const text = field.value;
    let [head, tail] = [0, 0];
    const most = Math.min(text.length, painted.length);
    while (head < most && text[head] === painted[head]) head++;
    while (head + tail < most && text.at(-1 - tail) === painted.at(-1 - tail)) tail++;
    draw([...between(0, head), ["", text.slice(head, text.length - tail)], ...between(painted.length - tail, painted.length)]);
    painted = text;
    if (isColouring || !text) return;
    isColouring = true;
    const reply = await ask("/-/highlight", { text }).catch(() => null);
    isColouring = false;
    if (field.value !== text) colour();
    else if (reply) draw(reply.pieces);
  }

  function place() {
    let at = field.selectionStart - typed.length;
    const span = [...paint.children].find((each) => each.textContent.length > at || !(at -= each.textContent.length, 1)) ?? paint.lastChild;
    const range = new Range();
    if (span?.firstChild) range.setStart(span.firstChild, Math.min(at, span.firstChild.length));
    const box = range.getClientRects()[0] ?? field.getBoundingClientRect();
    const fitsBelow = box.bottom + menu.offsetHeight + 8 < innerHeight;
    menu.style.left = `${Math.max(4, Math.min(box.left - 10, innerWidth - menu.offsetWidth - 4))}px`;
    menu.style.top = `${fitsBelow ? box.bottom + 4 : box.top - menu.offsetHeight - 4}px`;
  }

  function show() {
    menu.hidden = !offers.length;
    list.replaceChildren(
      ...offers.map(({ text, kind }, at) =>
        Object.assign(make("li", "", text, make("small", "", kind)), { id: `${list.id}-${at}`, role: "option", ariaSelected: at === chosen }),
      ),
    );
    field.ariaActiveDescendantElement = list.children[chosen] ?? null;
    if (menu.hidden) return;
    detail.textContent = offers[chosen].detail;
    place();
    list.children[chosen].scrollIntoView({ block: "nearest" });
  }

  function close() {
    asking?.abort();
    [offers, asking] = [[], null];
    show();
  }

  async function offer(delay) {
    close();
    const { signal } = (asking = new AbortController());
    await new Promise((resolve) => setTimeout(resolve, delay));
    const [text, after] = [field.value.slice(0, field.selectionStart), field.value.slice(field.selectionStart)];
    const reply = await ask("/-/complete", { ...context, text, after }, signal).catch(() => null);
    if (signal.aborted || !reply?.candidates) return;
    [typed, chosen, isSteered, asking] = [reply.typed, 0, false, null];
    offers = reply.candidates.length === 1 && reply.candidates[0].text === typed ? [] : reply.candidates;
    show();
    return offers;
  }

  function accept({ text }) {
    const end = field.selectionStart;
    field.setSelectionRange(end - typed.length, end + (typed[0] === '"' && field.value[end] === '"'));
    // Unlike setRangeText, this can be undone.
    document.execCommand("insertText", false, text);
    close();
  }

  field.addEventListener("input", (event) => {
    colour();
    if (event.inputType === "insertText" && /^[\p{L}\p{N}_:"$.]$/u.test(event.data)) offer(80);
    else close();
  });
  field.addEventListener(
    "keydown",
    (event) => {
      const { key } = event;
      if (event.isComposing) return;
      if (key === " " && event.ctrlKey) offer(0);
      else if (key === "Tab" && !event.shiftKey && asking) offer(0).then((found) => found?.length && accept(found[0]));
      else if (!offers.length) return void (/^(Arrow|Enter|Home|End|Page|Esc)/.test(key) && close());
      else if (key === "ArrowDown" || key === "ArrowUp") {
        [chosen, isSteered] = [(chosen + (key === "ArrowDown" ? 1 : offers.length - 1)) % offers.length, true];
        show();
      } else if ((key === "Tab" && !event.shiftKey) || (key === "Enter" && isSteered)) accept(offers[chosen]);
      else if (key === "Escape") close();
      else return void (/^(Arrow|Enter|Home|End|Page)/.test(key) && close());
      event.preventDefault();
      event.stopImmediatePropagation();
    },
    { capture: true },
  );
  menu.addEventListener("mousedown", (event) => {
    event.preventDefault();
    const at = [...list.children].indexOf(event.target.closest("li"));
    if (at >= 0) accept(offers[at]);
  });
  for (const type of ["blur", "mousedown", "wheel"]) field.addEventListener(type, close, { passive: true });
  field.addEventListener("scroll", () => paint.scrollTo(field.scrollLeft, field.scrollTop));
  new ResizeObserver(align).observe(field);
  show();
  colour();
}
