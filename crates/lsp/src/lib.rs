//! The language server. Each answer comes from a fresh run of the linter's analysis, which is quick
//! enough that nothing but the open files' text is kept.

mod completion;
mod context;
mod describe;
mod diagnostics;
mod highlight;
mod hover;
mod names;
mod outline;
mod position;
mod server;
mod transport;
mod uri;
mod workspace;

use std::io::{self, Read, Write};

use lsp_server::Message;
use server::Server;
use transport::{read_in_background, send};

#[derive(Debug, PartialEq, Eq)]
pub enum Ending {
    /// The editor asked for a shutdown first.
    Orderly,
    /// The editor said `exit`, or went away, without asking for a shutdown.
    Abrupt,
}

/// Serves an editor until it says `exit`, or goes away.
pub fn serve(input: impl Read + Send + 'static, mut output: impl Write) -> io::Result<Ending> {
    let (incoming, mut server) = (read_in_background(input)?, Server::default());
    loop {
        // Of a burst of edits, only the last is linted.
        let body = match incoming.try_recv() {
            Ok(body) => Some(body),
            Err(_) => {
                send(&mut output, server.stale_diagnostics().into_iter().map(Message::from))?;
                incoming.recv().ok()
            }
        };
        match body.map(|body| transport::parse(&body?)).transpose()? {
            Some(Message::Request(request)) => send(&mut output, [server.answer(request).into()])?,
            Some(Message::Notification(notice)) if notice.method != "exit" => {
                server.handle_notification(notice)?
            }
            Some(Message::Response(_)) => {}
            _ if server.is_shut_down() => return Ok(Ending::Orderly),
            _ => return Ok(Ending::Abrupt),
        }
    }
}
