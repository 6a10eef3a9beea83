// Requests of the server's own pages. None throws: whatever goes wrong comes back as `errors`.

export async function request(path, options = {}) {
  try {
    const reply = await fetch(path, { headers: { accept: "application/json" }, ...options });
    const kind = reply.headers.get("content-type") ?? "";
    if (kind.includes("json")) return { ok: reply.ok, errors: [], ...(await reply.json()) };
    const text = await reply.text();
    if (reply.ok) return { ok: true, errors: [], html: text };
    return { errors: [{ message: kind.includes("html") ? "You are not signed in." : text }] };
  } catch {
    return { errors: [{ message: "The server cannot be reached." }] };
  }
}

export const post = (path, fields = {}) => request(path, { method: "POST", body: new URLSearchParams(fields) });

export const worded = (errors) => errors.map(({ message, hint }) => message + (hint ? `\nHint: ${hint}` : "")).join("\n");
