//! The procedures' names, parameters and result columns, which are Hudi's.

use self::Kind::{Boolean, Double, Integer, Long, Text};
use super::{Call, Rows, run, show};
use crate::Result;
use crate::options::services as option;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Kind {
    Text,
    Integer,
    Long,
    Double,
    Boolean,
}

impl Kind {
    pub(super) fn spark_name(self) -> &'static str {
        match self {
            Text => "string",
            Integer => "integer",
            Long => "long",
            Double => "double",
            Boolean => "boolean",
        }
    }
}

pub(super) struct Signature {
    pub name: &'static str,
    /// In the order of Hudi 1.1, then those that only other releases have.
    pub parameters: &'static [(&'static str, Kind)],
    /// The parameters that stand for options, and the options' keys.
    pub options: &'static [(&'static str, &'static str)],
    pub columns: &'static [(&'static str, Kind)],
    /// `None` for one that needs the Spark session.
    pub run: Option<fn(&Call) -> Result<Rows>>,
}

const TABLE: (&str, Kind) = ("table", Text);
const PATH: (&str, Kind) = ("path", Text);
const LIMIT: (&str, Kind) = ("limit", Integer);
const OPTIONS: (&str, Kind) = ("options", Text);
const COMPACTIONS: &[(&str, Kind)] = &[("timestamp", Text), ("operation_size", Integer), ("state", Text)];
const CLUSTERINGS: &[(&str, Kind)] =
    &[("timestamp", Text), ("input_group_size", Integer), ("state", Text), ("involved_partitions", Text)];

