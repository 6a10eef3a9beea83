// Decodes a table that the build published. dmgen/graph/page_tables/encoding.py describes the format.

import { fromStored } from "./conversions.js";
import { Table } from "./tables.js";
import { fromValues, gather, sequence, toValues } from "./vectors.js";

/** @import { ChunkHeader, Datum, Dictionary, Head, IntegerBlock, Loader, Manifest, Type, Vector } from "./types.js" */
/**
 * @template Header
 * @typedef {{ header: Header, bytes: Uint8Array }} File
 */
/** @typedef {[start: number, end: number][]} Ranges */

export class StoredTable {
  /** @type {(Promise<void> | undefined)[]} */
  #loading = [];
  /** @type {File<ChunkHeader>[]} */
  #chunks = [];
  /** @type {{ codes: Int32Array, isDecoded: boolean[], byParent?: Int32Array }[]} */
  #columns = [];
  /** @type {ArrayLike<Datum>[]} */
  #dictionaries = [];
  #manifest;
  #load;
  #head;
  #bytes;

  /**
   * @param {Manifest} manifest
   * @param {File<Head>} file
   * @param {Loader} load
   */
  constructor(manifest, { header, bytes }, load) {
    this.#manifest = manifest;
    this.#load = load;
    this.#head = header;
    this.#bytes = bytes;
    this.width = header.columns.length;
    /** The first row for each code of the sort column, and then the number of rows. */
    this.runStarts = new Int32Array(header.runs.count + 1);
    readIntegers(bytes, header.runs, new Int32Array(header.runs.count))
      .forEach((length, code) => (this.runStarts[code + 1] = this.runStarts[code] + length));
  }

  /**
   * @param {Manifest} manifest
   * @param {Loader} load
   */
  static async open(manifest, load) {
    return new StoredTable(manifest, await unpack(manifest.head), load);
  }

  /**
   * Whether the sort column determines a column, so that a condition on it selects whole runs of rows.
   * @param {number} position
   * @returns {boolean}
   */
  followsRuns(position) {
    const { parent } = this.#head.columns[position];
    return parent === undefined ? position === this.#head.sortColumn : this.followsRuns(parent);
  }

  /** Returns a table with a row for each run. It has only the columns that follow the runs. */
  runTable() {
    const size = this.runStarts.length - 1;
    /** @type {Table} */
    const table = new Table(size, this.width, (position) => {
      const { parent } = this.#head.columns[position];
      if (parent === undefined) return this.#vector(position, sequence(size));
      return this.#vector(position, gather(this.#byParent(position), table.column(parent).codes));
    });
    return table;
  }

