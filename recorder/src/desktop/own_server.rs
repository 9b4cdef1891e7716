//! A VNC server that the operator runs.

use async_trait::async_trait;
use secrecy::SecretString;
use tokio::net::TcpStream;

use super::{Machine, Stream};
use crate::{Error, Result};

pub struct OwnServer {
    /// As in a URL, so an IPv6 address has its brackets.
    pub host: String,
    pub port: u16,
    pub password: Option<SecretString>,
}

#[async_trait]
impl Machine for OwnServer {
    fn place(&self) -> String {
        format!("vnc://{}:{}", self.host, self.port)
    }

    async fn connect(&self) -> Result<Box<dyn Stream>> {
        let stream = TcpStream::connect(format!("{}:{}", self.host, self.port)).await;
        let stream = stream.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
        Ok(Box::new(stream.map_err(|error| Error::Computer(error.to_string()))?))
    }

    fn password(&self) -> Option<SecretString> {
        self.password.clone()
    }
}