pub(super) const ALL: &[Signature] = &[
    Signature {
        name: "show_commits",
        parameters: &[TABLE, LIMIT, PATH],
        options: &[],
        columns: &[
            ("commit_time", Text),
            ("state_transition_time", Text),
            ("action", Text),
            ("total_bytes_written", Long),
            ("total_files_added", Long),
            ("total_files_updated", Long),
            ("total_partitions_written", Long),
            ("total_records_written", Long),
            ("total_update_records_written", Long),
            ("total_errors", Long),
        ],
        run: Some(show::commits),
    },
    Signature {
        name: "show_fsview_latest",
        parameters: &[
            TABLE,
            PATH,
            ("max_instant", Text),
            ("include_max", Boolean),
            ("include_in_flight", Boolean),
            ("exclude_compaction", Boolean),
            LIMIT,
            ("path_regex", Text),
            ("filter", Text),
            ("partition_path", Text),
            ("merge", Boolean),
            ("include_inflight", Boolean),
        ],
        options: &[],
        columns: &[
            ("partition", Text),
            ("file_id", Text),
            ("base_instant", Text),
            ("data_file", Text),
            ("data_file_size", Long),
            ("num_delta_files", Long),
            ("total_delta_file_size", Long),
            ("delta_size_compaction_scheduled", Long),
            ("delta_size_compaction_unscheduled", Long),
            ("delta_to_base_radio_compaction_scheduled", Double),
            ("delta_to_base_radio_compaction_unscheduled", Double),
            ("delta_files_compaction_scheduled", Text),
            ("delta_files_compaction_unscheduled", Text),
        ],
        run: Some(show::latest_slices),
    },
    Signature {
        name: "run_compaction",
        parameters: &[("op", Text), TABLE, PATH, ("timestamp", Text), OPTIONS, ("instants", Text), LIMIT],
        options: &[],
        columns: COMPACTIONS,
        run: Some(run::compaction),
    },
    Signature {
        name: "show_compaction",
        parameters: &[TABLE, PATH, LIMIT],
        options: &[],
        columns: COMPACTIONS,
        run: Some(show::compactions),
    },
    Signature {
        name: "run_clean",
        parameters: &[
            TABLE,
            ("schedule_in_line", Boolean),
            ("clean_policy", Text),
            ("retain_commits", Integer),
            ("hours_retained", Integer),
            ("file_versions_retained", Integer),
            ("trigger_strategy", Text),
            ("trigger_max_commits", Integer),
            OPTIONS,
            ("skip_locking", Boolean),
            PATH,
        ],
        options: &[
            ("clean_policy", option::CLEAN_POLICY.spec.key),
            ("retain_commits", option::CLEAN_COMMITS.spec.key),
            ("hours_retained", option::CLEAN_HOURS.spec.key),
            ("file_versions_retained", option::CLEAN_VERSIONS.spec.key),
            ("trigger_max_commits", option::CLEAN_INTERVAL.spec.key),
        ],
        columns: &[
            ("start_clean_time", Text),
            ("time_taken_in_millis", Long),
            ("total_files_deleted", Integer),
            ("earliest_commit_to_retain", Text),
            ("bootstrap_part_metadata", Text),
            ("version", Integer),
        ],
        run: Some(run::clean),
    },
    Signature {
        name: "run_clustering",
        parameters: &[
            TABLE,
            PATH,
            ("predicate", Text),
            ("order", Text),
            ("show_involved_partition", Boolean),
            ("op", Text),
            ("order_strategy", Text),
            OPTIONS,
            ("instants", Text),
            ("selected_partitions", Text),
            ("partition_regex_pattern", Text),
            LIMIT,
        ],
        options: &[
            ("order", option::CLUSTER_SORT_COLUMNS.spec.key),
            ("order_strategy", option::CLUSTER_LAYOUT.spec.key),
            ("selected_partitions", option::CLUSTER_PARTITIONS.spec.key),
            ("partition_regex_pattern", option::CLUSTER_PARTITION_PATTERN.spec.key),
        ],
        columns: CLUSTERINGS,
        run: Some(run::clustering),
    },
    Signature {
        name: "show_clustering",
        parameters: &[TABLE, PATH, LIMIT, ("show_involved_partition", Boolean)],
        options: &[],
        columns: CLUSTERINGS,
        run: Some(show::clusterings),
    },
    Signature {
        name: "archive_commits",
        parameters: &[
            TABLE,
            PATH,
            ("min_commits", Integer),
            ("max_commits", Integer),
            ("retain_commits", Integer),
            ("enable_metadata", Boolean),
        ],
        options: &[
            ("min_commits", option::KEEP_MIN_COMMITS.spec.key),
            ("max_commits", option::KEEP_MAX_COMMITS.spec.key),
            ("retain_commits", option::CLEAN_COMMITS.spec.key),
        ],
        columns: &[("result", Integer)],
        run: Some(run::archive),
    },
    Signature {
        name: "create_savepoint",
        parameters: &[TABLE, ("commit_time", Text), ("user", Text), ("comments", Text), PATH],
        options: &[],
        columns: &[("create_savepoint_result", Boolean)],
        run: Some(run::create_savepoint),
    },
    Signature {
        name: "show_savepoints",
        parameters: &[TABLE, PATH],
        options: &[],
        columns: &[("savepoint_time", Text)],
        run: Some(show::savepoints),
    },
    Signature {
        name: "delete_savepoint",
        parameters: &[TABLE, ("instant_time", Text), PATH],
        options: &[],
        columns: &[("delete_savepoint_result", Boolean)],
        run: Some(run::delete_savepoint),
    },
    Signature {
        name: "rollback_to_savepoint",
        parameters: &[TABLE, ("instant_time", Text), PATH],
        options: &[],
        columns: &[("rollback_savepoint_result", Boolean)],
        run: Some(run::restore),
    },
    Signature {
        name: "rollback_to_instant",
        parameters: &[TABLE, ("instant_time", Text), PATH],
        options: &[],
        columns: &[("rollback_result", Boolean)],
        run: Some(run::rollback),
    },
    Signature {
        name: "check_table",
        parameters: &[TABLE, PATH],
        options: &[],
        columns: &[("check", Text), ("status", Text), ("subject", Text), ("detail", Text)],
        run: Some(show::findings),
    },
    Signature {
        name: "hive_sync",
        parameters: &[
            TABLE,
            ("metastore_uri", Text),
            ("username", Text),
            ("password", Text),
            ("use_jdbc", Text),
            ("mode", Text),
            ("partition_fields", Text),
            ("partition_extractor_class", Text),
            ("strategy", Text),
            ("sync_incremental", Text),
        ],
        options: &[],
        columns: &[("result", Text)],
        run: None,
    },
];
