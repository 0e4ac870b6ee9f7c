//! Hudi's names for merge rules.

use crate::options::{Value, choices};

const MODEL: &str = "org.apache.hudi.common.model.";

/// One of Hudi's built-in payload classes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub enum Payload {
    Default,
    EventTime,
    OverwriteWithLatest,
    OverwriteNonDefaults,
    PartialUpdate,
    AwsDms,
    MySqlDebezium,
    PostgresDebezium,
    /// Not a rule: it makes every row of one write a delete.
    Empty,
}

const CLASSES: [(Payload, &str); 9] = [
    (Payload::Default, "DefaultHoodieRecordPayload"),
    (Payload::EventTime, "EventTimeAvroPayload"),
    (Payload::OverwriteWithLatest, "OverwriteWithLatestAvroPayload"),
    (Payload::OverwriteNonDefaults, "OverwriteNonDefaultsWithLatestAvroPayload"),
    (Payload::PartialUpdate, "PartialUpdateAvroPayload"),
    (Payload::AwsDms, "AWSDmsAvroPayload"),
    (Payload::MySqlDebezium, "debezium.MySqlDebeziumAvroPayload"),
    (Payload::PostgresDebezium, "debezium.PostgresDebeziumAvroPayload"),
    (Payload::Empty, "EmptyHoodieRecordPayload"),
];

impl Payload {
    pub fn class(self) -> String {
        CLASSES.iter().filter(|(payload, _)| *payload == self).map(|(_, name)| format!("{MODEL}{name}")).collect()
    }

    pub fn mode(self) -> MergeMode {
        match self {
            Self::OverwriteWithLatest | Self::OverwriteNonDefaults | Self::AwsDms | Self::Empty => {
                MergeMode::CommitTime
            }
            _ => MergeMode::EventTime,
        }
    }

    /// Whether a merge mode says all that the payload does.
    pub fn is_plain(self) -> bool {
        matches!(self, Self::Default | Self::EventTime | Self::OverwriteWithLatest)
    }
}

fn simple_name(class: &str) -> &str {
    class.rsplit('.').next().unwrap_or(class)
}

impl Value for Payload {
    /// The classes have moved between Hudi's packages, so any of those will do. A user's own package will not.
    fn parse(text: &str) -> Option<Self> {
        let lower = text.to_ascii_lowercase();
        let is_hudis = ["org.apache.hudi.", "com.uber.hoodie."].iter().any(|package| lower.starts_with(package));
        let known = CLASSES.iter().find(|(_, name)| simple_name(name).eq_ignore_ascii_case(simple_name(text)));
        known.filter(|_| is_hudis || !text.contains('.')).map(|(payload, _)| *payload)
    }

    fn expected() -> String {
        let names: Vec<_> = CLASSES.iter().map(|(_, name)| format!("`{}`", simple_name(name))).collect();
        format!("one of Hudi's own classes {}", names.join(", "))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MergeMode {
    EventTime,
    CommitTime,
    Custom,
}

choices!(MergeMode { EventTime = "EVENT_TIME_ORDERING", CommitTime = "COMMIT_TIME_ORDERING", Custom = "CUSTOM" });

impl MergeMode {
    pub fn name(self) -> &'static str {
        match self {
            Self::EventTime => "EVENT_TIME_ORDERING",
            Self::CommitTime => "COMMIT_TIME_ORDERING",
            Self::Custom => "CUSTOM",
        }
    }

    pub fn strategy_id(self) -> &'static str {
        match self {
            Self::EventTime => "eeb8d96f-b1e4-49fd-bbf8-28ac514178e5",
            Self::CommitTime => "ce9acb64-bde0-424c-9b91-f6ebba25356d",
            Self::Custom => "00000000-0000-0000-0000-000000000000",
        }
    }

    /// The payload that does the same.
    pub fn payload(self) -> Option<Payload> {
        match self {
            Self::EventTime => Some(Payload::Default),
            Self::CommitTime => Some(Payload::OverwriteWithLatest),
            Self::Custom => None,
        }
    }
}
