// The page's own words, such as "All" and "Total", in the site's language. dmgen/views/words.py is the build's twin.

/** @type {Record<string, string>} */
let translations = {};

/** @param {Record<string, string>} next The site's words, by their English text. */
export function setWords(next) {
  translations = next;
}

/**
 * Returns a text in the site's language, with each `{name}` in it replaced. The result is text, and not HTML.
 * @param {string} english A literal, so that the build can find it.
 * @param {Record<string, string | number>} [values]
 */
export function translate(english, values = {}) {
  return fillIn(translations[english] ?? english, values);
}

/**
 * Replaces each `{name}` in a text that is translated already.
 * @param {string} text
 * @param {Record<string, string | number>} values
 */
export function fillIn(text, values) {
  return text.replace(/\{(\w+)\}/g, (whole, name) => String(values[name] ?? whole));
}
