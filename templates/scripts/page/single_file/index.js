// Finds out whether a single file has the rest of its site around it, and if not, turns its links to there into text.

import { findAll } from "../dom.js";
import { load } from "../files.js";
import { disableSiteLinks } from "../logic/links.js";
import { page } from "../state.js";

// The links with no scheme that lead out of the page. navigation.css has the same selector.
const SITE_LINKS = 'a[href]:not([href^="#"], [href^="?"], [href*=":"]:not([href^="."]), [href^="//"])';

export async function checkLinks() {
  const { classList } = document.documentElement;
  // base.html leaves the class on a file that was renamed or moved. Any other looks for the site's search index.
  if (!classList.contains("alone") && (await load(page.search).catch(() => null))) return;
  classList.add("alone");
  disableSiteLinks();
  for (const link of findAll(document, SITE_LINKS)) link.removeAttribute("href");
}
