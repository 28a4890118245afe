// The ways to find an element again that fit nothing else on the page, best first.
// Roles, names, labels and texts are worked out as Playwright does, since that is what will look for them.

const LONGEST_NAME = 80;
const TAG_ROLES = {
  article: "article", aside: "complementary", button: "button", details: "group", dialog: "dialog", fieldset: "group",
  h1: "heading", h2: "heading", h3: "heading", h4: "heading", h5: "heading", h6: "heading", img: "img",
  li: "listitem", main: "main", nav: "navigation", option: "option", search: "search", table: "table",
  textarea: "textbox", tr: "row",
};
const INPUT_ROLES = {
  button: "button", checkbox: "checkbox", file: "button", hidden: null, image: "button", number: "spinbutton",
  radio: "radio", range: "slider", reset: "button", search: "searchbox", submit: "button",
};
const NAMED_BY_CONTENT = new Set([
  "button", "cell", "checkbox", "columnheader", "gridcell", "heading", "link", "menuitem", "menuitemcheckbox",
  "menuitemradio", "option", "radio", "row", "rowheader", "switch", "tab", "tooltip", "treeitem",
]);
const LANDMARKS = new Set(["alertdialog", "complementary", "dialog", "listbox", "main", "menu", "navigation", "search"]);
const NAMING_ATTRIBUTES = [
  "data-testid", "data-test", "name", "data-date", "data-value", "data-action", "data-id", "rel", "title",
  "placeholder", "aria-label", "for", "value", "href", "src", "type",
];
// What a build tool or a framework made up, and what only tells of a passing state.
const MADE_UP = new RegExp(settings.madeUp);
const PASSING = /(?:^|[-_])(?:active|hover(?:ed)?|focus(?:ed)?|selected|open|current|visible|show|odd|even|today)$/i;

function tidy(text) {
  return text.replace(/[\u200b\u00ad]/g, "").replace(/\s+/g, " ").trim();
}

function parentOf(element) {
  return element.parentElement ?? element.parentNode?.host ?? null;
}

function ancestorsOf(element) {
  const found = [];
  while ((element = parentOf(element))) found.push(element);
  return found;
}

function elementsIn(scope) {
  const found = scope.shadowRoot ? elementsIn(scope.shadowRoot) : [];
  for (const element of scope.querySelectorAll("*")) {
    found.push(element);
    if (element.shadowRoot) for (const inner of elementsIn(element.shadowRoot)) found.push(inner);
  }
  return found;
}

function shownIn(element) {
  const slotted = element.assignedNodes?.() ?? [];
  return slotted.length ? slotted : [...(element.shadowRoot ?? element).childNodes];
}

function isTextField(element) {
  if (element.localName !== "input") return element.localName === "textarea";
  return !["button", "checkbox", "file", "hidden", "image", "radio", "reset", "submit"].includes(element.type);
}

function valueOf(field) {
  return field.isContentEditable ? field.innerText : field.value;
}

function isShown(element) {
  if (element.localName === "option" || getComputedStyle(element).display === "contents") return true;
  return element.checkVisibility({ visibilityProperty: true });
}

function roleOf(element) {
  const [tag, given] = [element.localName, element.getAttribute("role")?.trim().split(/\s+/)[0]];
  if (given) return ["none", "presentation", "generic"].includes(given) ? null : given;
  if (tag === "a" || tag === "area") return element.hasAttribute("href") ? "link" : null;
  if (tag === "select") return element.multiple || element.size > 1 ? "listbox" : "combobox";
  if (tag === "input") return element.type in INPUT_ROLES && !element.list ? INPUT_ROLES[element.type]
    : element.list ? "combobox" : "textbox";
  if (tag === "td") return element.closest("table")?.matches("[role$=grid]") ? "gridcell" : "cell";
  if (tag === "th") return element.scope === "row" || element.parentNode.querySelector("td") ? null : "columnheader";
  if (tag === "form" || tag === "section") {
    return element.matches("[aria-label], [aria-labelledby]") ? (tag === "form" ? "form" : "region") : null;
  }
  return TAG_ROLES[tag] ?? null;
}

function labelledBy(element) {
  const ids = element.getAttribute("aria-labelledby")?.split(/\s+/) ?? [];
  return ids.map((id) => element.getRootNode().getElementById?.(id)).filter(Boolean);
}

