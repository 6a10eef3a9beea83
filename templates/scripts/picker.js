// A searchable list in place of a select that is long or takes several choices. The select still holds the state.

const SEARCHED_FROM = 16;
const MOST_LISTED = 200;

function showPicker(input, select) {
  const wanted = select.multiple || input.options.length >= SEARCHED_FROM;
  const picker = (input.picker ??= wanted ? makePicker(input, select) : null);
  if (!picker) return;
  const labels = input.chosen.map((at) => input.options[at][2]);
  picker.querySelector("summary span").textContent = labels.length > 2 ? `${labels.length} chosen` : labels.join(", ") || "All";
  for (const choice of picker.querySelectorAll("[data-at]")) {
    choice.setAttribute("aria-pressed", choice.dataset.at < 0 ? !labels.length : input.chosen.includes(+choice.dataset.at));
  }
}

function makePicker(input, select) {
  const label = input.element.querySelector("label");
  const name = escapeHtml(label.textContent);
  const picker = Object.assign(document.createElement("details"), { className: "picker" });
  picker.innerHTML = `<summary><i class="unseen">${name}: </i><span></span></summary><div class="popover">
    <input type="search" aria-label="Find an option" placeholder="Search"><div class="${select.multiple ? "several" : "single"}"></div></div>`;
  const [summary, search, list] = picker.querySelectorAll("summary, input, input + div");
  const fill = () => {
    const text = folded(search.value);
    const found = positionsWhere(input.options, (option) => folded(option[2]).includes(text));
    const entry = (at, words) => `<button type="button" data-at="${at}">${escapeHtml(words)}</button>`;
    list.innerHTML = (input.kind === "one" || text ? "" : entry(-1, "All"))
      + found.slice(0, MOST_LISTED).map((at) => entry(at, input.options[at][2])).join("")
      + (found.length > MOST_LISTED ? "<p>Type to find the others</p>" : found.length ? "" : "<p>No match</p>");
    showPicker(input, select);
  };
  search.oninput = fill;
  search.onkeydown = (event) => event.key === "Enter" && (event.preventDefault(), list.querySelector("button")?.click());
  picker.ontoggle = () => {
    if (!picker.open) return;
    Object.assign(search, { value: "", hidden: input.options.length < 8 }).focus();
    fill();
  };
  list.onclick = ({ target }) => {
    if (!target.dataset.at) return;
    const at = +target.dataset.at;
    const others = select.multiple ? input.chosen.filter((each) => each !== at) : [];
    const dropped = select.multiple && input.chosen.includes(at);
    choose(input, at < 0 ? [] : dropped ? others : [...others, at].sort((a, b) => a - b));
    if (!select.multiple) (picker.open = false), summary.focus();
  };
  label.onclick = (event) => (event.preventDefault(), summary.focus(), summary.click());
  select.classList.add("unseen");
  Object.assign(select, { tabIndex: -1, ariaHidden: "true" }).after(picker);
  return picker;
}

// Text as searches compare it: without case or accents.
const folded = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
