//! Hands a socket's backlog over many messages to a call, as a call takes far longer than a message.
//!
//! The page does for each what it does for one alone, so a replay need not cut the series in the same places.

use reenact_store::event::{Event, Input, SocketEvent};

use super::{Channel, message_len};
use crate::{
    Result,
    browser::{Browser, page::Operation, realms::RealmId, screen::Drawing},
};

/// A shorter backlog goes one by one, so that what the page sends is logged between the messages that it answers.
pub const SERIES_LEN: usize = 64;
const MAX_MESSAGE_BYTES: usize = 16 << 10;

impl Browser {
    /// Logs and delivers the first [`SERIES_LEN`] of `inputs`, if they are a series. Returns whether they were.
    pub(in crate::browser) async fn deliver_series(&mut self, inputs: &[Input]) -> Result<bool> {
        let Some(realm) = self.receiver_of_series(inputs.iter()) else { return Ok(false) };
        let mut operations = Vec::new();
        for input in &inputs[..SERIES_LEN] {
            self.log.append(Event::Input(input.clone()));
            let operation = input.exchange().and_then(|id| self.channel_operation(id, input.clone()));
            operations.extend(operation.map(|(_, operation, _)| operation));
        }
        self.pace.drawing = Drawing::Due;
        self.operate(&realm, &Operation::Series { operations }).await.map(|_| true)
    }

    /// As [`Self::deliver_series`], for an arrival and those that wait behind it.
    pub(in crate::browser) async fn deliver_with_backlog(&mut self, first: &Input) -> Result<bool> {
        if self.receiver_of_series([first].into_iter().chain(&self.network.arrivals)).is_none() {
            return Ok(false);
        }
        let series: Vec<_> = [first.clone()].into_iter().chain(self.network.arrivals.drain(..SERIES_LEN - 1)).collect();
        self.deliver_series(&series).await
    }

    /// Never a worker, which is soon given up on when it takes long over a call.
    fn receiver_of_series<'a>(&self, inputs: impl Iterator<Item = &'a Input>) -> Option<RealmId> {
        let mut inputs = inputs.peekable();
        let id = inputs.peek()?.exchange().filter(|id| self.network.is_logged(*id))?;
        let Channel::Socket { realm, .. } = &self.network.get(id)?.channel else { return None };
        let belongs = |input: &&Input| {
            matches!(input, Input::Socket { exchange, event: SocketEvent::Message(message) }
                if *exchange == id && message_len(message) <= MAX_MESSAGE_BYTES)
        };
        let is_document = self.realms.get(realm)?.frame.is_some();
        (is_document && inputs.take_while(belongs).nth(SERIES_LEN - 1).is_some()).then(|| realm.clone())
    }
}