function nameOf(element, seen = new Set(), isPart = false) {
  if (seen.has(element)) return "";
  seen.add(element);
  const namesOf = (parts) => [...parts].map((part) => (part === element ? contentOf(part, seen) : nameOf(part, seen, true)));
  const tag = element.localName;
  if (isPart && isTextField(element)) return kindOfField(element) ? REMOVED : element.value;
  if (isPart && tag === "select") return [...element.selectedOptions].map((option) => option.text).join(" ");
  const isButton = tag === "input" && ["button", "submit", "reset"].includes(element.type);
  const ways = [
    () => namesOf(labelledBy(element)).join(" "),
    () => element.getAttribute("aria-label"),
    () => isButton && (element.value || { submit: "Submit", reset: "Reset" }[element.type]),
    () => namesOf(element.labels ?? []).join(" "),
    () => element.getAttribute("alt"),
    () => element.querySelector(":is(fieldset, table, svg):scope > :is(legend, caption, title)")?.textContent,
    () => (isPart || NAMED_BY_CONTENT.has(roleOf(element))) && contentOf(element, seen),
    () => element.getAttribute("title"),
    () => element.getAttribute("placeholder"),
  ];
  for (const way of ways) {
    const name = way();
    if (name && name.trim()) return name;
  }
  return isPart && element.textContent && !element.textContent.trim() ? " " : "";
}

function contentOf(element, seen) {
  const added = (side) => {
    const style = getComputedStyle(element, side);
    const text = style.display === "none" ? "" : /"((?:[^"\\]|\\.)*)"$/.exec(style.content)?.[1] ?? "";
    return text && style.display !== "inline" ? ` ${text} ` : text;
  };
  const parts = shownIn(element).map((node) => {
    if (node.nodeType !== Node.ELEMENT_NODE) return node.nodeType === Node.TEXT_NODE ? node.data : "";
    if (node.getAttribute("aria-hidden") === "true" || !isShown(node)) return "";
    const isInline = getComputedStyle(node).display === "inline" && node.localName !== "br";
    return isInline ? nameOf(node, seen, true) : ` ${nameOf(node, seen, true)} `;
  });
  return added("::before") + parts.join("") + added("::after");
}

function textOf(element) {
  if (element.matches("input[type=button], input[type=submit]")) return tidy(element.value);
  return element.matches("script, style, noscript, head *") ? "" : tidy(element.textContent);
}

function labelsOf(element) {
  const own = element.getAttribute("aria-label")?.trim();
  if (labelledBy(element).length) return labelledBy(element).map(textOf);
  return own ? [tidy(own)] : [...(element.labels ?? [])].map(textOf);
}

function isUsable(text) {
  // Icon fonts put characters of their own into names.
  const isReadable = text && text.length <= LONGEST_NAME && !/\p{Co}/u.test(text);
  return Boolean(isReadable) && !text.includes(REMOVED) && redacted(text) === text;
}

function fits(element, target) {
  if (target.label) return labelsOf(element).includes(target.label);
  if (target.css) {
    const [, css, words] = /^(.*?)(?::contains\("(.*)"\))?$/.exec(target.css);
    return element.matches(css) && (!words || textOf(element).toLowerCase().includes(words.toLowerCase()));
  }
  if (target.text) {
    return textOf(element) === target.text && ![...element.children].some((child) => textOf(child) === target.text);
  }
  if (roleOf(element) !== target.role || !isShown(element) || element.closest("[aria-hidden=true]")) return false;
  return !target.name || tidy(nameOf(element)) === target.name;
}

function isOnly(element, target, elements) {
  const found = elements.filter((other) => fits(other, target));
  // A text is found in the innermost element that has it.
  return found.length === 1 && (found[0] === element || Boolean(target.text && element.contains(found[0])));
}

function semanticTargets(element) {
  const role = roleOf(element);
  const name = role && tidy(nameOf(element));
  const isField = element.matches("input, select, textarea, [contenteditable]");
  // ARIA gives no role to fields for passwords and dates.
  const hasRole = !element.matches("input[type=password], input[type^=date], input[type=time], input[type=month]");
  return [
    hasRole && isUsable(name) && { role, name },
    ...labelsOf(element).filter(isUsable).map((label) => ({ label })),
    !isField && isUsable(textOf(element)) && { text: textOf(element) },
  ].filter(Boolean);
}

