// Applies and switches the light or dark theme. Built pages store the choice under the same key.
// This is a classic script, because a module would run after the first paint and the wrong theme would flash.
{
  const STORAGE_KEY = "dmgen-theme";
  const { classList, dataset } = document.documentElement;
  const storedTheme = localStorage.getItem(STORAGE_KEY);
  if (storedTheme) dataset.theme = storedTheme;
  classList.add("js");

  addEventListener("click", ({ target }) => {
    if (!(target instanceof Element && target.matches(".theme"))) return;
    const isDark = dataset.theme ? dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
    const theme = isDark ? "light" : "dark";
    dataset.theme = theme;
    localStorage.setItem(STORAGE_KEY, theme);
    for (const frame of document.querySelectorAll("iframe")) {
      frame.contentDocument?.documentElement.setAttribute("data-theme", theme);
    }
  });
}
