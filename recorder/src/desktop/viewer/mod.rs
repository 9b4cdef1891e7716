//! A VNC server for people's viewers, such as noVNC. It shows reenact's copy of the screen and turns what a person does
//! into actions. No byte from a viewer reaches the desktop, so whatever is done there is a step in the log.

mod hands;
mod pictures;

use std::{io, sync::Arc, time::Duration};

use bytes::BufMut;
use reenact_store::{
    Pixels,
    event::{Action, Point},
};
use tokio::{
    io::{AsyncBufReadExt, AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, BufReader},
    sync::{Notify, watch},
    time::{Instant, timeout},
};

use self::{hands::Hands, pictures::Painter};
use super::rfb::{PIXEL_FORMAT, pair, skip};

/// For the handshake, and for an update to be taken.
const VIEWER_BOUND: Duration = Duration::from_secs(60);
/// A pointer that rests this long is hovering.
const HOVER: Duration = Duration::from_millis(500);

/// A desktop's latest picture. Clones share it.
#[derive(Debug, Clone)]
pub struct Screen(pub(super) watch::Sender<Arc<Pixels>>);

impl Default for Screen {
    fn default() -> Self {
        Pixels::filled(0, 0, [0; 3]).into()
    }
}

impl From<Pixels> for Screen {
    fn from(pixels: Pixels) -> Self {
        Self(watch::Sender::new(Arc::new(pixels)))
    }
}

impl Screen {
    /// Lets go of the picture, which ends every viewer's connection.
    pub fn clear(&self) {
        self.0.send_replace(Self::default().0.borrow().clone());
    }

    /// Waits for the first picture, and then serves one viewer until it leaves or breaks the protocol. The viewer must
    /// take ZRLE and keep the pixel format, as noVNC does.
    pub async fn serve(&self, stream: impl AsyncRead + AsyncWrite, act: impl FnMut(Action)) -> io::Result<()> {
        let (reader, mut writer) = tokio::io::split(stream);
        let (mut reader, mut screen) = (BufReader::new(reader), self.0.subscribe());
        let first = screen.wait_for(|pixels| pixels.width > 0).await.map_err(io::Error::other)?.clone();
        timeout(VIEWER_BOUND, greet(&mut reader, &mut writer, &first)).await??;

        let (wanted, wants_all) = (Notify::new(), watch::Sender::new(()));
        let showing = async {
            let mut painter = Painter::new(&first);
            let mut repaint = wants_all.subscribe();
            loop {
                wanted.notified().await;
                let update = loop {
                    let is_whole = repaint.borrow_and_update().has_changed();
                    let pixels = screen.borrow_and_update().clone();
                    if pixels.width == 0 {
                        return Ok(());
                    }
                    if let Some(update) = painter.update(pixels, is_whole)? {
                        break update;
                    }
                    tokio::select! {
                        _ = screen.changed() => {}
                        _ = repaint.changed() => repaint.mark_changed(),
                    }
                };
                timeout(VIEWER_BOUND, send(&mut writer, &update)).await??;
            }
        };
        let request = |only_changes: bool| {
            wants_all.send_if_modified(|()| !only_changes);
            wanted.notify_one();
        };
        tokio::select! {
            ended = showing => ended,
            ended = self.listen(&mut reader, request, act) => ended,
        }
    }

