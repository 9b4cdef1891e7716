/** @typedef {{id: string, name: string, note: string, cents: number, drawing: string, colour: string}} Product */
/** @typedef {{id: string, name: string, quantity: number, cents: number}} Line */
/** @typedef {{lines: Line[], subtotal: number, discount: number, delivery: number, total: number}} Quote */
/** @typedef {{number: number, total: number}} Order */

const DELIVERY_MS = 3 * 24 * 60 * 60 * 1000;

/** @type {{items: string[], code: string}} */
const basket = { items: [], code: "" };
let latestQuote = 0;

/**
 * @template {Element} T
 * @param {string} selector
 * @param {new () => T} type
 * @param {ParentNode} within
 * @returns {T}
 */
function find(selector, type, within = document) {
  const element = within.querySelector(selector);
  if (element instanceof type) return element;
  throw new Error(`the page has no ${selector}`);
}

/** @param {string} selector @param {string} text @param {ParentNode} within */
function write(selector, text, within = document) {
  find(selector, HTMLElement, within).textContent = text;
}

/** @param {string} selector */
const fromTemplate = (selector) => document.importNode(find(selector, HTMLTemplateElement).content, true);

/** @param {number} cents */
const dollars = (cents) => `$${(cents / 100).toFixed(2)}`;

/**
 * Posts to the shop's API. A refusal is shown under the basket.
 * @template T
 * @param {string} path
 * @param {object} body
 * @returns {Promise<T | undefined>}
 */
async function post(path, body) {
  const headers = { "content-type": "application/json" };
  const response = await fetch(path, { method: "POST", headers, body: JSON.stringify(body) });
  write("#problem", response.ok ? "" : await response.text());
  return response.ok ? response.json() : undefined;
}

/** @param {Product} product */
function productCard(product) {
  const card = fromTemplate("#product");
  find("svg", SVGElement, card).style.color = product.colour;
  find("use", SVGElement, card).setAttribute("href", `#${product.drawing}`);
  write("h3", product.name, card);
  write("p", product.note, card);
  write("b", dollars(product.cents), card);
  const add = find("button", HTMLButtonElement, card);
  add.ariaLabel = `Add ${product.name}`;
  add.addEventListener("click", () => {
    basket.items.push(product.id);
    void updateBasket();
  });
  return card;
}

/** @param {Line} line */
function basketRow(line) {
  const row = fromTemplate("#line");
  write("span", `${line.quantity} × ${line.name}`, row);
  write("b", dollars(line.cents), row);
  const remove = find("button", HTMLButtonElement, row);
  remove.ariaLabel = `Remove ${line.name}`;
  remove.addEventListener("click", () => {
    basket.items = basket.items.filter((id) => id !== line.id);
    void updateBasket();
  });
  return row;
}

/** Prices the basket. A new code is kept only if the shop accepts it. */
async function updateBasket(code = basket.code) {
  const asked = ++latestQuote;
  /** @type {Quote | undefined} */
  const quote = await post("/api/quote", { ...basket, code });
  if (!quote || asked !== latestQuote) return;
  basket.code = code;
  find("#lines", HTMLElement).replaceChildren(...quote.lines.map(basketRow));
  write("#subtotal", dollars(quote.subtotal));
  write("#saving", quote.discount ? `-${dollars(quote.discount)}` : "None");
  write("#delivery", quote.delivery ? dollars(quote.delivery) : "Free");
  write("#total", dollars(quote.total));
}

async function placeOrder() {
  const email = find("#email", HTMLInputElement).value;
  // The reference and the date differ on every visit, and a replay still shows the recorded ones.
  const reference = Math.random().toString(36).slice(2, 8).toUpperCase();
  const arrival = new Date(Date.now() + DELIVERY_MS).toLocaleDateString("en-US", { dateStyle: "full" });
  /** @type {Order | undefined} */
  const order = await post("/api/orders", { ...basket, email });
  if (!order) return;
  write("#receipt-text", `Order ${order.number} is placed, for ${dollars(order.total)}.`);
  write("#receipt-details", `It arrives on ${arrival}. Your tracking reference is ${reference}.`);
  find("#receipt", HTMLDialogElement).showModal();
}

/** @param {Product[]} products */
function showProducts(products) {
  const query = find("#search", HTMLInputElement).value.trim().toLowerCase();
  const matches = products.filter(({ name, note }) => `${name} ${note}`.toLowerCase().includes(query));
  find("#products", HTMLElement).replaceChildren(...matches.map(productCard));
  find("#no-products", HTMLElement).hidden = matches.length > 0;
}

/** @param {string} selector @param {() => Promise<void>} submit */
function onSubmit(selector, submit) {
  find(selector, HTMLFormElement).addEventListener("submit", (event) => {
    event.preventDefault();
    void submit();
  });
}

onSubmit("#discount", () => updateBasket(find("#code", HTMLInputElement).value));
onSubmit("#checkout", placeOrder);
find("#receipt", HTMLDialogElement).addEventListener("close", () => {
  basket.items = [];
  find("#discount", HTMLFormElement).reset();
  void updateBasket("");
});

/** @type {Product[]} */
const catalogue = await (await fetch("/api/products")).json();
find("#search", HTMLInputElement).addEventListener("input", () => showProducts(catalogue));
showProducts(catalogue);
await updateBasket();
