// Secrets are removed here, before anything leaves the page. `settings` comes from redaction.py.
//
// The next page must also know a password that was typed on this one, as it may show it or have it in its address.
// So a secret is passed on as a fingerprint: its length and two salted hashes, which are never stored.

const REMOVED = settings.removed;
const SECRET_NAME = new RegExp(settings.name, "i");
const SECRET_FIELDS = Object.entries(settings.fields).map(([kind, pattern]) => [kind, new RegExp(pattern, "i")]);
const NAMED_VALUES = settings.namedValues.map((pattern) => new RegExp(pattern, "gi"));
const [TOKEN, RANDOM, CARD] = [settings.token, settings.random, settings.card].map((text) => new RegExp(text, "g"));

// By length, then by the first hash: the second.
const fingerprints = new Map();
// A "show password" button changes a field's type, but not what it holds.
const oncePasswords = new WeakSet();

function hashOf(text, salt) {
  let hash = 0;
  for (let at = 0; at < text.length; at++) hash = (Math.imul(hash, salt) + text.charCodeAt(at)) | 0;
  return hash;
}

function learn([length, first, second]) {
  if (!fingerprints.has(length)) fingerprints.set(length, new Map());
  const isNew = !fingerprints.get(length).has(first);
  fingerprints.get(length).set(first, second);
  return isNew;
}

function remember(secret) {
  if (secret.length < settings.shortest) return;
  const inForm = new URLSearchParams({ "": secret }).toString().slice(1);
  const compact = /^[\d\s-]{12,}$/.test(secret) ? secret.replace(/\D/g, "") : secret;
  const spellings = new Set([secret, encodeURIComponent(secret.toWellFormed()), inForm, compact]);
  const prints = [...spellings].map((text) => [text.length, ...settings.salts.map((salt) => hashOf(text, salt))]);
  const fresh = prints.filter(learn);
  if (fresh.length) post({ kind: "fingerprints", prints: fresh });
}

function withoutKnown(text) {
  const [salt, otherSalt] = settings.salts;
  for (const length of [...fingerprints.keys()].filter((n) => n <= text.length).sort((a, b) => b - a)) {
    const wanted = fingerprints.get(length);
    const found = new Set();
    let leaving = 1;
    for (let n = 0; n < length; n++) leaving = Math.imul(leaving, salt);
    for (let at = 0, hash = 0; at < text.length; at++) {
      const gone = at < length ? 0 : Math.imul(text.charCodeAt(at - length), leaving);
      hash = (Math.imul(hash, salt) + text.charCodeAt(at) - gone) | 0;
      const piece = at + 1 >= length && wanted.has(hash) && text.slice(at + 1 - length, at + 1);
      if (piece && wanted.get(hash) === hashOf(piece, otherSalt)) found.add(piece);
    }
    for (const piece of found) text = text.replaceAll(piece, REMOVED);
  }
  return text;
}

function passesLuhn(number) {
  const digits = [...number.replace(/\D/g, "")].reverse().map(Number);
  return digits.reduce((sum, digit, n) => sum + (n % 2 ? (2 * digit) % 10 + (digit > 4) : digit), 0) % 10 === 0;
}

function withoutCards(text) {
  return text.replace(CARD, (number) => (passesLuhn(number) ? REMOVED : number));
}

function redacted(text) {
  if (text.length < settings.shortest) return text;
  text = NAMED_VALUES.reduce((rest, pattern) => rest.replace(pattern, `$1${REMOVED}`), withoutKnown(text));
  return withoutCards(text.replace(TOKEN, REMOVED)).replace(RANDOM, REMOVED);
}

function kindOfField(field) {
  const isMasked = field.type === "password" || /disc|circle|square/.test(getComputedStyle(field).webkitTextSecurity);
  if (isMasked) oncePasswords.add(field);
  const attributes = ["name", "id", "autocomplete", "placeholder"].map((name) => field.getAttribute(name) ?? "");
  const words = tidy([...attributes, ...labelsOf(field)].join(" ").slice(0, 1000));
  const named = SECRET_FIELDS.find(([, pattern]) => pattern.test(words));
  return named?.[0] ?? (oncePasswords.has(field) ? "password" : null);
}

function kindOfSecret(field, value) {
  return kindOfField(field) ?? (withoutCards(value) !== value ? "card" : redacted(value) !== value ? "token" : null);
}

// Tokens that nobody typed: in hidden fields, meta tags, cookies and storage, or shown under a telling id or class.
function rememberSecretsOfPage(elements) {
  const named = [];
  for (const element of elements) {
    if (isTextField(element) && kindOfField(element)) remember(valueOf(element));
    else if (element.matches("input[type=hidden], meta")) named.push([element.name, element.value ?? element.content]);
    else if (!element.firstElementChild && element.matches("[id], [class]")) {
      named.push([`${element.id} ${element.getAttribute("class")}`, element.textContent.trim()]);
    }
  }
  try {
    named.push(...document.cookie.split("; ").map((cookie) => cookie.split(/=(.*)/)));
    named.push(...Object.entries(localStorage), ...Object.entries(sessionStorage));
  } catch {
    // A sandboxed frame has neither cookies nor storage.
  }
  for (const [name, value] of named) {
    const isTelling = SECRET_NAME.test(name) || /^(?:session|sid|auth)$/i.test(name);
    if (isTelling && /^\S{8,4000}$/.test(value ?? "") && (/\d/.test(value) || value.length >= 16)) remember(value);
  }
}
