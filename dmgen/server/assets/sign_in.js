// Lets a user sign in again without leaving the page, so that no work on it is lost.

import { create, find } from "./dom.js";

const BANNER_STYLE = `position: fixed; top: 8px; left: 50%; translate: -50%; z-index: 20;
  padding: 8px 8px 8px 16px; box-shadow: var(--lifted)`;

let isOffered = false;

/**
 * Shows a banner with a button that opens the sign-in form. The event "dmgen:signed-in" follows a success.
 * The banner does not take the focus, since the user may be typing.
 */
export function offerSignIn() {
  if (isOffered) return;
  isOffered = true;
  const message = new Text("Your sign-in has ended. Your work on this page stays.");
  const button = create("button", { className: "button primary" }, "Sign in");
  const dialog = create("dialog", { className: "card", ariaLabel: "Sign in" });
  const banner = create("div", { className: "card line" }, message, button, dialog);
  banner.style.cssText = BANNER_STYLE;
  document.body.append(banner);

  /** @param {Response} response The sign-in page. */
  async function showForm(response) {
    const form = find(new DOMParser().parseFromString(await response.text(), "text/html"), "#sign-in");
    form.className = "fields";
    dialog.replaceChildren(form);
    if (!dialog.open) dialog.showModal();
    find(form, "[autofocus]").focus();
  }

  function showUnreachable() {
    dialog.close();
    message.data = "The server cannot be reached. Your work on this page stays.";
  }

  /** @param {HTMLFormElement} form */
  async function submit(form) {
    const body = new URLSearchParams([...new FormData(form)].map(([name, value]) => [name, String(value)]));
    const response = await fetch("/-/sign-in", { method: "POST", body, redirect: "manual" });
    // The server redirects after a success, and otherwise sends the form again with the error.
    if (response.type !== "opaqueredirect") return showForm(response);
    dialog.close();
    banner.remove();
    isOffered = false;
    document.dispatchEvent(new Event("dmgen:signed-in"));
  }

  button.onclick = () => fetch("/-/sign-in").then(showForm).catch(showUnreachable);
  dialog.onsubmit = (event) => {
    event.preventDefault();
    if (event.target instanceof HTMLFormElement) submit(event.target).catch(showUnreachable);
  };
}
