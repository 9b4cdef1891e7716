//! A small shop: static files, and an API that prices baskets and takes orders.

use std::sync::{
    Arc,
    atomic::{AtomicU32, Ordering},
};

use axum::{
    Json, Router,
    extract::State,
    http::{StatusCode, header::CONTENT_TYPE},
    routing::{MethodRouter, get, post},
};
use serde::{Deserialize, Serialize};

const DISCOUNT_CODE: &str = "WELCOME10";
const DELIVERY_CENTS: usize = 450;
const FREE_DELIVERY_FROM_CENTS: usize = 4000;
const FIRST_ORDER: u32 = 1042;

#[derive(Serialize)]
struct Product {
    id: &'static str,
    name: &'static str,
    note: &'static str,
    cents: usize,
    drawing: &'static str,
    colour: &'static str,
}

#[rustfmt::skip]
static PRODUCTS: [Product; 6] = [
    Product { id: "guji", name: "Ethiopia Guji", note: "Peach and jasmine, 250 g", cents: 1900, drawing: "bag", colour: "#d9734e" },
    Product { id: "huila", name: "Colombia Huila", note: "Cherry and caramel, 250 g", cents: 1700, drawing: "bag", colour: "#3f8570" },
    Product { id: "decaf", name: "Evening Decaf", note: "Cocoa and hazelnut, 250 g", cents: 1600, drawing: "bag", colour: "#5c6bb0" },
    Product { id: "dripper", name: "Ceramic Dripper", note: "Brews one or two cups", cents: 2800, drawing: "dripper", colour: "#d6a03a" },
    Product { id: "kettle", name: "Gooseneck Kettle", note: "Matte steel, 0.9 litres", cents: 5400, drawing: "kettle", colour: "#4a5560" },
    Product { id: "mug", name: "Stoneware Mug", note: "Half glazed, 300 ml", cents: 1400, drawing: "mug", colour: "#b8586b" },
];

#[derive(Clone, Copy, PartialEq)]
pub enum Release {
    Correct,
    /// Shows a discount, but leaves it out of the total.
    WrongTotal,
}

struct Shop {
    release: Release,
    next_order: AtomicU32,
}

#[derive(Deserialize)]
struct Basket {
    /// A product's id, once for each unit.
    items: Vec<String>,
    code: String,
    #[serde(default)]
    email: String,
}

/// Amounts are in cents.
#[derive(Serialize)]
struct Quote {
    lines: Vec<QuoteLine>,
    subtotal: usize,
    discount: usize,
    delivery: usize,
    total: usize,
}

#[derive(Serialize)]
struct QuoteLine {
    id: &'static str,
    name: &'static str,
    quantity: usize,
    cents: usize,
}

#[derive(Serialize)]
struct Order {
    number: u32,
    total: usize,
}

type Reply<T> = Result<Json<T>, (StatusCode, &'static str)>;

pub fn routes(release: Release) -> Router {
    Router::new()
        .route("/", file("text/html; charset=utf-8", include_str!("site/index.html")))
        .route("/shop.css", file("text/css; charset=utf-8", include_str!("site/shop.css")))
        .route("/shop.js", file("text/javascript; charset=utf-8", include_str!("site/shop.js")))
        .route("/api/products", get(async || Json(&PRODUCTS)))
        .route("/api/quote", post(async |State(shop): State<Arc<Shop>>, Json(basket)| shop.quote(&basket)))
        .route("/api/orders", post(async |State(shop): State<Arc<Shop>>, Json(basket)| shop.order(&basket)))
        .with_state(Arc::new(Shop { release, next_order: FIRST_ORDER.into() }))
}

fn file(content_type: &'static str, body: &'static str) -> MethodRouter<Arc<Shop>> {
    get(([(CONTENT_TYPE, content_type)], body))
}

fn refuse<T>(reason: &'static str) -> Reply<T> {
    Err((StatusCode::UNPROCESSABLE_ENTITY, reason))
}

impl Shop {
    fn quote(&self, basket: &Basket) -> Reply<Quote> {
        let lines: Vec<_> = PRODUCTS
            .iter()
            .filter_map(|&Product { id, name, cents, .. }| {
                let quantity = basket.items.iter().filter(|item| *item == id).count();
                (quantity > 0).then_some(QuoteLine { id, name, quantity, cents: cents * quantity })
            })
            .collect();
        let subtotal = lines.iter().map(|line| line.cents).sum();
        let discount = match basket.code.trim() {
            "" => 0,
            code if code.eq_ignore_ascii_case(DISCOUNT_CODE) => subtotal / 10,
            _ => return refuse("We do not know that discount code."),
        };
        let delivery = if (1..FREE_DELIVERY_FROM_CENTS).contains(&subtotal) { DELIVERY_CENTS } else { 0 };
        let total = match self.release {
            Release::Correct => subtotal - discount + delivery,
            Release::WrongTotal => subtotal + delivery,
        };
        Ok(Json(Quote { lines, subtotal, discount, delivery, total }))
    }

    fn order(&self, basket: &Basket) -> Reply<Order> {
        let quote = self.quote(basket)?;
        if quote.lines.is_empty() {
            return refuse("Add something to your basket first.");
        }
        if !basket.email.contains('@') {
            return refuse("Enter an email address for the receipt.");
        }
        Ok(Json(Order { number: self.next_order.fetch_add(1, Ordering::Relaxed), total: quote.total }))
    }
}
