// The choice of light or dark, which the built pages keep under the same name.
{
  const root = document.documentElement;
  const apply = () => localStorage["dmgen-theme"] && (root.dataset.theme = localStorage["dmgen-theme"]);
  root.classList.add("js");
  apply();
  addEventListener("click", ({ target }) => {
    if (!target.matches(".theme")) return;
    const isDark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    localStorage["dmgen-theme"] = isDark ? "light" : "dark";
    apply();
    for (const frame of document.querySelectorAll("iframe")) frame.contentDocument.documentElement.dataset.theme = root.dataset.theme;
  });
}
