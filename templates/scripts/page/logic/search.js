// Folds text, so that searches ignore case and accents.

/** @param {string} text */
export function removeAccents(text) {
  return text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
}

/**
 * Returns text as searches compare it: in lower case and without accents.
 * @param {string} text
 */
export function foldText(text) {
  return removeAccents(text).toLowerCase();
}
