//! Catalog sync against a catalog in memory.

use std::collections::{BTreeMap, BTreeSet};

use parka_engine::sync::{Catalog, Change, Entry, Plan, Session, Sync};

use crate::harness::{OPERATION, TABLE_TYPE, TestTable, row};
use crate::queries::{SHORT_HISTORY, commit, suspend};

#[derive(Default)]
struct Metastore {
    entries: BTreeMap<String, Entry>,
    partitions: BTreeSet<String>,
}

fn request(table: &TestTable) -> Sync {
    let session = Session {
        catalog: Catalog::Hive,
        metastore_uris: Vec::new(),
        provider: "hudi".into(),
        spark_version: "3.5.6".into(),
    };
    Sync { path: table.path.clone(), options: table.options.clone(), session, template: None }
}

impl Metastore {
    /// Carries out the plan for a table with one entry.
    fn sync(&mut self, table: &TestTable) -> Plan {
        let plan = request(table).plan(&table.env, &self.entries).unwrap().remove(0);
        let changes = &plan.partitions;
        self.partitions.retain(|value| !changes.is_complete && !changes.dropped.contains(&vec![value.clone()]));
        self.partitions.extend(changes.live.iter().map(|partition| partition.values.concat()));
        let mut entry = plan.entry.clone();
        entry.properties.extend(plan.progress.clone());
        self.entries.insert(plan.name.clone(), entry);
        plan
    }

    fn partitions(&self) -> String {
        self.partitions.iter().map(String::as_str).collect()
    }
}

#[test]
fn a_write_that_only_updates_costs_no_work_on_columns_or_partitions() {
    let (table, mut metastore) = (TestTable::new(&[]), Metastore::default());
    commit(&table, "a");
    assert_eq!(metastore.sync(&table).change, Change::Create);
    let update = commit(&table, "a");
    let plan = metastore.sync(&table);
    assert_eq!((plan.change, plan.partitions), (Change::None, Default::default()));
    assert_eq!(plan.progress["last_commit_time_sync"], update.time.as_str());
    assert!(metastore.sync(&table).progress.is_empty());
}

#[test]
fn a_partition_that_a_slower_writer_commits_out_of_order_is_synced() {
    for version in ["6", "9"] {
        let (table, mut metastore) = (TestTable::new(&[("hoodie.write.table.version", version)]), Metastore::default());
        let [_, slow, _] = ["a", "b", "c"].map(|name| commit(&table, name));
        let finish = suspend(&table, &slow);
        metastore.sync(&table);
        assert_eq!(metastore.partitions(), "ac");
        finish();
        assert!(!metastore.sync(&table).partitions.is_complete);
        assert_eq!(metastore.partitions(), "abc");
    }
}

#[test]
fn an_entry_that_fell_behind_the_archive_is_compared_whole() {
    let (table, mut metastore) = (TestTable::new(&SHORT_HISTORY), Metastore::default());
    commit(&table, "a");
    metastore.sync(&table);
    commit(&table, "b");
    table.write(&[row("a", "a", 1, "")], &[(OPERATION, "delete_partition")]).unwrap();
    for _ in 0..8 {
        commit(&table, "c");
    }
    assert!(metastore.sync(&table).partitions.is_complete);
    assert_eq!(metastore.partitions(), "bc");
}

#[test]
fn new_columns_reach_the_partitions_except_on_glue() {
    let (table, mut metastore) = (TestTable::new(&[]), Metastore::default());
    commit(&table, "a");
    metastore.sync(&table);
    metastore.entries.get_mut("t").unwrap().columns.pop();
    for catalog in [Catalog::Hive, Catalog::Glue] {
        let mut sync = request(&table);
        sync.session.catalog = catalog;
        let plan = sync.plan(&table.env, &metastore.entries).unwrap().remove(0);
        assert_eq!((plan.change, plan.cascades), (Change::Alter, catalog == Catalog::Hive));
    }
}

#[test]
fn options_choose_the_entries_of_a_merge_on_read_table() {
    for (option, expected) in [
        (("hoodie.datasource.hive_sync.table", "Trips"), &["trips_ro", "trips_rt", "trips"][..]),
        (("hoodie.datasource.hive_sync.skip_ro_suffix", "true"), &["t", "t_rt"]),
        (("hoodie.meta.sync.sync_snapshot_with_table_name", "false"), &["t_ro", "t_rt"]),
        (("hoodie.datasource.hive_sync.table.strategy", "ro"), &["t"]),
    ] {
        let table = TestTable::new(&[(TABLE_TYPE, "MERGE_ON_READ"), option]);
        commit(&table, "a");
        assert_eq!(request(&table).names(&table.env).unwrap().unwrap().tables, expected);
    }
}
