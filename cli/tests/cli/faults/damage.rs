//! Flipped bits and cuts, anywhere in a log.

use std::{fs, ops::Range};

use rand::Rng;

use super::{Bench, LOG, assert_nothing_left, seeded, short_or_long};
use crate::{
    browser::each,
    support::{
        Project,
        logs::{CHECKOUT, Visit},
    },
};

/// A flip here can make the log pass for one of a later reenact.
const FORMAT_NUMBER: Range<usize> = 60..64;

#[tokio::test]
async fn damage_anywhere_exits_with_3_or_changes_no_answer() {
    let (project, mut random) = (Project::new(), seeded());
    for visit in [CHECKOUT, Visit { id: "bbbb222222222222", name: "other", receipt: "Paid $19", ..CHECKOUT }] {
        visit.write_to(&project.path(LOG)).await;
    }
    let commands = [
        "diff checkout other",
        "list --json",
        "show other --json",
        "audit other",
        "export other --format jsonl -o /dev/stdout",
    ];
    let mut truths = Vec::new();
    for command in commands {
        truths.push(project.run(command).await);
    }
    let (original, mut reported) = (fs::read(project.path(LOG)).unwrap(), 0);
    // Much of a small log is empty, and damage there shows little.
    let in_use: Vec<_> = (0..original.len()).filter(|&at| original[at] != 0).collect();
    let cases = short_or_long(60, 3000);
    for case in 0..cases {
        let at = match case % 4 {
            0 => random.random_range(1..original.len()),
            1 => random.random_range(1..100),
            _ => in_use[random.random_range(1..in_use.len())],
        };
        let (mut damaged, is_cut) = (original.clone(), random.random_ratio(1, 5));
        if is_cut {
            damaged.truncate(at)
        } else {
            damaged[at] ^= 1 << random.random_range(0..8)
        }
        project.write(LOG, &damaged);

        let (command, truth) = (commands[case % commands.len()], &truths[case % commands.len()]);
        let (verified, answer) = (project.run("verify").await, project.run(command).await);
        let story = format!("byte {at}, cut: {is_cut}, {command}: {answer:?}\n{verified:?}");
        let is_true = (answer.code, &answer.stdout) == (truth.code, &truth.stdout);
        match verified.code {
            Some(0) => assert!(is_true, "{story}"),
            Some(2) => assert!(FORMAT_NUMBER.contains(&at) && answer.stderr.contains("Update reenact"), "{story}"),
            Some(3) if is_true => {}
            Some(3) => drop(answer.exits(3).says("damaged")),
            _ => panic!("{story}"),
        }
        reported += usize::from(verified.code == Some(3));
        assert!(fs::read(project.path(LOG)).unwrap() == damaged, "{story}");
    }
    assert!(reported > cases / 3, "{reported}");
}

#[tokio::test]
async fn a_replay_of_a_damaged_log_is_refused_or_true() {
    let (Bench { project, .. }, mut random) = (Bench::recorded(2).await, seeded());
    let original = fs::read(project.path(LOG)).unwrap();
    let rows: Vec<Vec<u8>> = {
        let db = rusqlite::Connection::open(project.path(LOG)).unwrap();
        let mut rows = db.prepare("SELECT data FROM batches UNION ALL SELECT substr(data, start + len - 23, 24) FROM contents JOIN packs ON packs.key = pack").unwrap();
        rows.query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    };
    let mut refused = 0;
    // The events come first, and then the first page's body.
    for row in rows.iter().filter(|row| !row.is_empty()).take(short_or_long(4, usize::MAX)) {
        let start = &row[..row.len().min(24)];
        let mut damaged = original.clone();
        for at in (0..original.len()).filter(|&at| original[at..].starts_with(start)) {
            damaged[at + start.len() - 1] ^= 1 << random.random_range(0..8);
        }
        // A cache that has the content already would hide the damage.
        fs::remove_dir_all(project.path("cache")).ok();
        let output = project.write(LOG, &damaged).run("replay --json").await;
        if output.code == Some(0) {
            assert_eq!(each(&output.json()["runs"][0]["steps"], "verdict"), ["identical"; 3]);
        } else {
            output.exits(3).says("damaged").never_says("holds only results");
            refused += 1;
        }
        project.run("verify").await.exits(3);
        assert_nothing_left(&project).await;
    }
    assert!(refused >= 2, "{refused}");
}
