// Requests from the workbench's pages to the server.

import { offerSignIn } from "./sign_in.js";

/** @import { Result } from "./types.js" */

export const UNREACHABLE = "The server cannot be reached.";

/**
 * Sends a request, and returns the fields of its JSON response. Any other successful response is returned as `html`.
 * It never throws: every failure is returned in `errors`.
 * @template [Success=object], [Failure=object]
 * @param {string} path
 * @param {RequestInit} [options]
 * @returns {Promise<Result<Success, Failure>>}
 */
export async function request(path, options) {
  let fields;
  try {
    const response = await fetch(path, { headers: { accept: "application/json" }, ...options });
    fields = { ok: response.ok, errors: [], ...(await readFields(response)) };
  } catch {
    fields = { ok: false, errors: [{ message: UNREACHABLE }] };
  }
  if (fields.signed_out) offerSignIn();
  return fields;
}

/**
 * Posts form fields with `request`.
 * @template [Success=object], [Failure=object]
 * @param {string} path
 * @param {Record<string, string>} fields
 * @returns {Promise<Result<Success, Failure>>}
 */
export function postForm(path, fields) {
  return request(path, { method: "POST", body: new URLSearchParams(fields) });
}

/**
 * Posts JSON and returns the JSON response. Unlike `request`, it throws on a failure and offers no sign-in.
 * @template T
 * @param {string} path
 * @param {object} body
 * @param {AbortSignal} [signal]
 * @returns {Promise<T>}
 */
export async function postJson(path, body, signal) {
  const headers = { "content-type": "application/json" };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body), signal });
  if (response.status === 401 || response.status === 403) throw new Error("Reload this page and sign in again.");
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

/** @param {Response} response */
async function readFields(response) {
  const contentType = response.headers.get("content-type") ?? "";
  if (contentType.includes("json")) return response.json();
  const text = await response.text();
  if (response.ok) return { html: text };
  // An HTML error page comes from a proxy, such as when it rejects a large upload.
  const isPage = contentType.includes("html");
  return { errors: [{ message: isPage ? `The server answered ${response.status} ${response.statusText}` : text }] };
}
