// Slugs and links, as dmgen/views/slugs.py and links.py make them at build time.

const CLEAN_SLUG = /^(?!(con|prn|aux|nul|com\d|lpt\d)$)(?=.{1,80}$)[a-z0-9]+([-_][a-z0-9]+)*$/;

function crc32(bytes) {
  let crc = -1;
  for (const byte of bytes) {
    crc ^= byte;
    for (let bit = 0; bit < 8; bit++) crc = (crc >>> 1) ^ (crc & 1 ? 0xedb88320 : 0);
  }
  return (~crc >>> 0).toString(16).padStart(8, "0");
}

function slug(value, column) {
  if (value == null) return "none--0";
  const text = plain(value, column);
  if (CLEAN_SLUG.test(text)) return text;
  const bytes = new TextEncoder().encode(text);
  const checksum = crc32(bytes) + (bytes.length > Math.min(text.length, 40) ? crc32(bytes.reverse()) : "");
  const words = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").replace(/[^A-Za-z0-9]+/g, "-").toLowerCase();
  return `${words.slice(0, 40).replace(/^-|-$/g, "") || "x"}--${checksum}`;
}

function address(link, row, columns) {
  const isText = (part) => typeof part === "string";
  const quoted = (path) => path.split("/").map(encodeURIComponent).join("/");
  if (link.kind === "value") {
    const value = row[link.rest[0]];
    if (!isText(value) || /^(https?:\/\/|mailto:|tel:)/i.test(value)) return isText(value) ? value : null;
    return link.path.length ? page.root + quoted((link.path[0] + value).replace(/^\/+/, "")) : null;
  }
  if (link.kind === "none" || link.path.some((part) => !isText(part) && row[part] == null && !link.nulls)) return null;
  const path = link.path.map((part) => (isText(part) ? quoted(part) : slug(row[part], columns[part])));
  const rest = link.rest.map((part) =>
    isText(part) ? part : row[part] == null ? "" : encodeURIComponent(plain(row[part], columns[part])));
  return (link.kind === "site" ? page.root : "") + path.join("") + rest.join("");
}
