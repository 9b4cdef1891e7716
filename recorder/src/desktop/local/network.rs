//! A local desktop's only way out, if it is given one: a socket that leads to reenact's proxy.

use std::{io, path::Path};

use tokio::{
    net::{TcpStream, UnixListener},
    task::JoinSet,
};
use tokio_util::task::AbortOnDropHandle;

use crate::browser::Proxy;

/// Dropping it closes every connection.
pub struct Gateway {
    _accepting: AbortOnDropHandle<()>,
}

impl Gateway {
    pub fn open(socket: &Path, proxy: Proxy) -> io::Result<Self> {
        let listener = UnixListener::bind(socket)?;
        let accepting = tokio::spawn(async move {
            let mut connections = JoinSet::new();
            while let Ok((mut desktop, _)) = listener.accept().await {
                let address = proxy.address();
                connections.spawn(async move {
                    tokio::io::copy_bidirectional(&mut desktop, &mut TcpStream::connect(address).await?).await
                });
                while connections.try_join_next().is_some() {}
            }
        });
        Ok(Self { _accepting: AbortOnDropHandle::new(accepting) })
    }
}
