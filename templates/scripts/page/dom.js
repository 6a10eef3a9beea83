// Typed helpers for the DOM.

/**
 * Creates an element with these properties.
 * @template {keyof HTMLElementTagNameMap} Tag
 * @param {Tag} tag
 * @param {Partial<HTMLElementTagNameMap[Tag]>} [properties]
 * @returns {HTMLElementTagNameMap[Tag]}
 */
export function create(tag, properties) {
  return Object.assign(document.createElement(tag), properties);
}

/**
 * Returns the first element that matches a selector, and throws if there is none.
 * @template {Element} [T=HTMLElement]
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {T}
 */
export function find(parent, selector) {
  const element = parent.querySelector(selector);
  if (!element) throw new Error(`The page has no element "${selector}".`);
  return /** @type {T} */ (element);
}

/**
 * Returns all the elements that match a selector.
 * @template {Element} [T=HTMLElement]
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {T[]}
 */
export function findAll(parent, selector) {
  return /** @type {T[]} */ ([...parent.querySelectorAll(selector)]);
}

/**
 * Handles an event of any element. The listener is on the window, so it outlives a refresh of the page's content.
 * @template {keyof WindowEventMap} Type
 * @param {Type} type
 * @param {(target: Element, event: WindowEventMap[Type]) => void} handler
 */
export function delegate(type, handler) {
  addEventListener(type, (event) => {
    if (event.target instanceof Element) handler(event.target, event);
  });
}

/**
 * Returns whether an element is in a branch of an `if` or `for` that the current inputs hide.
 * @param {Element | null} element
 */
export function isInHiddenBranch(element) {
  return Boolean(element?.closest(".branch[hidden]"));
}
