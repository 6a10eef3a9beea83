// Small helpers for arrays.

/**
 * Returns the positions of the items that pass a test.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => unknown} test
 */
export function positionsWhere(items, test) {
  return items.flatMap((item, position) => (test(item) ? [position] : []));
}

/**
 * Returns the least and the greatest number, ignoring nulls. Without any number, both are 0.
 * @param {(number | null)[]} values
 */
export function extent(values) {
  const numbers = values.filter((value) => value != null);
  if (!numbers.length) return [0, 0];
  return [numbers.reduce((a, b) => Math.min(a, b)), numbers.reduce((a, b) => Math.max(a, b))];
}

/**
 * Returns the first item with the lowest cost, or undefined if there are no items.
 * @template T
 * @param {T[]} items
 * @param {(item: T) => number} cost
 */
export function minBy(items, cost) {
  return items.reduce((best, item) => (cost(item) < cost(best) ? item : best), items[0]);
}

/**
 * Does what `Map.groupBy` does, which Node has only from version 21.
 * @template T, K
 * @param {T[]} items
 * @param {(item: T) => K} keyOf
 */
export function groupBy(items, keyOf) {
  /** @type {Map<K, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}
