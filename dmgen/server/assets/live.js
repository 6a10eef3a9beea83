// Added to each page by `dmgen serve --watch`: it updates the page after a change, and shows a fault over it.
{
  const { page } = document.currentScript.dataset;
  let edition = Number(document.currentScript.dataset.edition);
  let source;

  const overlay = document.createElement("pre");
  overlay.id = "dmgen-error";
  overlay.role = "alert";
  overlay.tabIndex = 0;
  overlay.style.cssText = `position: fixed; inset: auto 16px 16px; z-index: 1000; max-height: 60vh; margin: 0; overflow: auto;
    padding: 16px 20px; border-left: 6px solid #ff6b7a; border-radius: 10px; background: #22141a; color: #ffe9ec;
    font: 13px/1.5 ui-monospace, Menlo, Consolas, monospace; box-shadow: 0 10px 40px #0008`;

  const show = (status) => {
    overlay.textContent = status.error;
    if (status.error) document.body.append(overlay);
    else overlay.remove();
    if (status.edition === edition) return;
    edition = status.edition;
    if (window.dmgen) dmgen.refresh().catch(() => location.reload());
    else location.reload();
  };

  // A browser allows a host only six connections, so a tab that is out of sight gives its own up.
  const connect = () => {
    source?.close();
    if (document.hidden) return;
    source = new EventSource(`/-/events?page=${page}`);
    source.onmessage = (message) => show(JSON.parse(message.data));
  };
  document.addEventListener("visibilitychange", connect);
  document.addEventListener("DOMContentLoaded", connect);
}
