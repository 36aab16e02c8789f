//! The language server. Each answer comes from a fresh run of the linter's analysis, which is quick
//! enough that nothing but the open files' text is kept.

mod completion;
mod describe;
mod diagnostics;
mod hover;
mod names;
mod outline;
mod position;
mod server;
mod site;
mod workspace;

use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver};

use lsp_server::Message;

use server::Server;

pub enum Ending {
    /// The editor asked for a shutdown first.
    Orderly,
    Abrupt,
}

/// Serves standard input and output until the editor says `exit`, or goes away.
pub fn serve() -> io::Result<Ending> {
    let (incoming, mut server) = (read_in_background()?, Server::default());
    loop {
        // Of a burst of edits, only the last is linted.
        let message = match incoming.try_recv() {
            Ok(message) => Some(message),
            Err(_) => {
                send(server.stale_diagnostics().into_iter().map(Message::from))?;
                incoming.recv().ok()
            }
        };
        match message.transpose()? {
            Some(Message::Request(request)) => send([server.answer(request).into()])?,
            Some(Message::Notification(notice)) if notice.method != "exit" => server.note(notice),
            Some(Message::Response(_)) => {}
            _ if server.is_shut_down() => return Ok(Ending::Orderly),
            _ => return Ok(Ending::Abrupt),
        }
    }
}

fn read_in_background() -> io::Result<Receiver<io::Result<Message>>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::Builder::new().spawn(move || {
        let mut input = io::stdin().lock();
        while let Some(message) = Message::read(&mut input).transpose() {
            let is_last = message.is_err();
            if sender.send(message).is_err() || is_last {
                return;
            }
        }
    })?;
    Ok(receiver)
}

fn send(messages: impl IntoIterator<Item = Message>) -> io::Result<()> {
    let mut bytes = Vec::new();
    messages.into_iter().try_for_each(|message| message.write(&mut bytes))?;
    let mut output = io::stdout().lock();
    match output.write_all(&bytes).and_then(|()| output.flush()) {
        // The editor has gone, as the end of the input is about to say.
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        result => result,
    }
}