function selectorsOf(element) {
  const tag = CSS.escape(element.localName);
  const isLasting = (name) => /^[A-Za-z][\w-]*$/.test(name) && !MADE_UP.test(name) && isUsable(name);
  const attributes = NAMING_ATTRIBUTES.flatMap((name) => {
    const value = element.getAttribute(name) ?? "";
    const isTyped = name === "value" && isTextField(element);
    const isMadeUp = ["name", "for"].includes(name) && MADE_UP.test(value);
    return isUsable(value) && !/["\\\n]/.test(value) && !isTyped && !isMadeUp ? [`${tag}[${name}="${value}"]`] : [];
  });
  const classes = [...element.classList].filter((name) => isLasting(name) && !PASSING.test(name));
  const id = element.getAttribute("id") ?? "";
  return [...(isLasting(id) ? [`#${id}`] : []), ...attributes, ...classes.map((name) => `${tag}.${name}`), tag];
}

function uniqueSelector(element, elements) {
  let below = "";
  for (let node = element; node; node = node.parentElement) {
    const own = selectorsOf(node);
    const css = own.map((selector) => selector + below).find((css) => isOnly(element, { css }, elements));
    if (css) return css;
    const siblings = [...node.parentNode.children];
    const twins = siblings.filter((sibling) => sibling.localName === node.localName);
    const step = own.findLast((selector) => siblings.filter((sibling) => sibling.matches(selector)).length === 1);
    below = ` > ${step ?? `${own.at(-1)}:nth-of-type(${twins.indexOf(node) + 1})`}${below}`;
  }
  return isOnly(element, { css: below.slice(3) }, elements) ? below.slice(3) : null;
}

function scopeFor(ancestor, everything) {
  const role = roleOf(ancestor);
  const name = role && tidy(nameOf(ancestor));
  const selectors = selectorsOf(ancestor).filter((css) => !["div", "span", "body", "html"].includes(css));
  const options = [isUsable(name) && { role, name }, LANDMARKS.has(role) && { role }, ...selectors.map((css) => ({ css }))];
  // One row among many is known by what it says, as its place changes with the list.
  const isRow = ancestor.matches("li, tr, article, [class]") && selectors.length > 0;
  const leaves = isRow ? [...ancestor.querySelectorAll("*")].filter((node) => !node.firstElementChild).slice(0, 8) : [];
  const words = leaves.map(textOf).filter((text) => isUsable(text) && /\p{L}{2}|\d{3}/u.test(text) && !/["\\]/.test(text));
  const kind = selectors.find((css) => !/[#[]/.test(css));
  options.push(...words.map((text) => kind && { css: `${kind}:contains("${text}")` }));
  return options.find((target) => target && isOnly(ancestor, target, everything));
}

function targetsOf(element, everything) {
  const semantic = semanticTargets(element);
  const found = semantic.filter((target) => isOnly(element, target, everything));
  const css = uniqueSelector(element, everything);
  const options = css ? semantic : [...semantic, ...selectorsOf(element).map((css) => ({ css }))];
  for (const ancestor of found.length || !options.length ? [] : ancestorsOf(element)) {
    const inside = elementsIn(ancestor);
    const target = options.find((target) => isOnly(element, target, inside));
    if (!target) break;
    const within = scopeFor(ancestor, everything);
    if (within) {
      found.push({ ...target, within });
      break;
    }
  }
  return css ? [...found, { css }] : found;
}

// The menu that shows an element only while the pointer is over it, as far as the page's own style sheets tell.
function hoverHostOf(element) {
  const rulesIn = (holder) => [...(holder.cssRules ?? [])].flatMap((rule) => [rule, ...rulesIn(rule)]);
  for (const sheet of document.styleSheets) {
    try {
      for (const rule of rulesIn(sheet).filter((rule) => rule.style?.display || rule.style?.visibility)) {
        for (const selector of rule.selectorText?.split(",").filter((text) => /:hover[\s>]/.test(text)) ?? []) {
          const host = element.closest(selector) && element.closest(selector.split(":hover")[0]);
          if (host) return [...host.children].find((child) => !child.contains(element) && isShown(child)) ?? host;
        }
      }
    } catch {
      // A sheet from another origin cannot be read.
    }
  }
  return null;
}
