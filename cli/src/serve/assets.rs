//! The front end's files, which are part of the binary.

use axum::{
    http::{HeaderMap, StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use reenact_store::Hash;

use super::refusal::{Refusal, Reply};

#[derive(rust_embed::Embed)]
#[folder = "web/dist"]
struct Bundle;

/// A path that is no file is one of the front end's own routes.
pub async fn serve(uri: Uri, headers: HeaderMap) -> Reply<Response> {
    let path = uri.path().trim_start_matches('/');
    if path.split('/').next() == Some("api") {
        return Err(Refusal::unknown("route"));
    }
    let file = Bundle::get(path).or_else(|| Bundle::get("index.html")).ok_or_else(|| Refusal::unknown("page"))?;
    let tag = format!("\"{}\"", Hash(file.metadata.sha256_hash()));
    let is_current = headers.get(header::IF_NONE_MATCH).is_some_and(|known| *known == tag);
    let caching = [(header::ETAG, tag), (header::CACHE_CONTROL, "no-cache".into())];
    Ok(if is_current {
        (StatusCode::NOT_MODIFIED, caching).into_response()
    } else {
        (caching, [(header::CONTENT_TYPE, file.metadata.mimetype().to_owned())], file.data).into_response()
    })
}
