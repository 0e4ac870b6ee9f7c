//! Shares work out among tasks.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use twox_hash::XxHash3_64;

use crate::table::FileSlice;

/// What opening a file costs, as the bytes that could be read in that time.
pub const FILE_OVERHEAD: u64 = 512 << 10;

/// The bytes that one task should have to deal with.
const TASK_COST: u64 = 1 << 30;

pub fn cost(slice: &FileSlice) -> u64 {
    slice.size() + FILE_OVERHEAD * slice.files().count() as u64
}

/// How many tasks work of this cost should have: whole waves, of tasks that are not too long.
pub fn tasks_for(cost: u64, slots: usize) -> usize {
    (cost.div_ceil(TASK_COST).max(1) as usize).next_multiple_of(slots.max(1))
}

/// Cuts `items` into at most `tasks` runs of about equal cost, so that neighbours stay together.
pub fn in_order<T>(items: Vec<T>, tasks: usize, cost: impl Fn(&T) -> u64) -> Vec<Vec<T>> {
    let share = items.iter().map(&cost).sum::<u64>().div_ceil(tasks.max(1) as u64).max(1);
    let (mut runs, mut before, mut last) = (Vec::<Vec<T>>::new(), 0, None);
    for item in items {
        let task = (before + cost(&item) / 2) / share;
        before += cost(&item);
        match runs.last_mut() {
            Some(run) if last == Some(task) => run.push(item),
            _ => runs.push(vec![item]),
        }
        last = Some(task);
    }
    runs
}

/// The task of each item, giving the dearest item left to the task that has least.
pub fn balanced(costs: &[u64], tasks: usize) -> Vec<u32> {
    let mut order: Vec<_> = (0..costs.len()).collect();
    order.sort_by_key(|&item| Reverse(costs[item]));
    let mut loads: BinaryHeap<_> = (0..tasks as u32).map(|task| Reverse((0, task))).collect();
    let mut assigned = vec![0; costs.len()];
    for item in order {
        if let Some(mut least) = loads.peek_mut() {
            least.0.0 += costs[item].max(1);
            assigned[item] = least.0.1;
        }
    }
    assigned
}

/// Which of `count` places a key belongs to. The same in every process.
pub fn place_of(key: &[u8], count: u64) -> u64 {
    ((u128::from(XxHash3_64::oneshot(key)) * u128::from(count)) >> 64) as u64
}