  /**
   * Loads the files that hold some runs, and returns their rows.
   * @param {Int32Array} runs Ascending.
   */
  async readRuns(runs) {
    /** @type {Ranges} */
    const ranges = [];
    for (const run of runs) {
      const last = ranges.at(-1);
      if (last?.[1] === this.runStarts[run]) last[1] = this.runStarts[run + 1];
      else ranges.push([this.runStarts[run], this.runStarts[run + 1]]);
    }
    const { chunkRows } = this.#head;
    /** @type {Set<number>} */
    const chunks = new Set();
    for (const [start, end] of ranges) {
      for (let chunk = Math.floor(start / chunkRows); chunk * chunkRows < end; chunk++) chunks.add(chunk);
    }
    await Promise.all([...chunks].map((chunk) => (this.#loading[chunk] ??= this.#loadChunk(chunk))));
    const size = ranges.reduce((sum, [start, end]) => sum + end - start, 0);
    return new Table(size, this.width, (position) => {
      for (const chunk of chunks) this.#decode(position, chunk);
      return this.#vector(position, joinRanges(this.#column(position).codes, ranges, size));
    });
  }

  /** @param {number} chunk */
  async #loadChunk(chunk) {
    try {
      this.#chunks[chunk] = await unpack((await this.#load(this.#manifest.chunks[chunk]))[0]);
    } catch (error) {
      // The next query tries again.
      this.#loading[chunk] = undefined;
      throw error;
    }
  }

  /** @param {number} position */
  #column(position) {
    return (this.#columns[position] ??= { codes: new Int32Array(this.#head.rows), isDecoded: [] });
  }

  /** @param {number} position */
  #byParent(position) {
    const block = this.#head.columns[position].byParent;
    return (this.#column(position).byParent ??= readIntegers(this.#bytes, block, new Int32Array(block.count)));
  }

  /** @param {number} position */
  #dictionary(position) {
    const { dictionary, type } = this.#head.columns[position];
    return (this.#dictionaries[position] ??= dictionary ? readDictionary(this.#bytes, dictionary, type) : []);
  }

  /**
   * @param {number} position
   * @param {Int32Array} codes
   * @returns {Vector}
   */
  #vector(position, codes) {
    const vector = { codes, values: this.#dictionary(position), isRanked: true };
    // Values that arrive with the chunks are copied, because their array still changes.
    return this.#head.columns[position].dictionary ? vector : fromValues(toValues(vector));
  }

  /**
   * Fills in one chunk's rows of a column, unless that has been done.
   * @param {number} position
   * @param {number} chunk
   */
  #decode(position, chunk) {
    const { codes: allCodes, isDecoded } = this.#column(position);
    if (isDecoded[chunk]) return;
    isDecoded[chunk] = true;
    const { columns: { [position]: { parent, type } }, chunkRows } = this.#head;
    const start = chunk * chunkRows;
    const codes = allCodes.subarray(start, start + chunkRows);
    const { header: { [position]: stored }, bytes } = this.#chunks[chunk];
    if (parent !== undefined) {
      this.#decode(parent, chunk);
      codes.set(gather(this.#byParent(position), this.#column(parent).codes.subarray(start, start + chunkRows)));
    } else if (stored) {
      readIntegers(bytes, stored.codes, codes);
      if (!stored.dictionary) return;
      const values = /** @type {Datum[]} */ (this.#dictionary(position));
      for (let i = 0; i < codes.length; i++) codes[i] += values.length;
      for (const value of Array.from(readDictionary(bytes, stored.dictionary, type))) values.push(value);
    } else {
      this.runStarts.forEach((first, code, starts) =>
        codes.fill(code, Math.max(0, first - start), Math.max(0, (starts[code + 1] ?? 0) - start)));
    }
  }
}

/**
 * Returns the items in some ranges. One range needs no copy.
 * @param {Int32Array} items
 * @param {Ranges} ranges
 * @param {number} size
 */
function joinRanges(items, ranges, size) {
  if (ranges.length === 1) return items.subarray(...ranges[0]);
  const joined = new Int32Array(size);
  let next = 0;
  for (const [start, end] of ranges) {
    joined.set(items.subarray(start, end), next);
    next += end - start;
  }
  return joined;
}

/**
 * Decompresses a file, and splits it into its line of JSON and the bytes after that.
 * @param {string} base64
 * @returns {Promise<File<any>>}
 */
async function unpack(base64) {
  const text = atob(base64);
  const compressed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) compressed[i] = text.charCodeAt(i);
  const stream = new DecompressionStream("gzip");
  const writer = stream.writable.getWriter();
  // An error reaches the reader too.
  Promise.all([writer.write(compressed), writer.close()]).catch(() => {});
  const content = new Uint8Array(await new Response(stream.readable).arrayBuffer());
  const lineEnd = content.indexOf(10);
  return { header: parseJson(content.subarray(0, lineEnd)), bytes: content.subarray(lineEnd + 1) };
}

/** @param {Uint8Array} bytes */
function parseJson(bytes) {
  return JSON.parse(new TextDecoder().decode(bytes));
}

/**
 * @template {Int32Array | Float64Array} T
 * @param {Uint8Array} bytes
 * @param {IntegerBlock} block
 * @param {T} result It must hold zeros.
 */
function readIntegers(bytes, { at, count, width, base, isDelta, first }, result) {
  for (let plane = width; plane--;) {
    const start = at + plane * count;
    for (let i = 0; i < count; i++) result[i] = result[i] * 256 + bytes[start + i];
  }
  if (isDelta) for (let i = 0, previous = first; i < count; i++) previous = result[i] += previous + base;
  else if (base) for (let i = 0; i < count; i++) result[i] += base;
  return result;
}

/**
 * @param {Uint8Array} bytes
 * @param {Dictionary} dictionary
 * @param {Type} type
 * @returns {ArrayLike<Datum>}
 */
function readDictionary(bytes, { count, hasNull, integers, floatsAt, json }, type) {
  /** @type {ArrayLike<Datum>} */
  let values;
  if (json) {
    values = parseJson(bytes.subarray(...json)).map((/** @type {unknown} */ value) => fromStored(value, type));
  } else if (integers) {
    values = readIntegers(bytes, integers, new Float64Array(count));
  } else if (floatsAt === undefined) {
    values = sequence(count);
  } else {
    const interleaved = new Uint8Array(8 * count).map((_, i) => bytes[floatsAt + (i % 8) * count + (i >> 3)]);
    values = new Float64Array(interleaved.buffer);
  }
  return hasNull ? [...Array.from(values), null] : values;
}