    async fn listen(
        &self,
        reader: &mut BufReader<impl AsyncRead + Unpin>,
        request: impl Fn(bool),
        mut act: impl FnMut(Action),
    ) -> io::Result<()> {
        let mut hands = Hands::default();
        loop {
            if let Some(since) = hands.hovering_since()
                && timeout(HOVER.saturating_sub(since.elapsed()), reader.fill_buf()).await.is_err()
            {
                hands.hover().into_iter().for_each(&mut act);
            }
            match reader.read_u8().await? {
                0 => {
                    skip(reader, 3).await?;
                    if reader.read_u128().await?.to_be_bytes()[..13] != PIXEL_FORMAT[..13] {
                        return Err(io::Error::other("the viewer wants another pixel format"));
                    }
                }
                2 => {
                    skip(reader, 1).await?;
                    let encodings = reader.read_u16().await?;
                    skip(reader, u64::from(encodings) * 4).await?;
                }
                3 => {
                    request(reader.read_u8().await? != 0);
                    skip(reader, 8).await?;
                }
                4 => {
                    let is_down = reader.read_u8().await? != 0;
                    skip(reader, 2).await?;
                    hands.key(reader.read_u32().await?, is_down).into_iter().for_each(&mut act);
                }
                5 => {
                    let (buttons, (x, y)) = (reader.read_u8().await?, pair(reader).await?);
                    let Pixels { width, height, .. } = **self.0.borrow();
                    let within = |at: usize, side: u32| (at as u32).min(side.saturating_sub(1)) as i32;
                    let at = Point { x: within(x, width), y: within(y, height) };
                    hands.pointer(at, buttons, Instant::now()).into_iter().for_each(&mut act);
                }
                // The viewer's clipboard would change the desktop's without a step.
                6 => {
                    skip(reader, 3).await?;
                    let length = reader.read_u32().await?;
                    skip(reader, length.into()).await?;
                }
                other => {
                    return Err(io::Error::other(format!("the viewer sent a message of the unknown type {other}")));
                }
            }
        }
    }
}

/// There is no password: whoever calls [`Screen::serve`] has decided who may watch.
async fn greet(
    reader: &mut (impl AsyncRead + Unpin),
    writer: &mut (impl AsyncWrite + Unpin),
    screen: &Pixels,
) -> io::Result<()> {
    const NAME: &[u8] = b"reenact";
    let mut description = Vec::new();
    description.put_u16(screen.width as u16);
    description.put_u16(screen.height as u16);
    description.extend([&PIXEL_FORMAT[..], &(NAME.len() as u32).to_be_bytes(), NAME].concat());
    for (ours, their_length) in [(&b"RFB 003.008\n"[..], 12), (&[1, 1], 1), (&[0; 4], 1), (&description, 0)] {
        send(writer, ours).await?;
        skip(reader, their_length).await?;
    }
    Ok(())
}

async fn send(writer: &mut (impl AsyncWrite + Unpin), bytes: &[u8]) -> io::Result<()> {
    writer.write_all(bytes).await?;
    writer.flush().await
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::desktop::rfb::{Connection, Message};

    #[tokio::test]
    async fn a_viewer_gets_every_picture_exactly_and_its_keys_become_actions() {
        let noise = |width: u32, height: u32| {
            let rgb = (0..width * height * 3).map(|at| if at < 3 * 70 * width { 9 } else { (at * at % 251) as u8 });
            Arc::new(Pixels { width, height, rgb: rgb.collect() })
        };
        let (screen, seen, (ours, theirs)) = (Screen::default(), Screen::default(), tokio::io::duplex(1000));
        let mut actions = Vec::new();
        screen.0.send_replace(noise(130, 100));
        let viewing = async {
            let connection = Connection::open(Box::new(theirs), None, Some(&[]), seen.0.clone()).await.unwrap();
            assert!(connection.exchange(&[Message::Key { keysym: 'x'.into(), is_down: true }]).await);
            let mut touched = Pixels::clone(&noise(130, 100));
            *touched.rgb.last_mut().unwrap() ^= 1;
            for picture in [noise(130, 100), Arc::new(touched), noise(64, 200)] {
                screen.0.send_replace(picture.clone());
                seen.0.subscribe().wait_for(|pixels| *pixels == picture).await.unwrap();
            }
        };
        let both = async { tokio::join!(screen.serve(ours, |action| actions.push(action)), viewing) };
        assert!(timeout(VIEWER_BOUND, both).await.unwrap().0.is_err());
        assert_eq!(actions, [Action::Type { text: "x".into() }]);
    }
}
