//! What a watch prints: a line for each event, as text or as JSON.

use std::io::{self, Write};

use kpart::audit::News;
use kpart::words::{exact_time, percent};
use serde::Serialize;
use serde_json::{Value, json};

use crate::output::{Output, inert};
use crate::report::{self, View};

#[derive(Clone, Copy, Debug, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    Serving,
    Watching,
    Writer,
    Fault,
    Recovered,
    Blind,
    Seeing,
    Missed,
    Gone,
}

/// The events that are yet to be printed.
#[derive(Default)]
pub struct Events(Vec<Event>);

#[derive(Serialize)]
struct Event {
    time: String,
    event: Kind,
    topic: Option<String>,
    message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    writer: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    finding: Option<Value>,
}

impl Event {
    fn new(event: Kind, topic: Option<&str>, message: String) -> Self {
        Self {
            time: exact_time(jiff::Timestamp::now().as_millisecond()),
            event,
            topic: topic.map(str::to_owned),
            message,
            writer: None,
            finding: None,
        }
    }
}

impl Events {
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn tell(&mut self, kind: Kind, topic: Option<&str>, message: impl Into<String>) {
        self.0.push(Event::new(kind, topic, message.into()));
    }

    pub fn tell_news(&mut self, topic: &str, news: News, view: &View<'_>) {
        let event = |kind, message| Event::new(kind, Some(topic), message);
        self.0.push(match news {
            News::Writer(at) => {
                let writer = &view.report.writers[at];
                let (name, share) = (view.writer_name(writer), percent(writer.attribution.share));
                let mut message = format!("{name} writes {share} of the keyed records.");
                if view.report.partitions.get() > 1 {
                    message += &format!(" {}", report::users(writer, 3));
                }
                Event {
                    writer: Some(json!(writer)),
                    ..event(Kind::Writer, message)
                }
            }
            News::Fault(at) => {
                let finding = &view.report.findings[at];
                let mut parts = vec![format!("{}: {}", finding.code, finding.summary)];
                parts.extend(report::sender(finding));
                parts.push(format!(
                    "For the whole report: {}",
                    report::audit_command(topic, view.read, false)
                ));
                Event {
                    finding: Some(json!(finding)),
                    ..event(Kind::Fault, parts.join(" "))
                }
            }
            News::Recovered => event(
                Kind::Recovered,
                "its recent records have no fault. The older ones are where they were put."
                    .to_owned(),
            ),
        });
    }

    pub fn print(&mut self, out: &mut Output) -> io::Result<()> {
        for event in self.0.drain(..) {
            if out.wants_json() {
                out.json_part(&event)?;
            } else {
                let kind = format!("{:?}", event.event).to_uppercase();
                let topic = event.topic.map(|it| it + ": ").unwrap_or_default();
                let line = format!("{} {kind} {topic}{}", event.time, event.message);
                write!(out, "{}", inert(&line).replace('\n', " "))?;
            }
            writeln!(out)?;
        }
        out.flush()
    }
}
